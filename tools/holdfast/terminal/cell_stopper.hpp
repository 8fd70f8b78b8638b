#pragma once

#include "tools/holdfast/terminal/cell_printer.hpp"

namespace holdfast::cli {

/// Interrupts a terminal's cell, and tells the person what to do if the cell goes on.
class CellStopper {
public:
  CellStopper(Runtime& runtime, CellPrinter& printer, Target target);

  /// For Ctrl-C, after which the person decides how long to wait.
  void ask();
  /// For when nobody reads the output any more: calls `leave` if the cell does not end soon.
  void ask_then_leave(std::function<void()> leave);
  void on_cell_ended() { alarm_.reset(); }
  /// Says that the cell was left behind, and how to get back to it.
  void tell_of_leaving();

private:
  void ask_and_after(Duration patience, std::function<void()> on_still_running);
  [[nodiscard]] std::string how_to_force() const;

  Runtime& runtime_;
  CellPrinter& printer_;
  Target target_;
  std::unique_ptr<Alarm> alarm_;
};

} // namespace holdfast::cli
