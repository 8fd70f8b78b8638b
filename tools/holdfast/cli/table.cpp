#include "tools/holdfast/cli/table.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

std::size_t characters(std::string_view text) {
  const auto begins_one = [](unsigned char byte) { return (byte & 0xC0U) != 0x80; };
  return static_cast<std::size_t>(std::ranges::count_if(text, begins_one));
}

} // namespace

std::string aligned(const std::vector<TableRow>& rows) {
  std::vector<std::size_t> widths(rows.empty() ? 0 : rows.front().size());
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths.at(column) = std::max(widths.at(column), characters(row.at(column)));
    }
  }
  std::string table;
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      table +=
          row.at(column) + std::string(widths.at(column) + 2 - characters(row.at(column)), ' ');
    }
    table += row.back() + '\n';
  }
  return table;
}

} // namespace holdfast::cli
