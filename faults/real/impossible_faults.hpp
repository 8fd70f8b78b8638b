#pragma once

#include "faults/scenario/scenario.hpp"

namespace holdfast::faults {

/// Why a real target with that many machines can't produce the fault; empty if it can.
std::optional<std::string> why_impossible(const Fault& fault, BackendKind target,
                                          std::size_t machines);

} // namespace holdfast::faults
