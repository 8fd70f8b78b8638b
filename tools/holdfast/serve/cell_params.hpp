#pragma once

#include "protocol/schema/operation.hpp"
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
/// `python`, `cwd` and `caller_cwd`, which an operation takes as a cell does.
void read_kernel_place(const Params& params, OperationRequest& request);

} // namespace holdfast::cli
