#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/runtime/direct_target.hpp"
#include "tools/holdfast/terminal/single_operation.hpp"

namespace holdfast::cli {
namespace {

int run_transfer(const Invocation& invocation, Operation<Transferred> (*make)(Target, Transfer),
                 const std::string& done) {
  if (!invocation.has("from")) {
    throw UsageError("there is nothing to copy; give FROM, a file or a folder");
  }
  const Transfer transfer{.from = invocation.get("from").value(),
                          .to = invocation.get("to"),
                          .overwrite = invocation.has("--overwrite"),
                          .progress = std::make_shared<TransferProgress>()};
  Operation<Transferred> operation = make(direct_target(invocation), transfer);
  return SingleOperation(invocation.config, transfer.progress)
      .run(std::move(operation), invocation.has("--json"), [&](const auto& answer) {
        print(done + " " + describe(answer.value) + ", to " + answer.value.path + '\n');
      });
}

Subcommand transfer_command(Subcommand command) {
  command.usage = "[--overwrite] [OPTIONS] FROM [TO]";
  command.arguments.insert(
      command.arguments.end(),
      {{"--overwrite", "", "Replace existing files; without it, one of them refuses the transfer"},
       {"--session", "NAME", "Whose kernel to use (default: default)"},
       {"--child", "ID", "Use the separate kernel of this child of the session"},
       {"--json", "", "Print the counts, or the error, as one line of JSON"}});
  command.shown_settings = SingleOperation::settings();
  return command;
}

} // namespace

Subcommand upload_command() {
  return transfer_command(
      {.name = "upload",
       .summary = "Copy a file or a folder to a kernel's machine",
       .examples = "  holdfast upload --backend ssh://me@box sales.csv\n"
                   "  holdfast upload --backend docker://box --overwrite src /app/src\n",
       .arguments = {{"from", "FROM", "A file or a folder on this machine"},
                     {"to", "TO",
                      "The copy's path, or with a final '/' the folder to put it in (default: the "
                      "kernel's working directory)"}},
       .run = [](const Invocation& invocation) {
         return run_transfer(invocation, upload_operation, "uploaded");
       }});
}

Subcommand download_command() {
  return transfer_command(
      {.name = "download",
       .summary = "Copy a file or a folder from a kernel's machine",
       .examples = "  holdfast download --backend ssh://me@box report.pdf\n"
                   "  holdfast download --backend ssh://me@box --session fit runs/7 results/\n",
       .arguments = {{"from", "FROM", "A file or a folder, from the kernel's working directory"},
                     {"to", "TO",
                      "The copy's path, or with a final '/' the folder to put it in (default: your "
                      "working directory)"}},
       .run = [](const Invocation& invocation) {
         return run_transfer(invocation, download_operation, "downloaded");
       }});
}

} // namespace holdfast::cli
