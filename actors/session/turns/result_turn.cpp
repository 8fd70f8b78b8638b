#include "actors/session/turns/result_turn.hpp"

#include "actors/session/notes.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {

std::optional<Time> ResultTurn::next_wake() {
  return earliest(fetching_result() ? std::nullopt : waiters_.first_patience_end(),
                  Turn::next_wake());
}

const std::string& ResultTurn::cell_id() const {
  return cell() != nullptr ? cell()->cell_id : record_->cell_id;
}

void ResultTurn::answer_impatient() {
  const Waiters impatient = fetching_result() ? Waiters{} : waiters_.take_impatient(context_.now());
  if (impatient.empty()) {
    return;
  }
  Result so_far = parts_.answers.blank(cell());
  CellOutput* output = own_output();
  if (output != nullptr) {
    output->fill(so_far, context_);
  }
  add_context(so_far);
  parts_.answers.say_running(std::move(so_far), output != nullptr && output->started(), impatient,
                             store_deadline());
}

bool ResultTurn::add_waiter(Waiter waiter) {
  waiters_.add(waiter);
  return true;
}

bool ResultTurn::on_cancel(CallId call) {
  return waiters_.remove(call) && cell() != nullptr && cell()->call == call;
}

void ResultTurn::on_leave() {
  if (record_.locked() && !record_->pending) {
    record_->busy_until = {};
    // Clearing away a kernel that was still starting takes longer than other hosts would wait.
    const bool follows_no_cell = watching() == nullptr && own_output() == nullptr;
    try_save([this, follows_no_cell] {
      if (follows_no_cell) {
        record_.unlock();
      }
    });
  }
  parts_.slot.forget_request();
  // Otherwise the session unlocks once the kernel actor has closed its link.
  end_holding_lock();
}

void ResultTurn::watch(CellNumber number, Duration extra) {
  save_first([this, number, give_up = watching()->deadline + extra] {
    parts_.kernels.tell(WatchCell{number, record_->cell_id, connect_by(), give_up});
  });
}

void ResultTurn::on_hello(const Hello& hello) {
  Watching* watch = watching();
  if (watch == nullptr) {
    return;
  }
  if (hello.started == record_->pending.value_or(record_->cells)) {
    learn_cell_id(hello.token);
  }
  if (hello.remaining) {
    context_.history.note("orphan_awaited", cell_id());
    watch->found_running = true;
    watch->deadline =
        std::max(watch->deadline, context_.now() + *hello.remaining + limits::usable_slack);
    parts_.usage.mark_busy_until(watch->deadline);
    try_save();
  }
}

void ResultTurn::on_remains(const Remains& remains) {
  if (Watching* watch = watching()) {
    watch->remains_token = remains.token;
  }
}

// After a power cut, the cell that is being watched may not be the one that the record names.
void ResultTurn::learn_cell_id(std::string_view token) {
  if (const auto id = cell_id_in(token)) {
    record_->cell_id = *id;
  }
}

void ResultTurn::on_events(std::vector<Frame> events) {
  Watching* watch = watching();
  if (watch != nullptr) {
    learn_cell_id(std::exchange(watch->remains_token, {}));
  }
  CellOutput* output = watch != nullptr ? &watch->output : own_output();
  if (output == nullptr) {
    return;
  }
  // What an orphan prints is not shown to the callers of the cell that waits behind it.
  const Waiters nobody;
  output->add(std::move(events), context_, output == own_output() ? waiters_ : nobody);
  if (const auto count = output->execution_count(); count && record_->kernel) {
    record_->kernel->executions = *count;
  }
}

void ResultTurn::on_cell_ended(CellEnded end) {
  const auto* finished = std::get_if<Finished>(&end.outcome);
  const CellOutput* output = watching() != nullptr ? &watching()->output : own_output();
  if (finished != nullptr && finished->ran() == Ran::no && output != nullptr && record_->kernel &&
      output->execution_count() > 0U) {
    // A cell that could not be set up leaves its count to the next one.
    record_->kernel->executions = *output->execution_count() - 1;
  }
  if (finished != nullptr && !finished->death && record_->checkpoint && record_->kernel) {
    record_->checkpoint->cells_ended = record_->kernel->executions;
  }
  const auto* gone = std::get_if<Gone>(&end.outcome);
  if (gone != nullptr && end.ran == Ran::yes && watching() != nullptr) {
    learn_cell_id(watching()->remains_token);
  }
  if (gone == nullptr || gone->death.cause != Cause::unknown) {
    after_cell(end);
    return;
  }
  // A close removes the kernel's files, so only a link that was attached just then is told why.
  record_.ask_if_closing(store_deadline(), [this, end](bool closing) mutable {
    // A close that is over, and that the record missed, is no reason to turn a new cell away.
    const bool unsent = cell() != nullptr && (watching() != nullptr || end.ran == Ran::no);
    bool& closed = std::get<Gone>(end.outcome).death.closed;
    closed = closing || (closed && !unsent);
    after_cell(end);
  });
}

