#pragma once

#include "actors/kernel/data_pump.hpp"
#include "actors/kernel/flow_window.hpp"
#include "actors/kernel/outbox.hpp"

namespace holdfast {

/// Moves an operation's input from the pump to the outbox, no faster than the kernel takes it.
class Outflow {
public:
  Outflow(const KernelPlan& plan, DataPump& pump, Outbox& outbox);

  /// Has the pump read what will be needed next.
  void read_ahead();
  /// Adds as much as the window allows, as frames of the operation `id`.
  void send(std::uint64_t id, Time now);
  /// For a `taken` frame. Returns false if that covers more than was ever sent.
  bool confirm(std::uint64_t offset, Time now);
  /// Takes back from the outbox all that the kernel has not confirmed, to be sent again slowly.
  void restart();

  /// Whether the kernel has all that was read, and the disk has yet to give more.
  [[nodiscard]] bool starved() const { return taken_ == pump_.read_so_far() && !pump_.read_all(); }
  [[nodiscard]] std::uint64_t taken() const { return taken_; }

private:
  DataPump& pump_;
  Outbox& outbox_;
  const bool raw_;
  const std::size_t largest_piece_;
  FlowWindow window_;
  std::uint64_t taken_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t most_sent_ = 0;
  bool end_sent_ = false;
};

} // namespace holdfast
