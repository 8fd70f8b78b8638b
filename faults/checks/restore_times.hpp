#pragma once

#include "faults/checks/evidence.hpp"

namespace holdfast::faults {

/// When hosts restored checkpoints for cells, as their events say.
class RestoreTimes {
public:
  explicit RestoreTimes(const Evidence& evidence);

  /// When each restore of that call began.
  [[nodiscard]] std::span<const Instant> of(const Call& call) const;
  /// Holds each of them to an operation's bound, and the call to three new kernels.
  void check(Evidence& evidence, const Call& call, Duration end) const;

private:
  /// By the id of the cell.
  std::map<std::string_view, std::vector<Instant>> beginnings_;
};

/// How long an operation may take after its data last moved.
Duration operation_bound(const Evidence& evidence, const Call& call, Duration moved, Duration end);
/// The latest time up to `end` at which a kernel of the owner said that a load was going on.
Duration load_last_moved(const OwnerHistory& owner, Duration end);

} // namespace holdfast::faults
