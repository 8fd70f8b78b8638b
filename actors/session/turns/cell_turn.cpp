#include "actors/session/turns/cell_turn.hpp"

#include "actors/session/notes.hpp"
#include "actors/session/operation_plan.hpp"
#include "actors/session/restore_report.hpp"
#include "protocol/base/limits.hpp"

#include <array>

namespace holdfast {
namespace {

bool has_had_a_cell(const LiveKernel& kernel) {
  return kernel.executions > 0 && !kernel.awaits_first_cell;
}

/// The error for a cell that has not started, if a close is what killed its kernel.
std::optional<std::string> called_off_by(const Death& death) {
  return death.closed ? std::optional(notes::not_started(notes::session_closed)) : std::nullopt;
}

} // namespace

CellTurn::CellTurn(SessionParts& parts, CellCall call, Waiters waiters)
    : ResultTurn(parts, std::move(waiters)),
      plan_(std::move(call.order), context_.settings, context_.wire()),
      state_(AwaitingSlot{context_.now(), context_.after_connect_timeout()}) {}

CellTurn::Running* CellTurn::running() {
  auto* throwaway = std::get_if<RunningThrowaway>(&state_);
  return throwaway != nullptr ? throwaway : std::get_if<Running>(&state_);
}

CellOutput* CellTurn::own_output() {
  return running() != nullptr ? &running()->output : nullptr;
}

std::string_view CellTurn::waiting_for() const {
  constexpr std::array goals{"a free slot",       "the owner's lock",     "an earlier cell to end",
                             "a kernel to start", "a checkpoint to load", "its cell to end",
                             "its cell to end"};
  static_assert(goals.size() == std::variant_size_v<decltype(state_)>);
  return goals.at(state_.index());
}

void CellTurn::begin() {
  if (!parts_.slot.held()) {
    parts_.slot.request();
    return;
  }
  state_.emplace<AwaitingLock>(AwaitingLock{{context_.now(), context_.now()}});
  if (is_warm()) {
    seek_lock_with_draft();
  } else {
    seek_lock();
  }
}

// Whether the record, as this host left it, needs only the cell's number before the cell can go.
bool CellTurn::is_warm() const {
  return record_.is_settled() && record_->kernel && has_had_a_cell(*record_->kernel) &&
         !record_->pending && !record_->closed && !record_->restore_is_due() &&
         record_->unreported.empty() && !plan_.request().reset && parts_.checkpoint.is_set_up();
}

// Each job is a trip to another thread and back, so a warm cell's number is written by the job that
// takes the lock. If another host has been there meanwhile, the draft is dropped unwritten.
void CellTurn::seek_lock_with_draft() {
  const Time deadline = context_.now() + plan_.budget();
  const auto draft = std::make_shared<Record>(*record_);
  parts_.usage.date_draft(*draft, deadline);
  RunCell order = plan_.number_cell(*draft, context_.services, deadline);
  draft->pending = order.number;
  record_.try_lock_and_write(
      *draft, store_deadline(),
      [this, draft, order = std::move(order)](const LockedRecord::Attempt& attempt) mutable {
        if (attempt.wrote_draft) {
          run_drafted(std::move(*draft), std::move(order));
        } else {
          after_attempt(attempt, false);
        }
      });
}

void CellTurn::run_drafted(Record draft, RunCell order) {
  // This reads when the session was last used, so it comes before the draft's dates.
  parts_.losses.begin_turn();
  context_.history.note("turn_began", cell_id());
  parts_.usage.mark_busy_until(order.deadline);
  *record_ = std::move(draft);
  state_.emplace<Running>(Running{order.deadline, CellOutput(plan_.order())});
  order.connect_by = connect_by();
  parts_.kernels.tell(std::move(order));
}

void CellTurn::on_slot_granted() {
  const Time began = std::get<AwaitingSlot>(state_).since;
  state_.emplace<AwaitingLock>(AwaitingLock{{began, context_.now()}});
  seek_lock();
}

void CellTurn::on_locked() {
  // Time spent waiting for a slot counts against the call, unless another host then had its turn.
  const OwnerLockWait& wait = lock_wait();
  const Time deadline = start_clock(wait.retry_at() ? Duration{} : wait.slot_wait());
  record_->closed = false;
  if (plan_.request().reset &&
      (record_->kernel || record_->checkpoint || !record_->unreported.empty())) {
    parts_.kernels.drop();
    record_.retire_kernel();
    record_.retire_checkpoint();
    record_->unreported = {.reset = true};
  }
  proceed(deadline);
}

// Returns the call's deadline. Every later wait of the turn is cut to it.
Time CellTurn::start_clock(Duration already_used) {
  context_.history.note("turn_began", cell_id());
  const Time deadline = context_.now() + plan_.budget() - already_used;
  parts_.usage.mark_busy_until(deadline);
  return deadline;
}

// Chooses the next state from what the record says. The cell has not started anywhere.
void CellTurn::proceed(Time deadline, std::optional<std::string> called_off) {
  if (called_off) {
    fail(ErrorCode::interrupted, *called_off);
  } else if (!record_->kernel) {
    state_.emplace<Starting>(Starting{deadline});
    start_kernel(plan_.start());
  } else if (record_->restore_is_due()) {
    restore(state_.emplace<Restoring>(Restoring{}), context_.settings.checkpoint);
  } else if (record_->unreported.stale()) {
    refuse_stale(deadline);
  } else if (record_->pending) {
    state_.emplace<Watching>(Watching{deadline});
    watch(*record_->pending);
  } else {
    state_.emplace<Running>(Running{deadline, CellOutput(plan_.order())});
    if (!has_had_a_cell(*record_->kernel)) {
      // If an earlier call started the kernel, the record on disk may say that it holds nothing.
      record_.sync_next_save();
    }
    parts_.checkpoint.begin_saving();
    RunCell order = plan_.number_cell(*record_, context_.services, deadline);
    record_->pending = order.number;
    save_first([this, order = std::move(order)]() mutable {
      order.connect_by = connect_by();
      parts_.kernels.tell(std::move(order));
    });
  }
}

// A kernel that an earlier call restored may have died since, with values that were set in it. The
// cell would then be refused twice, so the kernel is first asked about a number that no cell has.
void CellTurn::refuse_stale(Time deadline) {
  if (std::exchange(kernel_checked_, true) || !record_->kernel->awaits_first_cell) {
    fail(ErrorCode::restored_stale, stale_cell_error);
    return;
  }
  state_.emplace<Watching>(Watching{deadline});
  watch(record_->cells.advance());
}

void CellTurn::on_start_ended(StartOutcome outcome) {
  if (auto* hello = std::get_if<Hello>(&outcome)) {
    ++kernels_started_;
    adopt_kernel(plan_.start(), std::move(*hello));
    proceed(std::get<Starting>(state_).deadline);
  } else if (auto* refusal = std::get_if<Refusal>(&outcome)) {
    run_throwaway(std::move(*refusal));
  } else {
    start_failed(std::get<Unreached>(outcome));
    conclude(std::get<Unreached>(outcome), situation(Ran::no));
  }
}

void CellTurn::on_operation_extended(Time deadline) {
  std::get<Restoring>(state_).deadline = deadline;
  parts_.usage.mark_busy_until(deadline + limits::usable_slack);
  try_save();
}

// The restore had the kernel until now, so the cell still gets all of its time.
void CellTurn::on_operation_ended(OperationEnded end) {
  const std::string directory = record_->kernel->handle.address.directory;
  const auto* gone = std::get_if<Gone>(&end.outcome);
  if (parts_.checkpoint.end_restore(end)) {
    kernel_checked_ = true;
    proceed(start_clock());
  } else if (const auto* unreached = std::get_if<Unreached>(&end.outcome)) {
    conclude(*unreached, situation(Ran::no));
  } else if (std::holds_alternative<Overdue>(end.outcome) &&
             kernels_started_ < limits::kernels_per_restore) {
    proceed(start_clock());
  } else if (gone == nullptr) {
    fail(ErrorCode::start_failed, restore_error(end.outcome, nothing_done()));
  } else if (kernels_started_ < limits::kernels_per_restore || gone->death.closed) {
    proceed(start_clock(), called_off_by(gone->death));
  } else {
    std::get<Restoring>(state_).deadline = start_clock();
    give_up_on_kernels(gone->death, directory);
  }
}

void CellTurn::give_up_on_kernels(const Death& last, const std::string& directory) {
  run_throwaway({notes::kernels_die(last), directory.substr(0, directory.rfind('/'))});
}

void CellTurn::run_throwaway(Refusal refusal) {
  refusal.reason = context_.mask.clean(refusal.reason);
  context_.history.note("fell_back", cell_id());
  context_.warn(notes::fallback(refusal.reason));
  const bool earlier = std::exchange(record_->unreported.throwaway, true);
  // Retired kernels stay in the record, because this command may never arrive to take their output.
  RunThrowaway order{.spawn_options = plan_.start().spawn_options(context_.services),
                     .dispose = record_.retired_addresses()};
  order.spawn_options.remote_dir = refusal.writable_directory;
  order.cell = plan_.number_cell(*record_, context_.services, *deadline());
  save_first([this, refusal, earlier, order = std::move(order)]() mutable {
    state_.emplace<RunningThrowaway>(
        RunningThrowaway{{order.cell.deadline, CellOutput(plan_.order())}, refusal, earlier});
    parts_.kernels.replace(plan_.start().python, record_->engine, KernelPlan::Kind::throwaway);
    order.cell.connect_by = connect_by();
    parts_.kernels.tell(std::move(order));
  });
}

void CellTurn::on_events(std::vector<Frame> events) {
  if (running() != nullptr && !running()->output.started() && record_->kernel) {
    // Frames arrive in order, so the packs that went ahead of this cell are there.
    note_packs_arrived(*record_->kernel, plan_.missing_packs(*record_));
  }
  ResultTurn::on_events(std::move(events));
}

void CellTurn::on_tools_counted(std::uint64_t dispatched) {
  if (CellOutput* output = own_output()) {
    output->set_tool_calls(dispatched);
  }
}

void CellTurn::after_cell(const CellEnded& end) {
  if (Running* own = running()) {
    after_own_cell(*own, end);
  } else {
    after_orphan(std::get<Watching>(state_), end);
  }
}

void CellTurn::after_orphan(Watching& orphan, const CellEnded& end) {
  if (std::holds_alternative<Unreached>(end.outcome)) {
    conclude(end.outcome, situation(Ran::no));
    return;
  }
  if (std::holds_alternative<Overdue>(end.outcome) && orphan.found_running) {
    fail(ErrorCode::busy,
         "An earlier cell is still running past its deadline. This one did not run");
    return;
  }
  if (orphan.output.started()) {
    Result printed;
    orphan.output.finish(printed, context_, {});
    parts_.answers.keep_orphan_output(printed);
    context_.history.note("orphan_collected", cell_id());
  }
  record_->pending.reset();
  std::optional<std::string> called_off;
  if (const auto* finished = std::get_if<Finished>(&end.outcome); finished && finished->death) {
    lose_kernel(*finished->death, Ran::yes);
    called_off = called_off_by(*finished->death);
  } else if (const auto* gone = std::get_if<Gone>(&end.outcome)) {
    lose_kernel(gone->death, end.ran);
    called_off = called_off_by(gone->death);
  } else if (const auto* superseded = std::get_if<Superseded>(&end.outcome)) {
    catch_up(*superseded);
  }
  if (orphan.found_running) {
    // The orphan had the kernel until now, so this cell still gets all of its time.
    orphan.deadline = start_clock();
  }
  proceed(orphan.deadline, std::move(called_off));
}

void CellTurn::after_own_cell(Running& own, const CellEnded& end) {
  const auto* superseded = std::get_if<Superseded>(&end.outcome);
  const auto* gone = std::get_if<Gone>(&end.outcome);
  if (end.ran == Ran::yes) {
    // A link that was kept open brings no greeting to show this.
    parts_.losses.found_alive();
  }
  if (superseded != nullptr) {
    catch_up(*superseded);
  }
  if (superseded != nullptr && end.ran == Ran::no) {
    proceed(own.deadline, own.called_off);
    return;
  }
  if (gone != nullptr && end.ran == Ran::no) {
    move_to_new_kernel(own, *gone);
    return;
  }
  const auto* throwaway = std::get_if<RunningThrowaway>(&state_);
  if (end.ran == Ran::no && throwaway != nullptr) {
    record_->unreported.throwaway = throwaway->earlier_throwaway;
  } else if (end.ran == Ran::no) {
    record_->pending.reset();
  }
  CellSituation known = situation(end.ran);
  known.called_off = own.called_off;
  conclude(end.outcome, std::move(known));
}

// The kernel died before the cell reached it, so the cell can be sent elsewhere.
void CellTurn::move_to_new_kernel(Running& own, const Gone& gone) {
  context_.history.note("cell_moved_to_new_kernel", cell_id());
  const std::string directory = record_->kernel->handle.address.directory;
  // A record that lost writes may not know of the cells that the kernel has run.
  lose_kernel(gone.death, gone.started > CellNumber{} ? Ran::unknown : Ran::no);
  auto called_off = gone.death.closed ? called_off_by(gone.death) : own.called_off;
  if (kernels_started_ < limits::kernels_per_cell || called_off) {
    proceed(own.deadline, std::move(called_off));
  } else {
    give_up_on_kernels(gone.death, directory);
  }
}

CellSituation CellTurn::situation(Ran ran) const {
  return {.ran = ran,
          .own_timeout = plan_.timeout(),
          .throwaway = std::holds_alternative<RunningThrowaway>(state_),
          .abandons = plan_.abandons_unreachable_kernel()};
}

void CellTurn::describe_kernel(KernelReport& kernel) const {
  if (const auto* throwaway = std::get_if<RunningThrowaway>(&state_)) {
    kernel.mode = KernelMode::per_call;
    kernel.note = notes::fallback(throwaway->refusal.reason);
    kernel.fallback = {throwaway->refusal.reason, !throwaway->refusal.writable_directory};
  } else if (record_->kernel) {
    const std::string note = notes::mismatch(*record_->kernel, plan_.request(), context_.settings);
    kernel.note = note.empty() ? note : context_.mask.clean(note);
  }
}

bool CellTurn::on_cancel(CallId call) {
  const bool own = ResultTurn::on_cancel(call);
  if (own) {
    context_.history.note("cell_cancelled", cell_id());
    call_off(notes::cancelled);
  }
  return own;
}

// A cell that waits behind another is called off alone, since its caller may not know of the other.
// Only `force` goes on to the one in the way.
void CellTurn::on_interrupt(const InterruptCell& interrupt, Interrupt order) {
  Running* own = running();
  if (own != nullptr) {
    own->interrupt = interrupt;
  }
  call_off("The cell was interrupted");
  if (own == nullptr && order.force) {
    parts_.interrupts.send(interrupt, store_deadline(), [](bool /*found*/) {});
  }
  order.done(true);
}

void CellTurn::on_close() {
  if (Running* own = running()) {
    own->called_off = notes::not_started(notes::session_closed);
    parts_.kernels.tell(AbortJob{});
  } else {
    call_off(notes::session_closed);
  }
}

void CellTurn::on_leave() {
  if (running() != nullptr) {
    context_.history.note("cell_orphaned", cell_id());
  }
  ResultTurn::on_leave();
}

void CellTurn::call_off(std::string_view reason) {
  if (Running* own = running()) {
    own->called_off = notes::not_started(reason);
    // A cancel repeats an earlier request, so that a cell which is saving its work is left to it.
    if (!own->interrupt) {
      own->interrupt = new_interrupt(context_, false);
    }
    parts_.kernels.tell(*own->interrupt);
    return;
  }
  if (watching() != nullptr || std::holds_alternative<Starting>(state_) ||
      std::holds_alternative<Restoring>(state_)) {
    parts_.kernels.drop();
  }
  fail(ErrorCode::interrupted, notes::not_started(reason));
}

} // namespace holdfast
