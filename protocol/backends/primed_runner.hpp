#pragma once

#include <string>
#include <string_view>

namespace holdfast {

/// As `runner_command_line`, but with the first two lines of stdin as arguments, without their line
/// ends: the program and its `open` frame. Every user of that machine can read them.
std::string primed_runner_command_line(std::string_view python, std::string_view program,
                                       std::string_view open_frame);

} // namespace holdfast
