#pragma once

#include <string>
#include <string_view>
#include <vector>

/// What each fuzz target defines.
namespace holdfast::fuzz {

/// Aborts if `input` makes the code under test break a rule.
void check(std::string_view input);
/// Where the search starts. An input that once found a bug belongs here too.
std::vector<std::string> seeds();

/// Prints `rule` and aborts unless it `holds`.
void require(bool holds, std::string_view rule);

} // namespace holdfast::fuzz
