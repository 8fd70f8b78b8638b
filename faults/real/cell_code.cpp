#include "faults/real/cell_code.hpp"

#include "protocol/model/json_text.hpp"

namespace holdfast::faults {
namespace {

/// Python reads a JSON string alike, as long as only control characters are escaped.
std::string literal(std::string_view text) {
  std::string quoted;
  append_json_string(quoted, text);
  return quoted;
}

std::string statement(const Action& action, const Settings& settings) {
  const std::string count = std::to_string(action.count);
  switch (action.kind) {
  case Action::Kind::set:
    // The prefix keeps a name apart from keywords, builtins and our own.
    return "globals()[" + literal("var_" + action.text) + "] = " + literal(printed_form(action));
  case Action::Kind::get:
    return "cell.get(globals(), " + literal(action.text) + ")";
  case Action::Kind::print:
    return "cell.print(" + literal(action.text) + ", " + count + ")";
  case Action::Kind::sleep:
    return "cell.sleep(" + std::to_string(to_seconds(action.duration)) +
           (action.stubborn ? ", True)" : ", False)");
  case Action::Kind::tool:
    return "cell.tool(" + literal(settings.tools_module) + ", " + literal(action.text) + ", " +
           count + ")";
  case Action::Kind::raise:
    return "raise RuntimeError(" + literal(action.text) + ")";
  case Action::Kind::exit:
    return "cell.exit(" + count + ")";
  case Action::Kind::pad:
    break;
  }
  return '#' + std::string(action.count, ' ');
}

} // namespace

std::string cell_code(const History& history, StepIndex step) {
  std::string code = "with witness.cell(" + std::to_string(step) + ") as cell:\n";
  for (const Action& action : history.steps[step].actions) {
    code.append("    ").append(statement(action, history.settings)).push_back('\n');
  }
  return code + "    pass\n";
}

} // namespace holdfast::faults
