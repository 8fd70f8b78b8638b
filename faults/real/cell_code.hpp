#pragma once

#include "faults/play/history.hpp"

namespace holdfast::faults {

/// A step's actions as Python, for an interpreter that process_observer.py has prepared.
std::string cell_code(const History& history, StepIndex step);

} // namespace holdfast::faults
