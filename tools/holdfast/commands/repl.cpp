#include "protocol/base/json_text.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/config/host_files.hpp"
#include "tools/holdfast/config/patient_defaults.hpp"
#include "tools/holdfast/repl/line_editor.hpp"
#include "tools/holdfast/repl/statement.hpp"
#include "tools/holdfast/runtime/command_tools.hpp"
#include "tools/holdfast/runtime/direct_target.hpp"
#include "tools/holdfast/terminal/cell_stopper.hpp"

#include <unistd.h>

#include <csignal>
#include <utility>

namespace holdfast::cli {
namespace {

/// The longest pause within a paste. It is too short for a person to notice.
constexpr auto paste_gap = std::chrono::milliseconds{50};

/// In a cell these would end only the cell.
bool asks_to_leave(std::string_view code) {
  code = code.substr(0, code.find_last_not_of(" \t\n") + 1);
  return code == "exit()" || code == "quit()" || code == "exit" || code == "quit";
}

/// Reads statements and runs each as a cell. It steps the world's loop whenever it waits.
class Repl {
public:
  Repl(const Config& config, Target target, bool reset)
      : runtime_(config), target_(std::move(target)), reset_(reset),
        printer_(runtime_, [this](int code) { on_stdout_error(code); }),
        stopper_(runtime_, printer_, target_), keyboard_(runtime_.world()),
        signals_(runtime_.world().watch_signals({SIGINT, SIGTERM, SIGHUP},
                                                [this](int signal) { on_signal(signal); })) {
    if (interactive_ && ::isatty(STDOUT_FILENO) != 0) {
      editor_.emplace(runtime_.world(), keyboard_, config.settings.state_dir.value_or(""),
                      [this](const std::string& code) {
                        return ask_for_completions(runtime_, keyboard_, target_, code);
                      });
    }
  }

  int run() {
    if (interactive_) {
      printer_.say("session " + in_quotes(target_.owner.name()) + " on " +
                   shown_backend(target_.backend) + ". Ctrl-D leaves, and the kernel stays.");
    }
    while (const auto code = read_statement()) {
      if (asks_to_leave(*code)) {
        break;
      }
      run_cell(*code);
    }
    flush();
    bool left = false;
    runtime_.engine().shutdown([&] { finish(left); });
    while (!left) {
      runtime_.world().run();
    }
    return forced_exit_.value_or(exit_code_);
  }

private:
  enum class Phase { reading, preparing, running, interrupting };

  std::optional<std::string> read_statement() {
    std::string code;
    while (!forced_exit_ && !(input_ended_ && code.empty())) {
      const std::string line = read_line(code.empty() ? ">>> " : "... ");
      if (keyboard_.take_abort()) {
        code.clear();
        printer_.write(OutputStream::err, forced_exit_ ? "" : "\nKeyboardInterrupt\n");
        continue;
      }
      input_ended_ = line.empty();
      printer_.write(OutputStream::err, input_ended_ && interactive_ ? "\n" : "");
      code += line;
      if (code.size() > limits::document_bytes) {
        printer_.say("a statement is longer than the limit of " +
                     std::to_string(limits::document_bytes) + " bytes");
        leave_with(exit_code::usage);
      } else if (const Statement statement = judge(code, line); statement == Statement::empty) {
        code.clear();
      } else if (statement == Statement::complete || input_ended_) {
        // As at Python's prompt, Ctrl-D in a block ends only the block.
        input_ended_ &= !editor_;
        return code;
      }
    }
    return std::nullopt;
  }

  Statement judge(const std::string& code, const std::string& last_input) {
    const bool goes_on = code.size() > last_input.size();
    has_paste_ = (has_paste_ && goes_on) || last_input.find('\n') + 1 < last_input.size();
    if (has_paste_) {
      return judge_pasted(code);
    }
    const Statement statement = judge_statement(code);
    const bool ends_block = statement == Statement::complete && last_input == "\n";
    return ends_block && interactive_ && paste_goes_on() ? Statement::unfinished : statement;
  }

  /// Where the terminal does not mark a paste, the lines that are already on their way show it.
  bool paste_goes_on() {
    const Time limit = runtime_.world().now() + paste_gap;
    while (!continues_block(keyboard_.typed_ahead()).has_value() && keyboard_.listen(limit)) {
    }
    return continues_block(keyboard_.typed_ahead()).value_or(false);
  }

  /// Ends with a newline, and has more only if it was pasted. Empty at the end of input.
  std::string read_line(const char* prompt) {
    printer_.write(OutputStream::err, interactive_ && !editor_ ? prompt : "");
    flush();
    std::string line =
        editor_ ? editor_->read_line(prompt) : keyboard_.next_line(limits::document_bytes);
    if (line.empty()) {
      return line;
    }
    constexpr std::string_view bom = "\xEF\xBB\xBF";
    line.erase(0, std::exchange(first_line_, false) && line.starts_with(bom) ? bom.size() : 0);
    if (editor_ && line.ends_with('\n')) {
      return line;
    }
    return line.erase(line.find_last_not_of("\r\n") + 1) + '\n';
  }

