#pragma once

#include "actors/kernel/flow_window.hpp"
#include "actors/kernel/kernel_port.hpp"

namespace holdfast {

/// Whether `input` and `output` go without base64.
bool uses_raw_frames(const KernelPlan& plan);

/// One stream that the host pulls from a kernel: how much has come, and how much more may.
class Inflow {
public:
  /// `cell` and `index` name the stream in its frames.
  Inflow(const KernelPlan& plan, CellNumber cell, std::uint64_t index);

  /// The frame that asks for more, if the host has `room` for that.
  Frame pull(std::size_t room, Time now);
  /// Cuts from `piece` what has come before. Returns false if it leaves a hole or was not asked
  /// for.
  bool take(Frame& piece, Time now);
  /// The stream up to `offset` has come in another way.
  void advance_to(std::uint64_t offset);
  /// What was on its way is lost.
  void restart();

  [[nodiscard]] std::uint64_t received() const { return pull_.offset; }

private:
  FlowWindow window_;
  /// Its `offset` is what has been received, and its `total` what has been asked for.
  Frame pull_;
  /// A command that was given up may yet deliver what it was asked for.
  std::uint64_t most_asked_ = 0;
};

} // namespace holdfast
