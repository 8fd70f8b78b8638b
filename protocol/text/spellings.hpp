#pragma once

#include <string>
#include <vector>

namespace holdfast {

/// The texts to look for, so that these values are masked however they are printed.
std::vector<std::string> spellings_of(const std::vector<std::string>& values);

} // namespace holdfast
