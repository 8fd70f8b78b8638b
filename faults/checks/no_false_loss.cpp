#include "faults/checks/evidence.hpp"

#include <set>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;
using enum Fault::Kind;

/// Knows which causes a host could truthfully give for a loss of one owner's kernel, and from when.
class PossibleCauses {
public:
  PossibleCauses(const Evidence& evidence, const Target& target, const OwnerHistory& owner)
      : evidence_(evidence), target_(target) {
    for (const Truth::Namespace* space : owner.namespaces) {
      Duration& first = first_deaths_.try_emplace(space->cause, never).first->second;
      first = std::min(first, space->died.value_or(never));
      first_throwaway_ = std::min(first_throwaway_, space->throwaway ? space->born : never);
      first_machine_end_ = std::min(first_machine_end_, evidence.machine_end(*space));
      add_idleness(*space);
    }
    for (const Truth::Machine* machine : owner.machines) {
      if (machine->cause == "time_limit") {
        first_time_limit_ = std::min(first_time_limit_, machine->ending.value());
      }
    }
    for (const CellHistory& cell : owner.cells) {
      add_abandonment(cell);
      if (const auto& result = cell.call->result;
          result && result->kernel.mode == KernelMode::per_call) {
        first_fallback_ = std::min(first_fallback_, cell.turn().time);
      }
    }
  }

  [[nodiscard]] bool include(Cause cause, Duration time) const {
    const FaultTimes& faults = evidence_.faults();
    if (cause == Cause::evicted) {
      return evidence_.short_of_slots();
    }
    if (fits_lost_machine(cause, time)) {
      return true;
    }
    if (cause == Cause::unreachable) {
      return first_outlasted_grace_ <= time ||
             (first_unsettled_ <= time &&
              faults.link_hampered(target_.backend, first_unsettled_, time));
    }
    if (cause == Cause::exit &&
        (first_throwaway_ <= time ||
         faults.struck({no_fork, read_only_disk, disk_full, kernel_dies_with_command}, {}, time))) {
      return true;
    }
    // The record tells of a throwaway process before it starts, and then takes that back.
    if (cause == Cause::exit && first_fallback_ <= time &&
        faults.lost_host_writes(target_.owner, time)) {
      return true;
    }
    const bool restarted = faults.struck({container_restart, container_remove}, {}, time);
    return std::ranges::any_of(first_deaths_, [&](const auto& death) {
      const auto& [true_cause, died] = death;
      if (died > time + evidence_.truth().tolerance ||
          (true_cause == "closed" && !evidence_.closing(target_.owner, {}, time))) {
        return false;
      }
      return true_cause.empty() || true_cause == name_of(cause) || cause == Cause::unknown ||
             (cause == Cause::restart && restarted) ||
             (cause == Cause::removed &&
              (faults.struck(target_, {container_remove}, {}, time) ||
               (traits_of(target_.backend).makes_machines &&
                (faults.wiped_by(time) || faults.struck({clock_jump}, died, time) ||
                 evidence_.closing(target_.owner, died, time)))));
    });
  }

private:
  /// A machine takes its kernels' own accounts with it, so a host tells what it finds: no machine,
  /// a sibling's new one, or one that is still queued. Past the idle limit it infers an idle exit.
  [[nodiscard]] bool fits_lost_machine(Cause cause, Duration time) const {
    if (cause == Cause::idle) {
      const FaultTimes& faults = evidence_.faults();
      const bool lost = first_machine_end_ <= time ||
                        (traits_of(target_.backend).makes_machines &&
                         faults.struck({container_restart, container_remove}, {}, time));
      return lost && evidence_.settings().idle_timeout &&
             (first_past_idle_limit_ <= time || faults.struck({clock_jump}, {}, time) ||
              faults.lost_host_writes(target_.owner, time));
    }
    return first_machine_end_ <= time &&
           (cause == Cause::removed || cause == Cause::unreachable ||
            (cause == Cause::time_limit && first_time_limit_ <= time));
  }

  void add_idleness(const Truth::Namespace& space) {
    const auto run = evidence_.last_runs().find(
        static_cast<std::size_t>(&space - evidence_.truth().namespaces.data()));
    const Duration used = run != evidence_.last_runs().end() ? run->second->started : space.born;
    first_past_idle_limit_ =
        std::min(first_past_idle_limit_, used + evidence_.settings().idle_timeout.value_or(never));
  }

