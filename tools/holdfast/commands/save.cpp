#include "protocol/schema/wording.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/runtime/direct_target.hpp"
#include "tools/holdfast/terminal/single_operation.hpp"

namespace holdfast::cli {
namespace {

std::string saved_file_in(const Invocation& invocation) {
  std::string file = invocation.get("file").value_or("");
  if (file.empty() || file == "-") {
    throw UsageError("give FILE, the path of a file on this machine");
  }
  return file;
}

int run_save(const Invocation& invocation) {
  const std::string file = saved_file_in(invocation);
  Operation<Saved> operation = save_operation(direct_target(invocation), file);
  return SingleOperation(invocation.config, nullptr)
      .run(std::move(operation), invocation.has("--json"), [&](const auto& answer) {
        print("saved " + describe_names(answer.value.names) + ", " +
              describe_bytes(answer.value.bytes) + ", to " + printable(file) + '\n');
        tell_what_is_missing(answer.loss, answer.value.lost);
      });
}

int run_restore(const Invocation& invocation) {
  const std::string file = saved_file_in(invocation);
  Operation<Loaded> operation = restore_operation(direct_target(invocation), file);
  return SingleOperation(invocation.config, nullptr)
      .run(std::move(operation), invocation.has("--json"), [&](const auto& answer) {
        print("restored " + describe_names(answer.value.names) + " from " + printable(file) + '\n');
        tell_what_is_missing(answer.loss, answer.value.lost);
      });
}

Subcommand saved_file_command(Subcommand command) {
  command.usage = "[--session NAME] [--child ID] [--json] [OPTIONS] FILE";
  command.arguments.insert(
      command.arguments.end(),
      {{"--session", "NAME", "Whose kernel to use (default: default)"},
       {"--child", "ID", "Use the separate kernel of this child of the session"},
       {"--json", "", "Print the answer, or the error, as one line of JSON"}});
  command.shown_settings = SingleOperation::settings();
  return command;
}

} // namespace

Subcommand save_command() {
  return saved_file_command(
      {.name = "save",
       .summary = "Write a kernel's variables to a file on this machine",
       .examples = "  holdfast save work.holdfast\n"
                   "  holdfast save --backend ssh://me@box --session fit fit.holdfast\n",
       .arguments = {{"file", "FILE",
                      "The file to write, unmasked and for you alone. It replaces only an earlier "
                      "saved file"}},
       .run = run_save});
}

Subcommand restore_command() {
  return saved_file_command(
      {.name = "restore",
       .summary = "Replace a kernel with one that has the variables of a saved file",
       .examples = "  holdfast restore work.holdfast\n"
                   "  holdfast restore --backend docker://box --session fit fit.holdfast\n",
       .arguments = {{"file", "FILE",
                      "A file that 'save' wrote. Loading it can run code in the kernel, so it must "
                      "be one that you trust"}},
       .run = run_restore});
}

} // namespace holdfast::cli
