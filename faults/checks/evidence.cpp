#include "faults/checks/evidence.hpp"

#include "protocol/model/limits.hpp"
#include "protocol/text/captured_text.hpp"

namespace holdfast::faults {

using namespace std::chrono_literals;

Evidence::Evidence(const History& history) : history_(history) {
  for (const auto& [index, call] : history.calls) {
    const Step& step = history.steps[index];
    if (step.kind == Step::Kind::cell) {
      cells_[call.target].push_back({&call, &step});
    } else if (step.kind == Step::Kind::close) {
      closes_.push_back(&call);
    }
    auto& results = results_[call.target];
    if (call.result) {
      results.push_back(&call);
    }
  }
  for (auto& [target, cells] : cells_) {
    std::ranges::sort(cells, {}, &CellStory::turn);
    for (CellStory& cell : cells) {
      by_step_[cell.call->step] = by_cell_id_[cell.call->cell_id] = &cell;
    }
  }
  by_cell_id_.erase("");
  for (const Truth::Run& run : history.truth.runs) {
    by_step_.at(run.step)->runs.push_back(&run);
  }
  for (auto& [target, results] : results_) {
    std::ranges::sort(results, {}, [](const Call* call) { return call->answers.front(); });
    for (const Call* call : results) {
      if (subject_of(*call) != nullptr) {
        by_cell_id_.at(call->result->cell_id)->reports.push_back(call);
      }
    }
  }
}

const CellStory* Evidence::subject_of(const Call& call) const {
  const auto cell = by_cell_id_.find(call.result->cell_id);
  const bool about_none =
      cell == by_cell_id_.end() || call.result->error_code == ErrorCode::no_cell;
  return about_none ? nullptr : cell->second;
}

const std::vector<const Call*>& Evidence::results(const Target& target) const {
  return results_.at(target);
}

std::vector<const Call*> Evidence::closes(const Target& target) const {
  std::vector<const Call*> covering = closes_;
  std::erase_if(covering, [&](const Call* close) {
    // Not `Owner::covers`: a checker must not share a mistake with the host.
    const Owner& closed = close->target.owner;
    return closed.child ? closed != target.owner : closed.session != target.owner.session;
  });
  return covering;
}

Duration Evidence::timeout(const CellStory& cell) const {
  return cell.step->request.timeout.value_or(settings().timeout);
}

bool Evidence::link_hampered(const Target& target, Duration from, Duration to) const {
  return std::ranges::any_of(history_.strikes, [&](const Strike& strike) {
    // A dead connection does its harm when it is next used, however much later.
    const bool lingers = strike.fault.kind == Fault::Kind::ssh_blackhole;
    // The host learns of a fault a little after it has ended.
    const Duration margin = 500ms + truth().tolerance;
    return !strike.skipped && hampers_link(strike.fault.kind) &&
           strike.target.backend == target.backend && strike.began <= to + truth().tolerance &&
           (lingers || strike.ended + margin >= from);
  });
}

bool arrives_unchanged(const std::string& printed) {
  return printed.size() <= limits::text_head_bytes &&
         printed.find("--- stderr ---") == std::string::npos &&
         clean_text(printed, {}, limits::text_head_bytes) == printed;
}

void Evidence::report(std::optional<StepIndex> step, const std::string& what) {
  violations_.push_back(
      {promise_, step ? describe_step(history_, *step) + ": " + what : what, step});
}

} // namespace holdfast::faults
