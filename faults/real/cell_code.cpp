#include "faults/real/cell_code.hpp"

#include "protocol/base/json_text.hpp"

namespace holdfast::faults {
namespace {

// A JSON string is also a valid Python literal, as long as only control characters are escaped.
std::string statement(const Action& action, const Settings& settings) {
  const std::string count = std::to_string(action.count);
  switch (action.kind) {
  case Action::Kind::set:
    // The prefix keeps a name apart from keywords, builtins and our own.
    return "globals()[" + json_string("var_" + action.text) + "] = observer.value(" +
           json_string(printed_form(action)) + ")";
  case Action::Kind::get:
    return "cell.get(globals(), " + json_string(action.text) + ")";
  case Action::Kind::print:
    return "cell.print(" + json_string(action.text) + ", " + count + ")";
  case Action::Kind::sleep:
    return "cell.sleep(" + std::to_string(to_seconds(action.duration)) +
           (action.stubborn ? ", True)" : ", False)");
  case Action::Kind::tool:
    return "cell.tool(" + json_string(settings.tools_module) + ", " + json_string(action.text) +
           ", " + count + ")";
  case Action::Kind::raise:
    return "raise RuntimeError(" + json_string(action.text) + ")";
  case Action::Kind::exit:
    return "cell.exit(" + count + ")";
  case Action::Kind::at_exit:
    return "cell.at_exit(" + std::to_string(to_seconds(action.duration)) + ")";
  case Action::Kind::job:
    return "cell.job(" + std::to_string(to_seconds(action.duration)) + ", " +
           json_string(action.text) + ")";
  case Action::Kind::pad:
    break;
  }
  return '#' + std::string(action.count, ' ');
}

} // namespace

std::string cell_code(const History& history, StepIndex step) {
  std::string code = "with observer.cell(" + std::to_string(step) + ", globals()):\n";
  for (const Action& action : history.steps[step].actions) {
    code.append("    ").append(statement(action, history.settings)).push_back('\n');
  }
  return code + "    pass\n";
}

} // namespace holdfast::faults
