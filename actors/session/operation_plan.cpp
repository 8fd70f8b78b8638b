#include "actors/session/operation_plan.hpp"

#include "actors/session/notes.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/wire/runner_program.hpp"

namespace holdfast {
namespace {

/// Has one overload for each outcome.
struct OperationJudge {
  using Verdict = std::optional<OperationFailure>;

  bool changes_far_side;
  Ran ran;
  std::string_view stopped_by;
  const Settings& settings;

  Verdict operator()(OperationDone /*outcome*/) const { return std::nullopt; }
  Verdict operator()(const OperationFailure& failure) const { return failure; }

  Verdict operator()(const Gone& gone) const {
    return gone.death.closed ? failure(ErrorCode::interrupted, "The session was closed.")
                             : failure(ErrorCode::kernel_died, notes::death(gone.death));
  }

  Verdict operator()(const Unreached& unreached) const {
    return failure(ran == Ran::no ? unreached.failure.code : ErrorCode::unreachable,
                   unreached.failure.message + '.');
  }

  Verdict operator()(Overdue /*outcome*/) const {
    return failure(ErrorCode::timeout, "The kernel made no progress for " +
                                           describe(operation_patience(settings)) +
                                           ", and was asked to stop. Its state is kept.");
  }

  Verdict operator()(Aborted /*outcome*/) const {
    return failure(ErrorCode::interrupted, std::string(stopped_by) + '.');
  }

  [[nodiscard]] Verdict failure(ErrorCode code, std::string message) const {
    if (ran == Ran::no) {
      notes::append(message, nothing_was_done);
    } else if (changes_far_side) {
      notes::append(message, "It was done either in full or not at all");
    }
    return OperationFailure{std::string(name_of(code)), std::move(message)};
  }
};

} // namespace

Duration operation_patience(const Settings& settings) {
  return settings.connect_timeout + settings.timeout;
}

Duration far_side_patience(const Settings& settings) {
  return std::max<Duration>(operation_patience(settings), limits::operation_patience);
}

RunOperation plan_operation(std::shared_ptr<const OperationRequest> request, Record& record,
                            const Settings& settings, Time deadline) {
  const Duration patience = operation_patience(settings);
  const bool pickles = request->use == VariableUse::saves || request->use == VariableUse::replaces;
  OperationTerms terms{settle_idle_limit(*record.kernel, settings), far_side_patience(settings)};
  if (record.checkpoint) {
    terms.checkpoint = record.checkpoint->terms;
  }
  if (pickles) {
    // The far side gives up on one name before the host gives up on them all.
    terms.time_for_a_name = patience / 2;
  }
  std::string document = operation_document(*request, terms, settings);
  return {.request = std::move(request),
          .document = std::move(document),
          .packs = packs_missing_from(*record.kernel, pickles || record.checkpoint),
          .after = record.cells,
          .orphan = record.pending,
          .deadline = deadline,
          .patience = patience};
}

std::vector<std::size_t> packs_missing_from(const LiveKernel& kernel, bool with_checkpoints) {
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < runner::packs.size(); ++place) {
    const std::string_view name = runner::packs.at(place).name;
    if (!kernel.can(name) && (with_checkpoints || name != "checkpoints")) {
      places.push_back(place);
    }
  }
  return places;
}

void note_packs_arrived(LiveKernel& kernel, const std::vector<std::size_t>& packs) {
  for (const std::size_t place : packs) {
    kernel.capabilities.emplace_back(runner::packs.at(place).name);
  }
}

std::optional<OperationFailure> judge_operation(const OperationRequest& request,
                                                const OperationEnded& end,
                                                std::string_view stopped_by,
                                                const Settings& settings) {
  return std::visit(OperationJudge{request.has_input, end.ran, stopped_by, settings}, end.outcome);
}

} // namespace holdfast
