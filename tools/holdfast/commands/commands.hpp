#pragma once

#include "tools/holdfast/cli/subcommand.hpp"

namespace holdfast::cli {

Subcommand exec_command();
Subcommand sessions_command();
Subcommand close_command();
Subcommand serve_command();
Subcommand mcp_command();
Subcommand repl_command();
Subcommand doctor_command();

} // namespace holdfast::cli
