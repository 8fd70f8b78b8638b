#pragma once

#include "actors/platform/process/spawn.hpp"
#include "tools/sim/commands.hpp"

namespace holdfast::sim {

/// Whether `--on` names a cluster that this process is not yet inside.
bool needs_cluster(const Options& options);

/// Runs this program again with `arguments`, under `with_cluster`, and returns its exit code. Only
/// a process in the cluster's namespaces can reach the cluster. Throws `rigs::Unavailable`.
int run_in_cluster(const Options& options, const Argv& arguments);

} // namespace holdfast::sim
