#include "tools/holdfast/terminal/cell_printer.hpp"

#include "actors/session/notes.hpp"
#include "tools/holdfast/cli/console.hpp"
#include "tools/holdfast/cli/subcommand.hpp"
#include "tools/holdfast/terminal/saved_displays.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace holdfast::cli {
namespace {

/// The error and the note as one text, if the cell had to be killed: both begin by saying so.
std::optional<std::string> account_of_kill(const Result& result) {
  const KernelReport& kernel = result.kernel;
  const bool killed = (result.status == Status::timeout && kernel.cause == Cause::timeout) ||
                      (result.status == Status::interrupted && kernel.cause == Cause::interrupt);
  if (!killed || !kernel.ended) {
    return std::nullopt;
  }
  const std::string opening = notes::death({.cause = *kernel.cause});
  if (!kernel.note.starts_with(opening)) {
    return std::nullopt;
  }
  return result.error + '.' + kernel.note.substr(opening.size());
}

} // namespace

CellPrinter::CellPrinter(Runtime& runtime, std::function<void(int)> on_stdout_error)
    : runtime_(runtime) {
  const auto check = [this] { check_flushed(); };
  const auto fail = [this, tell = std::move(on_stdout_error)](const std::string& cause) {
    tell(explain_stdout_error(cause));
    check_flushed();
  };
  out_.output = runtime.world().write_to(STDOUT_FILENO, {.on_drained = check, .on_error = fail});
  err_.output = runtime.world().write_to(
      STDERR_FILENO, {.on_drained = check, .on_error = [check](const auto&) { check(); }});
}

CellPrinter::Stream& CellPrinter::stream_for(OutputStream stream) {
  return stream == OutputStream::out ? out_ : err_;
}

void CellPrinter::write(OutputStream stream, std::string_view text) {
  if (text.empty()) {
    return;
  }
  Stream& chosen = stream_for(stream);
  chosen.output->write(text);
  wrote_to_stderr_ |= stream == OutputStream::err;
  chosen.in_mid_line = !text.ends_with('\n');
}

void CellPrinter::write_output_of(const Result& result) {
  write(OutputStream::out, stdout_of(result));
  write(OutputStream::err, stderr_of(result));
}

void CellPrinter::write_line(OutputStream stream, std::string_view text) {
  write(stream, (stream_for(stream).in_mid_line ? "\n" : "") + std::string(text) +
                    (text.ends_with('\n') ? "" : "\n"));
}

void CellPrinter::say(std::string_view message) {
  write_line(OutputStream::err, remark(message));
}

void CellPrinter::conclude(const Result& result, OutputStream value_stream) {
  if (result.value) {
    write_line(value_stream, *result.value);
  }
  explain(result);
  if (!result.background_output.empty()) {
    say("printed in the background before this cell:\n" +
        result.background_output.substr(0, result.background_output.find_last_not_of('\n') + 1));
  }
  const std::filesystem::path state_dir = runtime_.config().settings.state_dir.value_or("");
  for (const std::string& report : save_displays(result, state_dir / "displays")) {
    say(report);
  }
  wrote_to_stderr_ = false;
}

void CellPrinter::explain(const Result& result) {
  if (const auto account = account_of_kill(result)) {
    say(*account);
    return;
  }
  if (result.error_code == ErrorCode::restored_stale) {
    // The error makes sense only after the note on the loss.
    tell_note(result);
    say(result.error);
    return;
  }
  const bool traceback_says_it = result.error_code == ErrorCode::exception && wrote_to_stderr_;
  const bool note_says_it = result.kernel.note.find(result.error) != std::string::npos;
  if (result.error_code && !traceback_says_it && !note_says_it) {
    say(result.error);
  }
  tell_note(result);
}

int CellPrinter::explain_stdout_error(const std::string& cause) {
  // A reader that has seen enough, such as `head`, is no fault to complain of.
  if (out_.output->error() == std::errc::broken_pipe) {
    return exit_code::after_signal(SIGPIPE);
  }
  say("can't write to stdout: " + cause);
  return exit_code::failure;
}

void CellPrinter::tell_note(const Result& result) {
  std::string_view note = result.kernel.note;
  const auto& fallback = result.kernel.fallback;
  const std::string& level = runtime_.config().settings.log_level;
  if (fallback && level != "error" && level != "off") {
    // The note's last sentence is about the fallback, and the log has printed it already.
    note.remove_suffix(std::min(note.size(), notes::fallback(fallback->reason).size()));
    note = note.substr(0, note.find_last_not_of(' ') + 1);
  }
  if (!note.empty()) {
    say(note);
  }
}

void CellPrinter::end_lines() {
  for (const OutputStream stream : {OutputStream::out, OutputStream::err}) {
    write(stream, stream_for(stream).in_mid_line ? "\n" : "");
  }
}

void CellPrinter::flush(std::function<void()> done) {
  // A failed write is told by an alarm, and alarms ring in order.
  flush_alarm_ = runtime_.world().make_alarm([this, done = std::move(done)] {
    on_flushed_ = done;
    check_flushed();
  });
  flush_alarm_->set(runtime_.world().now());
}

std::size_t CellPrinter::backlog() const {
  return out_.output->backlog() + err_.output->backlog();
}

void CellPrinter::check_flushed() {
  if (on_flushed_ && backlog() == 0) {
    std::exchange(on_flushed_, nullptr)();
  }
}

} // namespace holdfast::cli
