#include "faults/checks/evidence.hpp"

#include <set>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

bool loses_host_writes(const Strike& strike) {
  return strike.fault.kind == Fault::Kind::host_crash ||
         strike.fault.kind == Fault::Kind::host_disk_full;
}

/// One `state_lost`, and the ways in which it could be untrue.
class Claim {
public:
  Claim(Evidence& evidence, const Call& call, const std::vector<CellStory>& cells)
      : evidence_(evidence), call_(call), cells_(cells), subject_(evidence.subject_of(call)),
        kernel_(call.result->kernel), said_at_(call.answers[0]) {}

  /// The last cell that ran before the loss. Those whose results nobody took don't count: the news
  /// may have been waiting since before them.
  [[nodiscard]] const Truth::Run* last_run() const {
    const Truth::Run* last = nullptr;
    for (const CellStory& cell : cells_) {
      const bool heard_of = std::ranges::any_of(cell.reports, [&](const Call* report) {
        return report->answers[0] <= said_at_ && report->result->ran == Ran::yes;
      });
      last = cell.run() != nullptr && heard_of && !came_after(cell) ? cell.run() : last;
    }
    return last;
  }

  void check_never_used_again() const {
    const Truth::Run* lost = last_run();
    for (const CellStory& cell : cells_) {
      if (lost != nullptr && cell.run() != nullptr && came_after(cell) &&
          cell.run()->space == lost->space && !may_be_a_repeat()) {
        evidence_.report(call_.step, "it says `state_lost`, but " +
                                         describe_step(evidence_.history(), cell.call->step) +
                                         " ran in that namespace afterwards");
        return;
      }
    }
  }

  void check_cause() const {
    if (!kernel_.cause || kernel_.note.empty()) {
      evidence_.report(call_.step, "it says `state_lost` without a cause and a note");
    } else if (!has_evidence(*kernel_.cause)) {
      evidence_.report(call_.step, "it gives the cause `" + std::string(name_of(*kernel_.cause)) +
                                       "`, which is not what happened");
    }
  }

  /// A host that could not write down that it had told a loss may tell it again.
  [[nodiscard]] bool may_be_a_repeat() const {
    return evidence_.struck({}, said_at_.time, loses_host_writes) &&
           std::ranges::any_of(evidence_.results(call_.target), [&](const Call* earlier) {
             return earlier->answers[0] < said_at_ && earlier->result->kernel.state_lost;
           });
  }

private:
  [[nodiscard]] bool came_after(const CellStory& cell) const {
    if (subject_ == nullptr) {
      return cell.turn() > said_at_;
    }
    const bool ended_with_it = kernel_.ended && kernel_.mode == KernelMode::session;
    return &cell == subject_ ? !ended_with_it : cell.turn() > subject_->turn();
  }

  template <class Matches> [[nodiscard]] bool some_kernel_died(Matches matches) const {
    return std::ranges::any_of(evidence_.truth().namespaces, [&](const Truth::Namespace& space) {
      return space.target == call_.target && space.died &&
             *space.died <= said_at_.time + evidence_.truth().tolerance && matches(space);
    });
  }

  [[nodiscard]] bool has_evidence(Cause cause) const {
    if (cause == Cause::evicted) {
      return evidence_.cells().size() > evidence_.settings().max_kernels;
    }
    if (cause == Cause::unreachable) {
      return std::ranges::any_of(cells_,
                                 [&](const CellStory& cell) { return outlasted_grace(cell); });
    }
    const bool closed_by_caller = std::ranges::any_of(
        evidence_.closes(call_.target), [&](const Call* close) { return close->made < said_at_; });
    const bool fell_back = evidence_.struck({}, said_at_.time, [](const Strike& strike) {
      return strike.fault.kind >= Fault::Kind::no_fork &&
             strike.fault.kind <= Fault::Kind::disk_full;
    });
    const bool restarted = evidence_.struck({}, said_at_.time, [](const Strike& strike) {
      return strike.fault.kind == Fault::Kind::container_restart ||
             strike.fault.kind == Fault::Kind::container_remove;
    });
    return (cause == Cause::exit && fell_back) ||
           some_kernel_died([&](const Truth::Namespace& space) {
             if (space.cause == "closed" && !closed_by_caller) {
               return false;
             }
             return space.cause.empty() || space.cause == name_of(cause) ||
                    cause == Cause::unknown || (cause == Cause::restart && restarted);
           });
  }

  /// Whether the link was really down when this cell was given up, and had been for long enough.
  [[nodiscard]] bool outlasted_grace(const CellStory& cell) const {
    const Settings& settings = evidence_.settings();
    const auto policy = cell.step->request.on_unreachable.value_or(settings.on_unreachable);
    if (policy != OnUnreachable::abandon || cell.call->turns.empty() || cell.turn() > said_at_) {
      return false;
    }
    if (!cell.call->settled) {
      // Its host crashed, so when it gave up is not known.
      return evidence_.link_hampered(call_.target, cell.turn().time, said_at_.time);
    }
    const Duration end = cell.call->settled->time;
    const bool out_of_time =
        end >= cell.call->turns.back().time + evidence_.timeout(cell) + 4s &&
        end >= cell.call->made.time + settings.connect_timeout + evidence_.timeout(cell) + 4s;
    return evidence_.link_hampered(call_.target, end - 2s, end) &&
           (out_of_time || evidence_.link_hampered(call_.target, cell.turn().time,
                                                   end - settings.reconnect_grace));
  }

  Evidence& evidence_;
  const Call& call_;
  const std::vector<CellStory>& cells_;
  const CellStory* subject_;
  const KernelReport& kernel_;
  Instant said_at_;
};

std::size_t namespaces_before(const Evidence& evidence, const Call& call) {
  return static_cast<std::size_t>(
      std::ranges::count_if(evidence.truth().namespaces, [&](const Truth::Namespace& space) {
        return space.target == call.target && space.born <= call.answers[0].time;
      }));
}

} // namespace

void check_no_false_loss(Evidence& evidence) {
  for (const auto& [target, cells] : evidence.cells()) {
    // `wait` can fetch one result many times.
    std::set<std::pair<std::string_view, std::optional<Cause>>> told;
    std::size_t losses = 0;
    for (const Call* call : evidence.results(target)) {
      const KernelReport& kernel = call->result->kernel;
      if (!kernel.state_lost || !told.emplace(call->result->cell_id, kernel.cause).second) {
        continue;
      }
      const Claim claim(evidence, *call, cells);
      claim.check_cause();
      claim.check_never_used_again();
      // A throwaway process that may never have started is told as an exit.
      losses += kernel.cause == Cause::exit || claim.may_be_a_repeat() ? 0 : 1;
      if (losses > namespaces_before(evidence, *call)) {
        evidence.report(call->step, "more losses have been told than there were kernels");
      }
    }
  }
}

} // namespace holdfast::faults
