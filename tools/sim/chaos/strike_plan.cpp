#include "tools/sim/chaos/strike_plan.hpp"

#include "faults/real/fault_injector.hpp"
#include "faults/real/impossible_faults.hpp"
#include "faults/scenario/fault_traits.hpp"
#include "faults/scenario/prng.hpp"
#include "protocol/schema/wording.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace holdfast::sim::chaos {
namespace {

using faults::Fault;

/// Nothing heals a fault here, so one that a scenario leaves until then lasts this long.
constexpr Duration usual_duration = std::chrono::seconds{2};

/// `kill_supervisor` is not among them, because the cause that it leaves depends on a race.
constexpr std::array usual_faults{
    Fault::Kind::ssh_drop, Fault::Kind::ssh_stall,         Fault::Kind::kill,
    Fault::Kind::oom,      Fault::Kind::container_restart, Fault::Kind::container_pause};

std::optional<std::string> obstacle(const Fault& fault, BackendKind target) {
  switch (faults::scope_of(fault.kind)) {
  case faults::FaultScope::host:
    return "chaos strikes the target and its link, not the host; a scenario can do that";
  case faults::FaultScope::caller:
    return "it is something that the caller does, and here the caller is your own program";
  default:
    return faults::why_impossible(fault, target, 1);
  }
}

InputField listed_time(std::string_view text) {
  double seconds = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  if (error == std::errc{} && end == text.data() + text.size()) {
    return {"--faults", seconds};
  }
  return {"--faults", std::string(text)};
}

} // namespace

Fault read_fault(std::string_view name, const std::optional<InputField>& lasts,
                 BackendKind target) {
  const auto names = faults::fault_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw UsageError("unknown fault " + in_quotes(name) + did_you_mean(name, names));
  }
  Fault fault{.kind = static_cast<Fault::Kind>(found - names.begin())};
  if (const auto reason = obstacle(fault, target)) {
    throw rigs::Unavailable("can't produce " + in_quotes(name) + ": " + *reason);
  }
  if (lasts && !faults::can_last(fault.kind)) {
    throw UsageError(in_quotes(name) + " happens in an instant, so it takes no time");
  }
  fault.lasts = lasts ? lasts->seconds() : std::min(faults::duration_of(fault), usual_duration);
  return fault;
}

StrikePlan::StrikePlan(const std::vector<std::string>& names, BackendKind target,
                       std::uint64_t seed, double rate)
    : seed_(seed), rate_(rate) {
  for (const std::string_view entry : names) {
    const std::size_t colon = entry.find(':');
    const auto lasts = colon == std::string_view::npos
                           ? std::nullopt
                           : std::optional(listed_time(entry.substr(colon + 1)));
    faults_.push_back(read_fault(entry.substr(0, colon), lasts, target));
  }
  for (const Fault::Kind kind : usual_faults) {
    if (names.empty() && !obstacle({kind}, target)) {
      faults_.push_back(read_fault(faults::name_of(kind), std::nullopt, target));
    }
  }
}

std::optional<Strike> StrikePlan::draw(std::uint64_t owner, std::uint64_t cell) const {
  using faults::Prng;
  Prng random(Prng(Prng(Prng(seed_).bits() + owner).bits() + cell).bits());
  // A double holds 53 bits exactly, so this stays below 1, and a rate of 1 strikes every cell.
  if (std::ldexp(static_cast<double>(random.bits() >> 11U), -53) >= rate_) {
    return std::nullopt;
  }
  return Strike{random.pick(faults_), random.one_in(2)};
}

bool StrikePlan::spoils_output() const {
  return std::ranges::any_of(faults_, faults::FaultInjector::spoils_output, &Fault::kind);
}

} // namespace holdfast::sim::chaos
