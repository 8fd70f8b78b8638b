#pragma once

#include "faults/checks/evidence.hpp"

namespace holdfast::faults {

/// One time that a call read or changed the variables of a kernel.
struct NamespaceUse {
  const Call* call = nullptr;
  Step::Kind kind = Step::Kind::cell;
  std::size_t space = 0;
  Duration at{};
  /// Null for a load, which starts from nothing.
  const Variables* found = nullptr;
  /// Whether it ran to its end and could have changed them, so that a checkpoint may hold it.
  bool changes = false;
  /// Empty where a real target can't tell.
  std::optional<Variables> left;
  /// The kernel's count of cells after it. Also 0 where a real target can't tell.
  std::uint64_t count = 0;
  /// For a cell: the first result which says that it ran.
  const Call* heard = nullptr;
  /// Its caller was told that it had ended.
  bool known_done = false;
};

/// From `from` on, nothing that an owner had before `before` may be used.
struct FreshStart {
  Duration before{};
  Duration from{};
};

/// In the order in which they happened, up to when the owner was forgotten.
std::vector<NamespaceUse> uses_of(const Evidence& evidence, const OwnerHistory& owner);
/// Each reset, close and load that is known to have taken effect, in the order of `from`.
std::vector<FreshStart> fresh_starts(const Evidence& evidence, const Target& target);
/// What a `restore` or a `fork` that succeeded must have loaded, if that is known.
std::optional<Variables> promised_by(const Evidence& evidence, const Call& load);

} // namespace holdfast::faults