  /// Records whether the link had been down for long enough to justify abandoning this cell's
  /// kernel.
  void add_abandonment(const CellHistory& cell) {
    const Settings& settings = evidence_.settings();
    const Call& call = *cell.call;
    const auto policy = cell.step->request.on_unreachable.value_or(settings.on_unreachable);
    if (policy != OnUnreachable::abandon || call.turns.empty()) {
      return;
    }
    const FaultTimes& faults = evidence_.faults();
    const Duration turn = cell.turn().time;
    const Duration end = call.settled ? call.settled->time : never;
    if (!call.settled || faults.struck({state_dir_slow, host_suspend}, turn, end)) {
      // Its host crashed or was held up, so when it gave up is not known.
      first_unsettled_ = std::min(first_unsettled_, turn);
      return;
    }
    const bool out_of_time =
        end >= call.turns.back().time + evidence_.timeout(cell) + 4s &&
        end >= call.made.time + settings.connect_timeout + evidence_.timeout(cell) + 4s;
    if (faults.link_hampered(target_.backend, end - 2s, end) &&
        (out_of_time ||
         faults.link_hampered(target_.backend, turn, end - settings.reconnect_grace))) {
      first_outlasted_grace_ = std::min(first_outlasted_grace_, turn);
    }
  }

  const Evidence& evidence_;
  const Target& target_;
  std::map<std::string_view, Duration> first_deaths_;
  Duration first_outlasted_grace_ = never;
  Duration first_unsettled_ = never;
  Duration first_throwaway_ = never;
  Duration first_fallback_ = never;
  Duration first_machine_end_ = never;
  Duration first_time_limit_ = never;
  Duration first_past_idle_limit_ = never;
};

/// The cell that tells where a loss belongs in the order of cells, or null if that is not known.
/// After a power cut has rolled the record back and the kernel's files are gone, a `wait` may name
/// an earlier cell than the latest. A session that fails may number a cell and never note its turn.
const CellHistory* placed_subject(const Evidence& evidence, const Call& call) {
  const CellHistory* subject = evidence.subject_of(call);
  if (subject == nullptr || subject->call == &call) {
    return subject;
  }
  const bool may_be_behind =
      call.result->ran == Ran::unknown &&
      evidence.faults().struck({power_cut}, subject->turn().time, call.answers[0].time);
  return may_be_behind || subject->call->turns.empty() ? nullptr : subject;
}

/// One result that says `state_lost`, with a check for each way in which that could be false.
class ReportedLoss {
public:
  ReportedLoss(Evidence& evidence, const Call& call, const OwnerHistory& owner)
      : evidence_(evidence), call_(call), owner_(owner), subject_(placed_subject(evidence, call)),
        kernel_(call.result->kernel), said_at_(call.answers[0]), lost_(last_run()) {}

  void check_cause(const PossibleCauses& causes) const {
    if (!kernel_.cause || kernel_.note.empty()) {
      evidence_.report(call_.step, "it says `state_lost` without a cause and a note");
    } else if (!causes.include(*kernel_.cause, said_at_.time)) {
      evidence_.report(call_.step, "it gives the cause `" + std::string(name_of(*kernel_.cause)) +
                                       "`, which is not what happened");
    }
  }

  void check_never_used_again() const {
    if (lost_ == nullptr) {
      return;
    }
    if (const StepIndex last = evidence_.last_runs().at(lost_->space)->step;
        came_after(evidence_.cell(last))) {
      evidence_.report(call_.step, "it says `state_lost`, but " +
                                       describe_step(evidence_.history(), last) +
                                       " ran in that namespace afterwards");
    }
  }

  /// A host that gives up a living kernel must record that first. Another host could discover a
  /// death by itself, but would go on using a kernel that the record still names.
  void check_saved() const {
    const Truth& truth = evidence_.truth();
    const auto recorded = truth.recorded_at_loss.find(call_.step);
    // A cell that a close interrupts may report an older loss while its own kernel is still alive.
    const bool closing = evidence_.closing(call_.target.owner, said_at_.time, said_at_.time) &&
                         call_.result->status == Status::interrupted;
    if (!closing && lost_ != nullptr && recorded != truth.recorded_at_loss.end() &&
        recorded->second == lost_->space &&
        truth.namespaces[lost_->space].died.value_or(never) > said_at_.time) {
      evidence_.report(call_.step, "it says `state_lost` of a living kernel that the record on "
                                   "disk still gives as the owner's");
    }
  }