void ResultTurn::catch_up(const Superseded& kernel) {
  record_->cells = std::max(record_->cells, kernel.fence);
  record_->pending = kernel.running;
  record_->kernel->executions = std::max<std::uint64_t>(record_->kernel->executions, 1);
}

void ResultTurn::lose_kernel(const Death& death, Ran ran) {
  parts_.losses.record_death(death, ran, cell_id());
  parts_.kernels.drop();
}

void ResultTurn::add_context(Result& result) const {
  parts_.answers.add_orphan_output(result);
  describe_kernel(result.kernel);
}

void ResultTurn::conclude(const CellOutcome& outcome, CellSituation situation) {
  Result so_far = parts_.answers.blank(cell());
  std::string spill;
  if (CellOutput* output = own_output()) {
    spill = output->finish(so_far, context_, waiters_);
    situation.saw_events = output->started();
  }
  add_context(so_far);
  if (const auto& restore = record_->unreported.restore; restore && situation.ran != Ran::no) {
    // The cell had these variables, even if their kernel has died since.
    so_far.kernel.restored = restore->restored;
  }
  situation.awaited = !waiters_.empty();
  CellVerdict verdict =
      judge_cell(outcome, situation, *record_, context_.mask.secrets(), std::move(so_far));
  if (verdict.loss) {
    lose_kernel(verdict.loss->death, verdict.loss->ran);
  }
  if (verdict.cell_is_over) {
    record_->pending.reset();
  }
  if (verdict.abandon) {
    abandon_kernel(std::move(verdict.result), std::move(spill));
  } else {
    settle(std::move(verdict.result), verdict.reports_changes, std::move(spill));
  }
}

void ResultTurn::abandon_kernel(Result result, std::string spill) {
  parts_.losses.record_abandonment(result.ran, cell_id());
  parts_.kernels.drop();
  record_.save(store_deadline(), [this, result = std::move(result), spill = std::move(spill)](
                                     const LockedRecord::Failure& failure) mutable {
    if (failure) {
      // A loss that is not written down could be undone by the next host.
      context_.services.warn(context_.mask.clean(*failure));
      record_.roll_back();
      notes::append(result.kernel.note, notes::kept(false));
    }
    result.kernel.ended = !failure;
    settle(std::move(result), true, std::move(spill));
  });
}

void ResultTurn::fail(ErrorCode code, std::string_view message) {
  Result result = parts_.answers.blank(cell());
  add_context(result);
  set_error(result, code, message, context_.mask.secrets());
  settle(std::move(result), code == ErrorCode::no_cell || code == ErrorCode::restored_stale);
}

// A turn's final result passes through here, so the record is written before any caller is told.
void ResultTurn::settle(Result result, bool reports_changes, std::string spill) {
  if (!record_.locked()) {
    hand_over(std::move(result), {});
    return;
  }
  // A call that asked for a reset hears of that reset even if its cell did not run.
  const bool asked_for_reset = cell() != nullptr && cell()->request->reset;
  UnreportedChanges changes = reports_changes ? record_->unreported : UnreportedChanges{};
  changes.reset = record_->unreported.reset && (reports_changes || asked_for_reset);
  parts_.usage.mark_used();
  const auto shared = std::make_shared<Result>(std::move(result));
  if (!spill.empty()) {
    save_spill(shared, std::move(spill));
  }
  const auto answer = [this, shared, changes] { hand_over(std::move(*shared), changes); };
  // Reporting a change and clearing kernels away both need the lock after the answer. A result with
  // neither to do has no more use for it.
  if (record_->kernel && !record_->pending && record_->unreported.empty() &&
      record_->retired.empty()) {
    record_.try_save_last(store_deadline(), answer);
  } else {
    try_save(answer);
  }
}

void ResultTurn::save_spill(const std::shared_ptr<Result>& result, std::string text) {
  const auto path = std::make_shared<std::string>();
  parts_.jobs.run(
      [path, id = result->cell_id, text = std::move(text)](RecordStore& store) {
        *path = store.save_spill(id, text);
      },
      store_deadline(),
      [this, path, result](const StoreJobs::Failure& failure) {
        if (failure) {
          context_.services.warn(context_.mask.clean("the full output was not saved: " + *failure));
        } else {
          result->stdout_spill_path = *path;
        }
      });
}

void ResultTurn::hand_over(Result result, const UnreportedChanges& changes) {
  const bool keep = cell() != nullptr || result.ran == Ran::yes;
  const bool reachable = result.error_code != ErrorCode::unreachable;
  parts_.answers.hand_over(std::move(result), keep, changes, waiters_, store_deadline());
  if (record_.locked() && reachable) {
    parts_.upkeep.dispose_retired();
  }
  end();
}

} // namespace holdfast
