#pragma once

#include <string_view>

// Defined in a file that the build generates from protocol/runner/.
namespace holdfast {

/// The first line of stdin, newline included, for a command that starts a kernel.
std::string_view full_runner_program();

/// Stands in for the full program where input may be large and binary. It brings bytecode for the
/// Python of the build, which then starts without compiling.
std::string_view compiled_runner_program();

/// The first line for a command that only attaches or disposes.
std::string_view small_runner_program();

} // namespace holdfast
