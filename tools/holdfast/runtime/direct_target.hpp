#pragma once

#include "tools/holdfast/cli/subcommand.hpp"

namespace holdfast::cli {

/// The kernel that `--session`, `--child` and the backend name. Throws `UsageError`.
Target direct_target(const Invocation& invocation);

/// The address for a message, with any secret in it masked.
std::string shown_backend(const BackendAddress& backend);

/// The flags that name `target` to another command, each after a space. Defaults are left out.
std::string target_flags(const Target& target);

} // namespace holdfast::cli
