#pragma once

#include "actors/platform/operations/transfer_progress.hpp"
#include "actors/platform/real_world.hpp"

namespace holdfast::cli {

/// Draws a transfer's progress on stderr, if that is a terminal.
class ProgressBar {
public:
  ProgressBar(RealWorld& world, std::shared_ptr<const TransferProgress> progress);

  /// Draws the last state, and ends the line.
  void finish();

private:
  void tick();
  void draw();
  [[nodiscard]] std::string figures(Duration elapsed) const;

  RealWorld& world_;
  std::shared_ptr<const TransferProgress> progress_;
  /// Null if there is no terminal, and after `finish`.
  std::unique_ptr<Output> terminal_;
  std::unique_ptr<Alarm> alarm_;
  /// The last time at which the transfer had not begun.
  Time began_;
  std::size_t drawn_width_ = 0;
};

} // namespace holdfast::cli