  /// How many of the owner's namespaces this loss could refer to.
  [[nodiscard]] std::size_t candidates() const {
    const bool in_successor =
        subject_ != nullptr && subject_->run() != nullptr && !kernel_.ended &&
        evidence_.truth().namespaces[subject_->run()->space].died.value_or(never) > said_at_.time &&
        &call_ == subject_->call;
    return owner_.namespaces_born_by(said_at_.time) - (in_successor ? 1 : 0);
  }

private:
  /// The last run before the loss. Cells whose results nobody received don't count, because the
  /// loss may have been waiting to be reported since before them.
  [[nodiscard]] const Truth::Run* last_run() const {
    const auto later = std::ranges::partition_point(
        owner_.cells, [this](const CellHistory& cell) { return !came_after(cell); });
    for (auto cell = std::make_reverse_iterator(later); cell != owner_.cells.rend(); ++cell) {
      const auto heard = std::ranges::find(cell->reports, Ran::yes,
                                           [](const Call* report) { return report->result->ran; });
      if (cell->run() != nullptr && heard != cell->reports.end() &&
          (*heard)->answers[0] <= said_at_) {
        return cell->run();
      }
    }
    return nullptr;
  }

  [[nodiscard]] bool came_after(const CellHistory& cell) const {
    if (subject_ == nullptr) {
      return cell.turn() > said_at_;
    }
    const bool ended_with_it = kernel_.ended && kernel_.mode == KernelMode::session;
    return &cell == subject_ ? !ended_with_it : cell.turn() > subject_->turn();
  }

  Evidence& evidence_;
  const Call& call_;
  const OwnerHistory& owner_;
  const CellHistory* subject_;
  const KernelReport& kernel_;
  Instant said_at_;
  const Truth::Run* lost_;
};

void check_reported_losses(Evidence& evidence, const Target& target, const OwnerHistory& owner) {
  const PossibleCauses causes(evidence, target, owner);
  for (const OperationHistory& operation : owner.operations) {
    const Call& call = *operation.call;
    // A fork tells of its parent's loss.
    if (operation.step->kind != Step::Kind::fork && call.operated && call.operated->lost &&
        end_of(call) < owner.forgotten &&
        !causes.include(*call.operated->lost, call.answers[0].time)) {
      evidence.report(call.step, "it tells of a loss by `" +
                                     std::string(name_of(*call.operated->lost)) +
                                     "`, which is not what happened");
    }
  }
  // Count each loss once, although `wait` can fetch the same result many times.
  std::set<std::pair<std::string_view, std::optional<Cause>>> told;
  std::size_t losses = 0;
  for (const Call* call : owner.results) {
    const KernelReport& kernel = call->result->kernel;
    const Duration time = call->answers[0].time;
    if (!kernel.state_lost || time >= owner.forgotten ||
        !told.emplace(call->result->cell_id, kernel.cause).second) {
      continue;
    }
    const ReportedLoss loss(evidence, *call, owner);
    loss.check_cause(causes);
    // A host that could not record that it had reported a loss may report it again. And if a cancel
    // was overtaken by the next cell, the loss in its answer is reported after that cell.
    if (owner.cancel_overtaken <= time ||
        (told.size() > 1 && evidence.faults().lost_host_writes(target.owner, time))) {
      continue;
    }
    loss.check_saved();
    if (owner.forgotten == never) {
      loss.check_never_used_again();
    }
    // An `exit` is not counted, because it may be of a throwaway process that never started.
    losses += kernel.cause == Cause::exit ? 0 : 1;
    if (losses > loss.candidates()) {
      evidence.report(call->step, "more losses have been told than there were kernels to lose");
    }
  }
}

} // namespace

void check_no_false_loss(Evidence& evidence) {
  for (const auto& [target, owner] : evidence.owners()) {
    check_reported_losses(evidence, target, owner);
  }
}

} // namespace holdfast::faults
