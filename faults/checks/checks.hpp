#pragma once

#include "faults/play/history.hpp"

namespace holdfast::faults {

struct Violation {
  /// One of the nine promises, one of the further checks in docs/simulation.md, or `expect`.
  std::string_view promise;
  std::string what;
  /// The call in which the violation shows, if there is one.
  std::optional<StepIndex> step;
};

/// Judges a history from any target against the promises, the further checks and each `expect`.
std::vector<Violation> check(const History& history);

/// "step 3 (cell of a)", counting from 1, or "the healed phase's cell of a".
std::string describe_step(const History& history, StepIndex step);

/// One key in which an answer differs from what was wanted. Both values are JSON.
struct Mismatch {
  std::string key;
  std::string wanted;
  std::string got;
};

/// Compares the call's answer with `subset`, which is a step's `expect` or `observed`.
std::vector<Mismatch> mismatches(const Call& call, const std::string& subset);

} // namespace holdfast::faults
