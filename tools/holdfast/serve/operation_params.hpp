#pragma once

#include "actors/platform/operations/operations.hpp"
#include "tools/holdfast/config/config.hpp"
#include "tools/holdfast/rpc/params.hpp"

/// From a request's params to an operation. All throw `UsageError`.
namespace holdfast::cli {

/// `from`, `to` and `overwrite`.
Transfer read_transfer(const Params& params);

Operation<Transferred> read_upload(const Params& params, const AllSettings& settings);
Operation<Transferred> read_download(const Params& params, const AllSettings& settings);
Operation<ValueSet> read_set(const Params& params, const AllSettings& settings);
Operation<ValueGot> read_get(const Params& params, const AllSettings& settings);
Operation<VariableList> read_variables(const Params& params, const AllSettings& settings);
Operation<Completions> read_complete(const Params& params, const AllSettings& settings);
Operation<Saved> read_save(const Params& params, const AllSettings& settings);
Operation<Loaded> read_restore(const Params& params, const AllSettings& settings);
Operation<Loaded> read_fork(const Params& params, const AllSettings& settings);

} // namespace holdfast::cli
