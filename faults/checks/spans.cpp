#include "faults/checks/spans.hpp"

#include <algorithm>

namespace holdfast::faults {

void Spans::add(Duration from, Duration to) {
  if (!spans_.empty() && from <= spans_.back().to) {
    spans_.back().to = std::max(spans_.back().to, to);
  } else {
    spans_.push_back({from, std::max(from, to), covered_by(from)});
  }
}

const Spans::Span* Spans::last_begun_by(Duration time) const {
  const auto after = std::ranges::upper_bound(spans_, time, {}, &Span::from);
  return after == spans_.begin() ? nullptr : &*std::prev(after);
}

bool Spans::overlaps(Duration from, Duration to) const {
  const Span* span = last_begun_by(to);
  return span != nullptr && span->to >= from;
}

Duration Spans::covered_by(Duration time) const {
  const Span* span = last_begun_by(time);
  return span == nullptr ? Duration{}
                         : span->covered_before + std::min(time, span->to) - span->from;
}

Duration Spans::covered(Duration from, Duration to) const {
  return covered_by(to) - covered_by(from);
}

Duration Spans::latest_by(Duration time) const {
  const Span* span = last_begun_by(time);
  return span == nullptr ? Duration{} : std::min(time, span->to);
}

Spans spans_of(std::vector<std::pair<Duration, Duration>> stretches) {
  std::ranges::sort(stretches);
  Spans spans;
  for (const auto& [from, to] : stretches) {
    spans.add(from, to);
  }
  return spans;
}

} // namespace holdfast::faults
