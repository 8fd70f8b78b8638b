#pragma once

#include "actors/session/start_plan.hpp"
#include "protocol/messages/to_session.hpp"

// From an operation's request to the order for a kernel actor, and from that job's outcome to the
// failure that the caller is told. These functions only compute.
namespace holdfast {

/// How long an operation may go without progress.
Duration operation_patience(const Settings& settings);
/// How long a kernel keeps an operation going without a word from any host.
Duration far_side_patience(const Settings& settings);

/// For the record's kernel. The caller saves the record and then sets `connect_by`.
RunOperation plan_operation(std::shared_ptr<const OperationRequest> request, Record& record,
                            const Settings& settings, Time deadline);

/// Those that go ahead of an operation, as indices into `runner::packs`.
std::vector<std::size_t> packs_missing_from(const LiveKernel& kernel, bool with_checkpoints);
void note_packs_arrived(LiveKernel& kernel, const std::vector<std::size_t>& packs);

/// Empty after a success. `stopped_by` says why the host stopped the operation, if it did.
std::optional<OperationFailure> judge_operation(const OperationRequest& request,
                                                const OperationEnded& end,
                                                std::string_view stopped_by,
                                                const Settings& settings);

inline constexpr std::string_view nothing_was_done = "Nothing was done";

} // namespace holdfast
