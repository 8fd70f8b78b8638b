#pragma once

#include "protocol/base/time.hpp"
#include "protocol/schema/settings.hpp"

#include <cstdint>
#include <optional>

namespace holdfast {

/// How many bytes of one stream may be on their way. It times one window after another, and grows
/// until they begin to wait in a queue, so a transfer fills a link and leaves it usable for others.
class FlowWindow {
public:
  explicit FlowWindow(Wire wire);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// The stream up to `offset` has been sent or asked for, and that has filled the window.
  void filled(std::uint64_t offset, Time now);
  /// The stream up to `offset` is known to have arrived.
  void arrived(std::uint64_t offset, Time now);
  /// The link has failed, and the next one may be slower.
  void restart() { *this = FlowWindow(wire_); }

private:
  /// The end of the window that is being timed.
  struct Probe {
    std::uint64_t offset = 0;
    Time began;
  };

  Wire wire_;
  std::size_t size_;
  std::optional<Probe> probe_;
  Duration best_delay_ = Duration::max();
};

} // namespace holdfast
