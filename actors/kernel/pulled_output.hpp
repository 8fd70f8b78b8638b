#pragma once

#include "actors/kernel/inflow.hpp"

#include <array>

namespace holdfast {

/// Pulls the part of a cell's stdout and stderr that its log leaves out, as fast as the caller
/// takes it.
class PulledOutput {
public:
  PulledOutput(const KernelPlan& plan, CellNumber cell, std::shared_ptr<const WholeOutput> caller);

  /// Notes how far an event of the log has brought either text.
  void saw(const Frame& event);
  /// Cuts from an `output` frame what has come before. Returns false if it is nonsense.
  bool take(Frame& piece, Time now);
  /// Empty until the log has brought all of a text's head.
  std::vector<Frame> pulls(Time now);
  void restart();
  /// Set while the caller is behind, since nothing tells when it has caught up.
  [[nodiscard]] std::optional<Time> next_wake() const { return next_look_; }

private:
  std::shared_ptr<const WholeOutput> caller_;
  /// Stdout and stderr.
  std::array<Inflow, 2> texts_;
  std::optional<Time> next_look_;
};

} // namespace holdfast
