#pragma once

#include <string>
#include <vector>

namespace holdfast::cli {

using TableRow = std::vector<std::string>;

/// Rows of equal length as lines, with their columns aligned.
std::string aligned(const std::vector<TableRow>& rows);

} // namespace holdfast::cli
