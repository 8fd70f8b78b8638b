#pragma once

#include "faults/scenario/scenario.hpp"
#include "protocol/schema/input_field.hpp"

namespace holdfast::sim::chaos {

struct Strike {
  faults::Fault fault;
  /// As the cell starts. Otherwise it is after the cell's end, before the caller has the result.
  bool at_start = false;
};

/// Throws `UsageError` for a bad name or time, and `rigs::Unavailable` with the reason if `target`
/// can't produce the fault.
faults::Fault read_fault(std::string_view name, const std::optional<InputField>& lasts,
                         BackendKind target);

/// Decides which cells are struck, and how.
class StrikePlan {
public:
  /// Each of `names` is `FAULT` or `FAULT:TIME`. None means the usual faults that `target` can
  /// produce. Throws as `read_fault` does.
  StrikePlan(const std::vector<std::string>& names, BackendKind target, std::uint64_t seed,
             double rate);

  /// Depends on nothing but the seed and the two numbers, so owners that run side by side do not
  /// change one another's strikes.
  [[nodiscard]] std::optional<Strike> draw(std::uint64_t owner, std::uint64_t cell) const;
  [[nodiscard]] bool spoils_output() const;

private:
  std::vector<faults::Fault> faults_;
  std::uint64_t seed_;
  double rate_;
};

} // namespace holdfast::sim::chaos
