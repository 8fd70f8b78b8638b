#pragma once

#include <string>
#include <string_view>

namespace holdfast::cli {

/// Puts /dev/null in place of a closed stdin, stdout or stderr, so that no file that is opened
/// later gets its number, and makes a closed pipe an error in place of a signal.
void prepare_standard_streams();

/// Writes to stdout, and waits until it is written. Throws `std::system_error`.
void print(std::string_view text);

/// Holdfast's own words as a line for stderr, marked apart from a cell's output.
std::string remark(std::string_view message);
void print_remark(std::string_view message);

} // namespace holdfast::cli