  void run_cell(const std::string& code) {
    if (!is_utf8(code)) {
      printer_.say("that statement is not valid UTF-8, and did not run");
      return;
    }
    CellRequest request{.target = target_, .code = code, .reset = reset_};
    if (!traits_of(target_.backend).remote) {
      request.caller_cwd = real_working_directory();
    }
    resolve_local_paths(request, runtime_.config().settings);
    if (!wait_for_tool_servers(request)) {
      return;
    }
    Caller caller{.on_result = [this](const Result& result) { on_result(result); },
                  .on_output = std::bind_front(&CellPrinter::write, &printer_)};
    offer_command_tools(runtime_, request, caller);
    phase_ = Phase::running;
    cell_ended_ = false;
    runtime_.engine().execute(std::move(request), std::move(caller));
    wait_for(cell_ended_);
    phase_ = Phase::reading;
  }

  /// False if the user gave the statement up meanwhile.
  bool wait_for_tool_servers(CellRequest& request) {
    prepared_ = false;
    const auto wait =
        runtime_.tool_servers().wait_for_lists(request, [this] { finish(prepared_); });
    if (!wait) {
      return true;
    }
    phase_ = Phase::preparing;
    wait_for(prepared_);
    return std::exchange(phase_, Phase::reading) == Phase::preparing && !forced_exit_;
  }

  void on_result(const Result& result) {
    stopper_.on_cell_ended();
    printer_.conclude(result);
    if (interactive_) {
      printer_.end_lines();
    }
    reset_ &= result.ran == Ran::no;
    const bool reached = result.ran == Ran::yes && result.error_code != ErrorCode::unreachable;
    if (!reached && result.status != Status::interrupted && !interactive_) {
      // The rest of a script would run without this statement.
      leave_with(result.error_code == ErrorCode::internal ? exit_code::failure
                                                          : exit_code::backend);
    }
    finish(cell_ended_);
  }

  void on_signal(int signal) {
    if (signal != SIGINT || phase_ == Phase::interrupting) {
      if (phase_ != Phase::reading && phase_ != Phase::preparing) {
        stopper_.tell_of_leaving();
      }
      leave_with(exit_code::after_signal(signal));
    } else if (phase_ == Phase::running && !cell_ended_) {
      phase_ = Phase::interrupting;
      stopper_.ask();
      if (!interactive_) {
        input_ended_ = true;
        exit_code_ = exit_code::after_signal(signal);
      }
    } else if (interactive_ && phase_ == Phase::preparing) {
      phase_ = Phase::reading;
      printer_.write(OutputStream::err, "\nKeyboardInterrupt\n");
      finish(prepared_);
    } else if (interactive_) {
      keyboard_.abort();
    } else {
      leave_with(exit_code::after_signal(signal));
    }
  }

  void on_stdout_error(int code) {
    input_ended_ = true;
    exit_code_ = code;
    if (phase_ == Phase::reading || cell_ended_) {
      leave_with(exit_code_);
    } else {
      stopper_.ask_then_leave([this] { leave_with(exit_code_); });
    }
  }

  void leave_with(int code) {
    forced_exit_ = code;
    keyboard_.abort();
  }

  void flush() {
    flushed_ = false;
    printer_.flush([this] { finish(flushed_); });
    wait_for(flushed_);
  }

  void finish(bool& done) {
    done = true;
    runtime_.world().stop();
  }

  void wait_for(const bool& done) {
    while (!done && !forced_exit_) {
      runtime_.world().run();
    }
  }

  Runtime runtime_;
  Target target_;
  bool reset_;
  bool interactive_ = ::isatty(STDIN_FILENO) != 0;
  CellPrinter printer_;
  CellStopper stopper_;
  Keyboard keyboard_;
  std::optional<LineEditor> editor_;
  std::unique_ptr<Activity> signals_;
  Phase phase_ = Phase::reading;
  bool first_line_ = true;
  /// The statement that is being read has lines that came in one piece.
  bool has_paste_ = false;
  bool input_ended_ = false;
  bool prepared_ = false;
  bool cell_ended_ = false;
  bool flushed_ = false;
  int exit_code_ = exit_code::success;
  /// Set to leave at once.
  std::optional<int> forced_exit_;
};

int run_repl(const Invocation& invocation) {
  return Repl(invocation.config, direct_target(invocation), invocation.has("--reset")).run();
}

} // namespace

Subcommand repl_command() {
  return {.name = "repl",
          .summary = "Type Python at a prompt, in a kernel that stays when you leave",
          .usage = "[--session NAME] [OPTIONS]",
          .examples = "  holdfast repl\n"
                      "  holdfast repl --backend ssh://me@box --session train --timeout 8h\n",
          .arguments = {{"--session", "NAME", "Whose kernel to use (default: default)"},
                        {"--child", "ID", "Use the separate kernel of this child of the session"},
                        {"--reset", "", "Start from an empty namespace, in a new kernel"}},
          .defaults = patient_defaults(),
          .run = run_repl};
}

} // namespace holdfast::cli
