#pragma once

#include "faults/scenario/scenario.hpp"
#include "faults/trace/trace_file.hpp"

namespace holdfast::faults {

/// One process of one host.
struct TracedHost {
  Settings settings = default_settings();
  Duration last_heard{};
  std::optional<Duration> left;
  bool evicted = false;
  bool had_link_trouble = false;
};

/// A cell, `wait`, interrupt or close, as the hosts' events tell of it.
struct TracedCall {
  /// What was asked, under made-up names. Its place always has a backend.
  Step step;
  /// An index into `TracedRun::hosts`.
  std::size_t host = 0;
  Duration made{};
  std::optional<Duration> answered;

  // The rest is filled in only for a cell.
  std::vector<const TracedEvent*> events;
  /// What its caller was told, which may be `running`.
  const TracedEvent* answer = nullptr;
  /// Its result, whoever fetched it.
  const TracedEvent* result = nullptr;
  /// A loss that a `wait` found since the owner's previous cell.
  const TracedEvent* earlier_loss = nullptr;

  [[nodiscard]] bool is_cell() const { return step.kind == Step::Kind::cell; }
  [[nodiscard]] Target target() const { return target_of(step.place, {}); }
  [[nodiscard]] const TracedEvent* first(std::string_view what) const;
  /// Whether the result has this word under `key`.
  [[nodiscard]] bool says(std::string_view key, std::string_view word) const {
    return result != nullptr && result->word(key) == word;
  }
  [[nodiscard]] bool flag(std::string_view key) const {
    return result != nullptr && result->flag(key);
  }
};

/// The hosts and calls that a trace shows. It points into the trace, which must outlive it.
struct TracedRun {
  std::vector<TracedHost> hosts;
  /// The calls, in the order in which they were made.
  std::vector<TracedCall> calls;
  Duration end{};
  /// Earlier calls that did not fit.
  std::size_t calls_left_out = 0;
};

/// Keeps the last `most_calls` calls. Of a replay's trace it reads only what a production trace
/// would hold too, up to the healed phase.
TracedRun read_traced_run(const TraceFile& trace, std::size_t most_calls);

} // namespace holdfast::faults
