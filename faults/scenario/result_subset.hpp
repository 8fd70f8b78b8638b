#pragma once

#include "faults/scenario/scenario.hpp"

namespace holdfast::faults {

class JsonPlace;

/// The values that `status`, `ran`, `error_code`, `mode` or `cause` can have; else nothing.
std::vector<std::string_view> result_words(std::string_view key);

/// Checks an `expect` or `observed` of a step of this kind, and returns it as JSON text.
std::string read_subset(const JsonPlace& subset, const Step& step);

} // namespace holdfast::faults
