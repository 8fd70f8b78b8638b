#include "tools/holdfast/cli/table.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/runtime/direct_target.hpp"
#include "tools/holdfast/terminal/single_operation.hpp"

namespace holdfast::cli {
namespace {

void print_variables(const OperationAnswer<VariableList>& answer) {
  std::vector<TableRow> rows{{"NAME", "TYPE", "SUMMARY"}};
  for (const auto& [name, type, summary] : answer.value.variables) {
    rows.push_back({name, type, summary});
  }
  print(rows.size() > 1 ? aligned(rows) : "no variables\n");
  if (answer.value.omitted > 0) {
    print_remark(std::to_string(answer.value.omitted) + " more are not listed");
  }
  if (answer.loss) {
    print_remark(answer.loss->note);
  }
}

int run_variables(const Invocation& invocation) {
  Operation<VariableList> operation = variables_operation(direct_target(invocation));
  return SingleOperation(invocation.config, nullptr)
      .run(std::move(operation), invocation.has("--json"), print_variables);
}

} // namespace

Subcommand variables_command() {
  return {.name = "variables",
          .summary = "List a kernel's variables, with their types and summaries",
          .usage = "[--session NAME] [--child ID] [--json] [OPTIONS]",
          .examples = "  holdfast variables\n"
                      "  holdfast variables --backend ssh://me@box --session train --json\n",
          .arguments = {{"--session", "NAME", "Whose variables to list (default: default)"},
                        {"--child", "ID", "List those of this child of the session"},
                        {"--json", "", "Print the list, or the error, as one line of JSON"}},
          .shown_settings = SingleOperation::settings(),
          .run = run_variables};
}

} // namespace holdfast::cli
