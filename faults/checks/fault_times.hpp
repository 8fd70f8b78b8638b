#pragma once

#include "faults/checks/spans.hpp"
#include "faults/play/history.hpp"

#include <initializer_list>

namespace holdfast::faults {

/// An index of when and where each fault was active.
class FaultTimes {
public:
  using Kinds = std::initializer_list<Fault::Kind>;

  explicit FaultTimes(const History& history);

  /// Whether one of `kinds` was active anywhere at some time from `from` to `to`.
  [[nodiscard]] bool struck(Kinds kinds, Duration from, Duration to) const;
  /// Like the above, but only for faults of `target`'s kernel and of its machine.
  [[nodiscard]] bool struck(const Target& target, Kinds kinds, Duration from, Duration to) const;
  /// Whether anything kept hosts from that machine. `slow_link` counts only if `or_slowed`.
  [[nodiscard]] bool link_hampered(const BackendAddress& backend, Duration from, Duration to,
                                   bool or_slowed = true) const;
  /// Whether a kernel of `target` may have been killed together with its supervisor.
  [[nodiscard]] bool killed_supervisor(const Target& target, Duration from, Duration to) const;
  /// Whether `actor_throws` really made one of that owner's actors fail.
  [[nodiscard]] bool failed_actor(const Owner& owner, Duration from, Duration to) const;
  /// Whether, by `time`, a host may have reported something to that owner without recording that it
  /// had.
  [[nodiscard]] bool lost_host_writes(const Owner& owner, Duration time) const;
  [[nodiscard]] bool wiped_by(Duration time) const { return wipes_.overlaps({}, time); }

  [[nodiscard]] const Spans& times_of(Fault::Kind kind) const;
  /// How long that host was stopped or asleep from `from` to `to`.
  [[nodiscard]] Duration suspended(HostLife host, Duration from, Duration to) const;

private:
  using ByKind = std::map<Fault::Kind, Spans>;

  void add(const Injection& injection);
  [[nodiscard]] bool any_of(const ByKind& spans, Kinds kinds, Duration from, Duration to) const;

  Duration tolerance_;
  ByKind anywhere_;
  std::map<BackendAddress, ByKind> of_machines_;
  std::map<Target, ByKind> of_kernels_;
  std::map<BackendAddress, Spans> outages_;
  std::map<HostLife, Spans> suspensions_;
  std::map<std::string, Spans> actor_failures_;
  Spans wipes_;
};

} // namespace holdfast::faults
