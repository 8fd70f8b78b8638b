#pragma once

#include "faults/checks/checks.hpp"

namespace holdfast::sim {

/// For each of the scenario's steps, the faults whose moment did not come.
std::vector<std::vector<faults::Fault>> faults_that_never_struck(const faults::History& history);

/// An entry for each of the scenario's steps: when it began, what was done, which faults struck,
/// and how it ended. What broke there, or differs from `observed`, follows on lines of its own.
std::vector<std::string> story_of_steps(const faults::History& history,
                                        const std::vector<faults::Violation>& violations);

/// All of the steps, then what broke outside them. Safe to print on a terminal.
std::string story_text(const faults::History& history,
                       const std::vector<faults::Violation>& violations);

/// "1 step", "2 steps".
std::string counted(std::size_t number, std::string_view noun);

} // namespace holdfast::sim
