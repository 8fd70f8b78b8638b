#pragma once

#include "faults/sim/simulation_state.hpp"

#include <list>

namespace holdfast::faults {

/// The narrow part of a slow link, which all commands to one machine share in both directions.
class Bottleneck {
public:
  /// One direction of one command.
  class Sender {
  public:
    virtual ~Sender() = default;

    [[nodiscard]] virtual bool is_upload() const = 0;
    /// The queue position of this sender's first waiting packet, if it has one.
    [[nodiscard]] virtual std::optional<std::uint64_t> first_ticket() const = 0;
    /// Puts that packet on its way, at `rate` bytes a second or at once, and says how long it
    /// takes.
    virtual Duration send_first(std::optional<std::size_t> rate) = 0;
  };

  explicit Bottleneck(SimulationState& simulation) : simulation_(simulation) {}

  void narrow(std::size_t rate, Duration until);
  void heal();

  [[nodiscard]] bool is_narrow() const { return narrow_.holds(simulation_.now()); }
  [[nodiscard]] std::size_t packet_bytes() const;
  /// Returns the queue position for a new packet. `sender` must last as long as the run.
  std::uint64_t enqueue(Sender& sender);

private:
  void send_next();

  SimulationState& simulation_;
  FaultWindow narrow_;
  std::size_t rate_ = 1;
  /// Senders take turns, as separate connections do. Otherwise each direction is one queue.
  bool fair_ = false;
  std::list<Sender*> senders_;
  std::uint64_t tickets_ = 0;
  bool uploaded_last_ = false;
  bool sending_ = false;
};

} // namespace holdfast::faults
