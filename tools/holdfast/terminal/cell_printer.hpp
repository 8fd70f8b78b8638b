#pragma once

#include "tools/holdfast/runtime/runtime.hpp"

namespace holdfast::cli {

/// Shows cells to a person, on stdout and stderr. A slow reader never blocks the loop.
class CellPrinter {
public:
  /// `on_stdout_error` is called once if stdout stops taking text, with the exit code for that.
  CellPrinter(Runtime& runtime, std::function<void(int)> on_stdout_error);

  void write(OutputStream stream, std::string_view text);
  /// A result's stdout and stderr, for a cell whose output was not streamed.
  void write_output_of(const Result& result);
  /// A line of Holdfast's own, on stderr.
  void say(std::string_view message);
  /// All of a result but its output, which has been streamed.
  void conclude(const Result& result, OutputStream value_stream = OutputStream::out);
  /// Only what became of the kernel, if there is anything to say.
  void tell_note(const Result& result);
  /// Ends any line that a cell left open, as is needed before a prompt.
  void end_lines();
  /// How many bytes its readers have yet to take.
  [[nodiscard]] std::size_t backlog() const;
  /// Calls `done` once all has been written or has failed.
  void flush(std::function<void()> done);

private:
  struct Stream {
    std::unique_ptr<Output> output;
    bool in_mid_line = false;
  };

  Stream& stream_for(OutputStream stream);
  void write_line(OutputStream stream, std::string_view text);
  void explain(const Result& result);
  /// Returns the exit code.
  int explain_stdout_error(const std::string& cause);
  void check_flushed();

  Runtime& runtime_;
  Stream out_;
  Stream err_;
  /// Since the previous result.
  bool wrote_to_stderr_ = false;
  std::unique_ptr<Alarm> flush_alarm_;
  std::function<void()> on_flushed_;
};

} // namespace holdfast::cli
