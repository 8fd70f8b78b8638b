#pragma once

#include "tools/holdfast/config/config.hpp"
#include "tools/holdfast/rpc/params.hpp"

/// From a request's params to the engine's types. All throw `UsageError`.
namespace holdfast::cli {

/// `session` and `child`.
Owner read_owner(const Params& params);
/// The owner and `backend`.
Target read_target(const Params& params, const AllSettings& settings);
/// All else that `execute` takes, but `stream`.
CellRequest read_cell_request(const Params& params, Target target);

} // namespace holdfast::cli
