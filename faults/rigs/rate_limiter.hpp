#pragma once

#include "protocol/base/time.hpp"

#include <deque>
#include <optional>
#include <string>

namespace holdfast::rigs {

/// Imitates the slowest hop of a real link, where the packets of all connections wait in one queue.
class RateLimiter {
public:
  struct Packet {
    Time arrives;
    std::string bytes;
    /// Whether it has to wait for the slow hop, and not only for the delay.
    bool limited = false;
  };
  /// One sender's packets in that queue.
  using Queue = std::deque<Packet>;

  /// Sets the rate in bytes a second. Zero removes the limit, and all waiting packets arrive at
  /// once.
  void set_rate(std::size_t rate);
  /// Each packet that is sent from now on takes this much longer.
  void set_delay(Duration delay) { delay_ = delay; }

  /// How much more this sender may send before some of its packets have arrived.
  [[nodiscard]] std::size_t room(const Queue& queue) const;
  void send(Queue& queue, std::string_view bytes);
  std::string take_arrived(Queue& queue) const;
  [[nodiscard]] std::optional<Duration> time_to_next(const Queue& queue) const;

private:
  std::size_t rate_ = 0;
  Duration delay_{};
  Time free_at_;
};

} // namespace holdfast::rigs
