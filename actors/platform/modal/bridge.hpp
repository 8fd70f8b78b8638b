#pragma once

#include "protocol/backends/command_line.hpp"

namespace holdfast {

/// The text of `bridge.py`, embedded by the build.
extern const char* const modal_bridge_program;

/// Runs `argv` in a sandbox, through the host's Python that has Modal's SDK.
Argv through_modal_bridge(std::string_view sandbox_id, const Argv& argv);

} // namespace holdfast
