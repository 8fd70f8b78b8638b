#pragma once

#include "tools/holdfast/cli/subcommand.hpp"

namespace holdfast::cli {

Subcommand exec_command();
Subcommand wait_command();
Subcommand interrupt_command();
Subcommand upload_command();
Subcommand download_command();
Subcommand variables_command();
Subcommand save_command();
Subcommand restore_command();
Subcommand sessions_command();
Subcommand close_command();
Subcommand serve_command();
Subcommand mcp_command();
Subcommand repl_command();
Subcommand doctor_command();

} // namespace holdfast::cli
