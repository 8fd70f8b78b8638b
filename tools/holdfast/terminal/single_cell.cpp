#include "tools/holdfast/terminal/single_cell.hpp"

#include "tools/holdfast/runtime/command_tools.hpp"
#include "tools/holdfast/runtime/running_cells.hpp"
#include "tools/holdfast/terminal/cell_exit_code.hpp"

#include <unistd.h>

#include <csignal>
#include <utility>

namespace holdfast::cli {

SingleCell::SingleCell(const Config& config, const Target& target, Format format)
    : runtime_(config, SshKeeping::Mode::keep), target_(target), format_(format),
      printer_(runtime_, [this](int code) { on_stdout_error(code); }),
      stopper_(runtime_, printer_, target),
      signals_(runtime_.world().watch_signals({SIGINT, SIGTERM, SIGHUP},
                                              [this](int signal) { on_signal(signal); })) {}

int SingleCell::run(CellRequest request) {
  Caller caller{.on_result = [this](const Result& result) { on_result(result); }};
  if (format_ != Format::json) {
    caller.on_output = std::bind_front(&SingleCell::on_output, this);
    caller.whole_output = std::make_shared<WholeOutput>(
        WholeOutput{.raw = format_ == Format::raw,
                    .backlog = std::bind_front(&CellPrinter::backlog, &printer_),
                    .on_end = std::bind_front(&OutputChanges::note, &changes_)});
  }
  const auto send = [&] {
    phase_ = Phase::running;
    offer_command_tools(runtime_, request, caller);
    runtime_.engine().execute(std::move(request), std::move(caller));
  };
  phase_ = Phase::preparing;
  const auto wait = runtime_.tool_servers().wait_for_lists(request, send);
  if (!wait) {
    send();
  }
  return run_loop();
}

int SingleCell::watch() {
  phase_ = Phase::watching;
  for (const std::string& hint : hints_on_other_backends(runtime_.world(), target_, "wait")) {
    printer_.say(hint);
  }
  runtime_.engine().wait(target_, std::nullopt, {.on_result = [this](const Result& result) {
                           if (format_ != Format::json) {
                             printer_.write_output_of(result);
                             changes_.note(OutputStream::out,
                                           {.omitted = result.stdout_bytes_omitted});
                           }
                           on_result(result);
                         }});
  return run_loop();
}

int SingleCell::run_loop() {
  runtime_.run();
  return stdout_exit_code_.value_or(exit_code_);
}

// Once stdout has failed, the rest is mostly the traceback of our own interrupt.
void SingleCell::on_output(OutputStream stream, std::string_view text) {
  if (!stdout_exit_code_) {
    printer_.write(stream, text);
  }
}

void SingleCell::on_result(const Result& result) {
  stopper_.on_cell_ended();
  if (stdout_exit_code_) {
    printer_.tell_note(result);
  } else if (format_ == Format::json) {
    printer_.write(OutputStream::out, to_json(result) + '\n');
  } else {
    printer_.conclude(result, format_ == Format::raw ? OutputStream::err : OutputStream::out);
    if (format_ != Format::raw) {
      changes_.note_value(result);
    }
    for (const std::string& line : changes_.lines(::isatty(STDOUT_FILENO) == 0)) {
      printer_.say(line);
    }
  }
  const int code = exit_code_for(result);
  leave(code == exit_code::success && changes_.lost_any() ? exit_code::failure : code);
}

void SingleCell::on_signal(int signal) {
  if (phase_ == Phase::leaving) {
    exit_code_ = exit_code::after_signal(signal);
    runtime_.world().stop();
  } else if (phase_ == Phase::running && signal == SIGINT) {
    phase_ = Phase::interrupting;
    stopper_.ask();
  } else {
    if (phase_ != Phase::preparing) {
      stopper_.tell_of_leaving();
    }
    phase_ = Phase::leaving;
    exit_code_ = exit_code::after_signal(signal);
    runtime_.leave();
  }
}

void SingleCell::on_stdout_error(int code) {
  stdout_exit_code_ = code;
  if (phase_ == Phase::running || phase_ == Phase::interrupting) {
    phase_ = Phase::interrupting;
    stopper_.ask_then_leave([this, code] { leave(code); });
  }
}

void SingleCell::leave(int code) {
  if (std::exchange(phase_, Phase::leaving) != Phase::leaving) {
    exit_code_ = code;
    runtime_.engine().shutdown([this] { printer_.flush([this] { runtime_.world().stop(); }); });
  }
}

} // namespace holdfast::cli
