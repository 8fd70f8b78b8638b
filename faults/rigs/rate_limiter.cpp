#include "faults/rigs/rate_limiter.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast::rigs {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t packet_bytes = 1400;
/// A sender's window, which is TCP's initial one. The rest waits in its own socket.
constexpr std::size_t window_packets = 10;

} // namespace

void RateLimiter::set_rate(std::size_t rate) {
  rate_ = rate;
  free_at_ = rate == 0 ? Time{} : free_at_;
}

std::size_t RateLimiter::room(const Queue& queue) const {
  return rate_ == 0 ? limits::read_bytes
                    : (window_packets - std::min(window_packets, queue.size())) * packet_bytes;
}

void RateLimiter::send(Queue& queue, std::string_view bytes) {
  if (rate_ == 0) {
    queue.push_back({Clock::now() + delay_, std::string(bytes)});
    return;
  }
  for (std::size_t at = 0; at < bytes.size(); at += packet_bytes) {
    const std::string_view packet = bytes.substr(at, packet_bytes);
    free_at_ = std::max(free_at_, Clock::now()) +
               from_seconds(static_cast<double>(packet.size()) / static_cast<double>(rate_));
    queue.push_back({free_at_ + delay_, std::string(packet), true});
  }
}

std::string RateLimiter::take_arrived(Queue& queue) const {
  std::string bytes;
  for (; time_to_next(queue) == Duration{}; queue.pop_front()) {
    bytes += queue.front().bytes;
  }
  return bytes;
}

std::optional<Duration> RateLimiter::time_to_next(const Queue& queue) const {
  if (queue.empty()) {
    return std::nullopt;
  }
  const Packet& next = queue.front();
  return rate_ == 0 && next.limited ? Duration{}
                                    : std::max<Duration>(next.arrives - Clock::now(), {});
}

} // namespace holdfast::rigs
