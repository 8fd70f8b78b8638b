#include "faults/checks/fault_times.hpp"

#include "faults/scenario/fault_traits.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;
using enum Fault::Kind;

/// A host learns of a fault of the link a little after it has ended.
constexpr Duration link_margin = 500ms;

template <class Map, class Key> const auto& found_in(const Map& map, const Key& key) {
  static const typename Map::mapped_type nothing;
  const auto entry = map.find(key);
  return entry == map.end() ? nothing : entry->second;
}

} // namespace

FaultTimes::FaultTimes(const History& history) : tolerance_(history.truth.tolerance) {
  std::vector<const Injection*> injections;
  for (const Injection& injection : history.injections) {
    if (!injection.skipped) {
      injections.push_back(&injection);
    }
  }
  std::ranges::sort(injections, {}, &Injection::began);
  for (const Injection* injection : injections) {
    add(*injection);
  }
  for (const Truth::ActorFailure& failure : history.truth.actor_failures) {
    actor_failures_[failure.target.owner.name()].add(failure.time, failure.time);
  }
}

void FaultTimes::add(const Injection& injection) {
  const Fault::Kind kind = injection.fault.kind;
  anywhere_[kind].add(injection.began, injection.ended);
  const bool of_kernel = kills_a_kernel(kind) || kind == idle_exit;
  (of_kernel ? of_kernels_[injection.target] : of_machines_[injection.target.backend])[kind].add(
      injection.began, injection.ended);
  if (hampers_link(kind) && kind != slow_link) {
    // A blackholed connection causes an outage whenever it is next used, however much later.
    outages_[injection.target.backend].add(injection.began, kind == ssh_blackhole
                                                                ? Duration::max() / 2
                                                                : injection.ended + link_margin);
  }
  if (kind == host_suspend) {
    suspensions_[injection.host].add(injection.began, injection.ended);
  }
  if (injection.fault.wipe || kind == container_remove) {
    wipes_.add(injection.began, injection.ended);
  }
}

bool FaultTimes::any_of(const ByKind& spans, Kinds kinds, Duration from, Duration to) const {
  return std::ranges::any_of(kinds, [&](Fault::Kind kind) {
    return found_in(spans, kind).overlaps(from - tolerance_, to + tolerance_);
  });
}

bool FaultTimes::struck(Kinds kinds, Duration from, Duration to) const {
  return any_of(anywhere_, kinds, from, to);
}

bool FaultTimes::struck(const Target& target, Kinds kinds, Duration from, Duration to) const {
  return any_of(found_in(of_kernels_, target), kinds, from, to) ||
         any_of(found_in(of_machines_, target.backend), kinds, from, to);
}

bool FaultTimes::link_hampered(const BackendAddress& backend, Duration from, Duration to,
                               bool or_slowed) const {
  return found_in(outages_, backend).overlaps(from - tolerance_, to + tolerance_) ||
         (or_slowed &&
          any_of(found_in(of_machines_, backend), {slow_link}, from - link_margin, to));
}

bool FaultTimes::killed_supervisor(const Target& target, Duration from, Duration to) const {
  return struck(target,
                {kill_supervisor, zombie, container_restart, container_remove,
                 kernel_dies_with_command, machine_removed},
                from, to);
}

bool FaultTimes::failed_actor(const Owner& owner, Duration from, Duration to) const {
  return !actor_failures_.empty() && found_in(actor_failures_, owner.name()).overlaps(from, to);
}

bool FaultTimes::lost_host_writes(const Owner& owner, Duration time) const {
  return struck({host_crash, host_disk_full, power_cut, state_dir_slow}, {}, time) ||
         failed_actor(owner, {}, time);
}

const Spans& FaultTimes::times_of(Fault::Kind kind) const {
  return found_in(anywhere_, kind);
}

Duration FaultTimes::suspended(HostLife host, Duration from, Duration to) const {
  return found_in(suspensions_, host).covered(from, to);
}

} // namespace holdfast::faults
