#pragma once

#include "protocol/base/time.hpp"

#include <vector>

namespace holdfast::faults {

/// A set of time intervals. Each query takes one binary search.
class Spans {
public:
  /// Intervals must be added in the order of their `from`.
  void add(Duration from, Duration to);

  [[nodiscard]] bool overlaps(Duration from, Duration to) const;
  /// How much of the time from `from` to `to` it covers.
  [[nodiscard]] Duration covered(Duration from, Duration to) const;
  /// The latest covered time that is not after `time`, or zero.
  [[nodiscard]] Duration latest_by(Duration time) const;

private:
  struct Span {
    Duration from;
    Duration to;
    Duration covered_before;
  };

  [[nodiscard]] const Span* last_begun_by(Duration time) const;
  [[nodiscard]] Duration covered_by(Duration time) const;

  /// Sorted, and merged where they overlap.
  std::vector<Span> spans_;
};

/// Builds a set from intervals in any order.
Spans spans_of(std::vector<std::pair<Duration, Duration>> stretches);

} // namespace holdfast::faults
