#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

void check_background(Evidence& evidence, const Call& call, const std::vector<CellStory>& cells) {
  const std::string_view text = call.result->background_output;
  const std::string_view first_line = text.substr(0, text.find('\n'));
  const bool own = std::ranges::any_of(cells, [&](const CellStory& cell) {
    return cell.run() != nullptr &&
           (cell.run()->printed.starts_with(first_line) || !arrives_unchanged(cell.run()->printed));
  });
  if (!first_line.empty() && !own && !call.result->stdout_truncated) {
    evidence.report(call.step, "its `background_output` comes from no cell of this owner");
  }
}

} // namespace

void check_isolation(Evidence& evidence) {
  std::map<std::size_t, const Call*> first_user;
  for (const Truth::Run& run : evidence.truth().runs) {
    const Call& call = *evidence.cell(run.step).call;
    const Call& first = *first_user.try_emplace(run.space, &call).first->second;
    if (first.target != call.target) {
      evidence.report(run.step, "it ran in the namespace of " +
                                    describe_step(evidence.history(), first.step));
    }
    if (run.got_foreign_reply) {
      evidence.report(run.step, "it got the reply to another tool call");
    }
  }
  for (const Dispatch& dispatch : evidence.history().dispatches) {
    if (!dispatch.mark.starts_with(std::to_string(dispatch.step) + '.')) {
      evidence.report(dispatch.step, "its caller got another cell's tool call, " + dispatch.mark);
    }
  }
  for (const auto& [target, cells] : evidence.cells()) {
    for (const Call* call : evidence.results(target)) {
      const CellStory* subject = evidence.subject_of(*call);
      if (subject != nullptr && subject->call->target != target) {
        evidence.report(call->step, "it got the result of another owner's cell");
      }
      check_background(evidence, *call, cells);
    }
  }
}

} // namespace holdfast::faults
