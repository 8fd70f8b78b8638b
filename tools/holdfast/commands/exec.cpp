#include "protocol/model/limits.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/config/host_files.hpp"
#include "tools/holdfast/runtime/command_tools.hpp"
#include "tools/holdfast/runtime/direct_backend.hpp"
#include "tools/holdfast/terminal/cell_printer.hpp"

#include <csignal>
#include <utility>

namespace holdfast::cli {
namespace {

std::string read_code(const Invocation& invocation) {
  const auto code = invocation.get("code");
  const auto file = invocation.get("--file");
  if (code.has_value() == file.has_value()) {
    throw UsageError(code ? "give CODE or '-f FILE', not both"
                          : "there is no code to run; give CODE, '-f FILE', or '-' for stdin");
  }
  if (code && *code != "-") {
    return InputField("CODE", *code).text();
  }
  return read_text_file(file ? InputField("--file", *file).word() : "-", limits::document_bytes);
}

CellRequest read_request(const Invocation& invocation) {
  const BackendAddress& backend = direct_backend(invocation.config);
  Owner owner =
      resolve_owner(invocation.get("--session").value_or("default"), invocation.get("--child"));
  return {.target = {std::move(owner), backend},
          .code = read_code(invocation),
          .reset = invocation.has("--reset")};
}

int exit_code_for(const Result& result) {
  if (!result.error_code) {
    return exit_code::success;
  }
  switch (*result.error_code) {
  case ErrorCode::exception:
  case ErrorCode::kernel_died:
    return exit_code::failure;
  case ErrorCode::timeout:
    return exit_code::timeout;
  case ErrorCode::interrupted:
    return exit_code::after_signal(SIGINT);
  default:
    return exit_code::backend;
  }
}

/// One cell, from sending it to the exit code.
class SingleCell {
public:
  SingleCell(const Config& config, bool as_json)
      : runtime_(config), as_json_(as_json),
        printer_(runtime_, [this](int code) { on_stdout_error(code); }),
        signals_(runtime_.world().watch_signals({SIGINT, SIGTERM, SIGHUP},
                                                [this](int signal) { on_signal(signal); })) {}

  int run(CellRequest request) {
    target_ = request.target;
    Caller caller{.on_result = [this](const Result& result) { on_result(result); }};
    if (!as_json_) {
      caller.on_output = std::bind_front(&SingleCell::on_output, this);
    }
    offer_command_tools(runtime_, request, caller);
    runtime_.engine().execute(std::move(request), std::move(caller));
    runtime_.run();
    return stdout_exit_code_.value_or(exit_code_);
  }

private:
  enum class Phase { running, interrupting, leaving };

  // Once stdout has failed, the rest is mostly the traceback of our own interrupt.
  void on_output(OutputStream stream, std::string_view text) {
    if (!stdout_exit_code_) {
      printer_.write(stream, text);
    }
  }

  void on_result(const Result& result) {
    if (stdout_exit_code_) {
      printer_.tell_note(result);
    } else if (as_json_) {
      printer_.write(OutputStream::out, to_json(result) + '\n');
    } else {
      printer_.conclude(result);
    }
    if (std::exchange(phase_, Phase::leaving) != Phase::leaving) {
      exit_code_ = exit_code_for(result);
      runtime_.engine().shutdown([this] { printer_.flush([this] { runtime_.world().stop(); }); });
    }
  }

  void on_signal(int signal) {
    if (phase_ == Phase::leaving) {
      exit_code_ = exit_code::after_signal(signal);
      runtime_.world().stop();
    } else if (phase_ == Phase::running && signal == SIGINT) {
      interrupt();
    } else {
      printer_.say("left without the result; the cell may still be running");
      phase_ = Phase::leaving;
      exit_code_ = exit_code::after_signal(signal);
      runtime_.leave();
    }
  }

  void on_stdout_error(int code) {
    stdout_exit_code_ = code;
    if (phase_ == Phase::running) {
      interrupt();
    }
  }

  void interrupt() {
    phase_ = Phase::interrupting;
    // The cell's result follows either way.
    runtime_.engine().interrupt(target_, [](bool /*found*/) {});
  }

  Runtime runtime_;
  bool as_json_;
  CellPrinter printer_;
  std::unique_ptr<Activity> signals_;
  Target target_;
  Phase phase_ = Phase::running;
  int exit_code_ = exit_code::failure;
  /// Set if output was lost, which outweighs how the cell ended.
  std::optional<int> stdout_exit_code_;
};

int run_exec(const Invocation& invocation) {
  CellRequest request = read_request(invocation);
  resolve_local_paths(request, invocation.config.settings);
  return SingleCell(invocation.config, invocation.has("--json")).run(std::move(request));
}

} // namespace

Subcommand exec_command() {
  return {
      .name = "exec",
      .summary = "Run one cell in a kernel that stays alive for the next",
      .usage = "[OPTIONS] (CODE | -f FILE | -)",
      .examples =
          "  holdfast exec 'x = 41'\n"
          "  holdfast exec 'print(x + 1)'\n"
          "  holdfast exec --backend docker://box --session train --timeout 3600 -f fit.py\n"
          "  echo 'import os; os.uname()' | holdfast exec --backend ssh://me@box --json -\n",
      .arguments = {{"code", "CODE", "Python source, or '-' to read it from stdin"},
                    {"--file", "FILE", "Read the code from this file on the host", "-f"},
                    {"--session", "NAME", "Whose kernel to use (default: default)"},
                    {"--child", "ID", "Use the separate kernel of this child of the session"},
                    {"--reset", "", "Start from an empty namespace, in a new kernel"},
                    {"--json", "", "Print the whole result as one line of JSON, and nothing else"}},
      .run = run_exec};
}

} // namespace holdfast::cli
