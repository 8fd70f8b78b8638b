#include "protocol/base/json_text.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/config/host_files.hpp"
#include "tools/holdfast/config/source_file.hpp"
#include "tools/holdfast/runtime/direct_target.hpp"
#include "tools/holdfast/terminal/single_cell.hpp"
#include "tools/holdfast/terminal/single_operation.hpp"

namespace holdfast::cli {
namespace {

namespace fs = std::filesystem;

/// What the command line says to run: `code`, or else `file` with its `arguments`.
struct Source {
  std::optional<std::string> code;
  /// "-" is stdin.
  std::string file;
  std::vector<std::string> arguments;
};

Source read_source(const Invocation& invocation) {
  Source source{.code = invocation.get("code"), .arguments = invocation.after_dashes};
  if (const auto file = invocation.get("--file")) {
    if (source.code) {
      throw UsageError("give CODE or '-f FILE', not both; put '--' before the script's arguments");
    }
    source.file = InputField("--file", *file).word();
    return source;
  }
  if (!source.code && source.arguments.empty()) {
    throw UsageError("there is no code to run; give CODE, '-f FILE', or '-' for stdin");
  }
  if (!source.code) {
    source.code = source.arguments.front();
    source.arguments.erase(source.arguments.begin());
  }
  if (source.code == "-") {
    return {.file = "-", .arguments = std::move(source.arguments)};
  }
  if (!source.arguments.empty()) {
    throw UsageError("unexpected argument " + in_quotes(source.arguments.front()) +
                     "; only a script from '-f FILE' takes arguments");
  }
  return source;
}

/// Stdin and pipes have no place of their own, so they are scripts only to receive arguments.
std::optional<Script> script_for(const Source& source, bool local) {
  std::error_code failed;
  const bool is_file = source.file != "-" && fs::is_regular_file(source.file, failed);
  if (!is_file && source.arguments.empty()) {
    return std::nullopt;
  }
  Script script{.path = source.file == "-" ? "<stdin>" : source.file, .argv = {source.file}};
  for (const std::string& argument : source.arguments) {
    script.argv.push_back(InputField("ARG", argument).text());
  }
  if (is_file && local) {
    // As in Python, `__file__` keeps a link's name, and imports start where the link leads.
    if (const std::string path = fs::absolute(source.file, failed); !failed && is_utf8(path)) {
      script.path = path;
    }
    if (const std::string directory = fs::canonical(source.file, failed).parent_path();
        !failed && is_utf8(directory)) {
      script.directory = directory;
    }
  }
  return script;
}

CellRequest read_request(const Invocation& invocation) {
  CellRequest request{.target = direct_target(invocation), .reset = invocation.has("--reset")};
  const bool local = !traits_of(request.target.backend).remote;
  if (const Source source = read_source(invocation); source.code) {
    request.code = InputField("CODE", *source.code).text();
  } else {
    request.code = read_source_file(source.file);
    request.script = script_for(source, local);
  }
  request.caller_cwd = local ? real_working_directory() : std::nullopt;
  resolve_local_paths(request, invocation.config.settings);
  return request;
}

SingleCell::Format read_format(const Invocation& invocation) {
  if (invocation.has("--raw") && invocation.has("--json")) {
    throw UsageError("give '--raw' or '--json', not both");
  }
  if (invocation.has("--json")) {
    return SingleCell::Format::json;
  }
  return invocation.has("--raw") ? SingleCell::Format::raw : SingleCell::Format::text;
}

int fork_child(const Invocation& invocation, const Target& child) {
  if (!child.owner.child) {
    throw UsageError(
        "'--fork' copies the session's variables to a child, so it needs '--child ID'");
  }
  if (invocation.has("--reset")) {
    throw UsageError("give '--fork' or '--reset', not both");
  }
  const Config& config = invocation.config;
  Operation<Loaded> operation = fork_operation(child, config.settings.state_dir.value_or(""));
  return SingleOperation(config, nullptr)
      .carry_out(std::move(operation), invocation.has("--json"), [&](const auto& answer) {
        if (answer.value.names == 0) {
          print_remark("session " + in_quotes(child.owner.session) +
                       " gave the child no variables");
        }
        tell_what_is_missing(answer.loss, answer.value.lost);
      });
}

int run_exec(const Invocation& invocation) {
  const SingleCell::Format format = read_format(invocation);
  CellRequest request = read_request(invocation);
  if (invocation.has("--fork")) {
    if (const int code = fork_child(invocation, request.target); code != exit_code::success) {
      return code;
    }
  }
  SingleCell cell(invocation.config, request.target, format);
  return cell.run(std::move(request));
}

} // namespace

Subcommand exec_command() {
  return {.name = "exec",
          .summary = "Run one cell in a kernel that stays alive for the next",
          .usage = "[OPTIONS] (CODE | -f FILE [-- ARG...] | -)",
          .examples =
              "  holdfast exec 'x = 41'\n"
              "  holdfast exec 'print(x + 1)'\n"
              "  holdfast exec --backend docker://box --session train --timeout 1h -f fit.py -- "
              "--epochs 3\n"
              "  echo 'import os; os.uname()' | holdfast exec --backend ssh://me@box --json -\n",
          .arguments =
              {{"code", "CODE", "Python source, or '-' to read it from stdin"},
               {"--file", "FILE",
                "Run this file of the host's as a script; the words after '--' are its arguments",
                "-f"},
               {"--session", "NAME", "Whose kernel to use (default: default)"},
               {"--child", "ID", "Use the separate kernel of this child of the session"},
               {"--fork", "",
                "First give the child a new kernel, with a copy of the session's variables"},
               {"--reset", "", "Start from an empty namespace, in a new kernel"},
               {"--raw", "",
                "Give stdout the cell's exact bytes: nothing is repaired, stripped or masked"},
               {"--json", "", "Print the whole result as one line of JSON, and nothing else"}},
          .takes_words_after_dashes = true,
          .run = run_exec};
}

} // namespace holdfast::cli
