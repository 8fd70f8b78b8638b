#pragma once

#include "tools/holdfast/cli/subcommand.hpp"
#include "tools/holdfast/terminal/cell_stopper.hpp"
#include "tools/holdfast/terminal/output_changes.hpp"

namespace holdfast::cli {

/// One cell at a terminal, from sending or finding it to the exit code.
class SingleCell {
public:
  /// With `raw`, stdout gets the cell's own bytes and nothing else.
  enum class Format { text, raw, json };

  SingleCell(const Config& config, const Target& target, Format format);

  /// Both return the exit code.
  int run(CellRequest request);
  /// Follows the target's latest cell, which somebody else sent, and never interrupts it.
  int watch();

private:
  enum class Phase { preparing, running, interrupting, watching, leaving };

  int run_loop();
  void on_output(OutputStream stream, std::string_view text);
  void on_result(const Result& result);
  void on_signal(int signal);
  void on_stdout_error(int code);
  void leave(int code);

  Runtime runtime_;
  Target target_;
  Format format_;
  CellPrinter printer_;
  OutputChanges changes_;
  CellStopper stopper_;
  std::unique_ptr<Activity> signals_;
  Phase phase_ = Phase::running;
  int exit_code_ = exit_code::failure;
  /// Set if output was lost, which outweighs how the cell ended.
  std::optional<int> stdout_exit_code_;
};

} // namespace holdfast::cli
