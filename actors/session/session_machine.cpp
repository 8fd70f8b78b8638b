#include "actors/session/session_machine.hpp"

#include "actors/session/notes.hpp"
#include "actors/session/restore_report.hpp"
#include "protocol/base/limits.hpp"

namespace holdfast {

SessionMachine::SessionMachine(Services& services, SessionPort& port, const Settings& settings,
                               SessionId id, Target target)
    : parts_{{services, port, settings, id, std::move(target)}} {}

// While the state directory is waited for, other messages wait too. So a step that writes the
// record and then acts is as good as atomic, and only this owner is held up.
void SessionMachine::handle(ToSession message) {
  if (const auto* cell = std::get_if<Execute>(&message)) {
    newest_cell_ = cell->call;
  }
  if (std::holds_alternative<StoreJobDone>(message) || std::holds_alternative<Tick>(message) ||
      !parts_.jobs.busy()) {
    dispatch(std::move(message));
  } else {
    held_.push_back(std::move(message));
  }
  while (!parts_.jobs.busy() && !held_.empty() && !stopped_) {
    ToSession next = std::move(held_.front());
    held_.pop_front();
    dispatch(std::move(next));
  }
}

void SessionMachine::dispatch(ToSession message) {
  std::visit([this](auto& content) { on(std::move(content)); }, message);
  if (parts_.losses.take_told_stale()) {
    refuse_waiting_cells();
  }
  if (!parts_.jobs.busy() && !stopped_) {
    advance();
  }
}

// These cells were sent before their caller could know what the restored variables lack.
void SessionMachine::refuse_waiting_cells() {
  std::list<QueuedCall> cells = parts_.queue.take_dependent_cells();
  bool afresh = parts_.queue.starts_afresh();
  for (auto message = held_.begin(); message != held_.end() && !afresh;) {
    auto* cell = std::get_if<Execute>(&*message);
    const auto* operation = std::get_if<Operate>(&*message);
    afresh = std::holds_alternative<EndHistory>(*message) ||
             (cell != nullptr && cell->request->reset) ||
             (operation != nullptr && operation->request->use == VariableUse::replaces);
    if (cell == nullptr || afresh) {
      ++message;
      continue;
    }
    ++orders_;
    const Waiter caller = new_waiter(cell->call, std::nullopt);
    cells.emplace_back(QueuedCall{CellCall{std::move(*cell)}}).waiters.add(caller);
    message = held_.erase(message);
  }
  for (const QueuedCall& call : cells) {
    parts_.answers.turn_away(call, ErrorCode::restored_stale, stale_cell_error);
  }
  if (const auto& checkpoint = parts_.record->checkpoint; afresh && checkpoint) {
    spared_ = SparedCells{newest_cell_, checkpoint->terms.place.id};
  }
}

// The call that was to replace the stale variables may have failed, or been called off.
bool SessionMachine::was_spared_in_vain(const QueuedCall& call) const {
  const Execute* cell = call.cell();
  const auto& checkpoint = parts_.record->checkpoint;
  return spared_ && cell != nullptr && !cell->request->reset && cell->call <= spared_->newest &&
         checkpoint && checkpoint->terms.place.id == spared_->checkpoint;
}

// Does whatever has become due. Each step may start a store job, and the rest then waits for that.
void SessionMachine::advance() {
  const Time now = context_.now();
  if (turn_ != nullptr && !turn_->ended()) {
    turn_->on_time();
  }
  if (turn_ != nullptr && turn_->ended() && !parts_.jobs.busy()) {
    turn_ = nullptr;
    turns_.emplace<std::monostate>();
  }
  while (turn_ == nullptr && !parts_.queue.empty()) {
    if (QueuedCall call = parts_.queue.pop(); was_spared_in_vain(call)) {
      parts_.answers.turn_away(call, ErrorCode::restored_stale, stale_cell_error);
    } else {
      begin_turn(std::move(call));
    }
  }
  if (parts_.jobs.busy()) {
    return;
  }
  if (turn_ != nullptr) {
    turn_->answer_impatient();
    for (const auto& [cell, waiters] : parts_.queue.take_impatient(now)) {
      parts_.answers.say_running(parts_.answers.blank(cell), false, waiters,
                                 context_.after_connect_timeout());
    }
  } else if (parts_.leaving) {
    stop_when_alone();
  } else {
    report_idle();
  }
}

void SessionMachine::begin_turn(QueuedCall call) {
  turn_ = std::visit(
      [&]<class Call>(Call& work) -> Turn* {
        using Kind = typename Call::Turn;
        if constexpr (Call::has_result) {
          return &turns_.emplace<Kind>(parts_, std::move(work), std::move(call.waiters));
        } else {
          return &turns_.emplace<Kind>(parts_, std::move(work));
        }
      },
      call.work);
  turn_->begin();
}

void SessionMachine::report_idle() {
  const std::pair state{orders_, !parts_.kernels.others_running()};
  if (std::exchange(reported_, state) != state) {
    context_.port.tell_host(SessionIdle{context_.id, state.first, state.second});
  }
}

void SessionMachine::stop_when_alone() {
  parts_.kernels.drop();
  parts_.upkeep.leave();
  parts_.interrupts.leave();
  if (parts_.kernels.others_running()) {
    return;
  }
  parts_.record.unlock();
  // The unlock may remove a file, so the process must not exit before it has run.
  parts_.jobs.after_earlier_jobs(context_.now() + limits::farewell, [this] {
    stopped_ = true;
    context_.port.tell_host(SessionStopped{context_.id});
  });
}

std::optional<Time> SessionMachine::next_wake() const {
  if (parts_.jobs.busy() || turn_ == nullptr) {
    return parts_.jobs.next_wake();
  }
  return earliest(turn_->next_wake(), parts_.queue.first_patience_end());
}

std::string SessionMachine::waiting_for() const {
  const std::string who = "session " + context_.history.owner() + ": ";
  if (parts_.jobs.busy()) {
    return who + "the state directory";
  }
  if (turn_ == nullptr) {
    return who + (parts_.leaving ? "its kernel actors to stop" : "a call");
  }
  return who + std::string(turn_->waiting_for()) + ", with " + std::to_string(parts_.queue.size()) +
         " queued";
}

Waiter SessionMachine::new_waiter(CallId call, std::optional<Duration> patience) const {
  return {call, patience ? std::optional(context_.now() + *patience) : std::nullopt};
}

void SessionMachine::on(Execute order) {
  ++orders_;
  const Waiter caller = new_waiter(order.call, order.request->wait);
  const auto refusal = parts_.queue.refusal(*order.request);
  QueuedCall call{CellCall{std::move(order)}};
  call.waiters.add(caller);
  if (refusal) {
    parts_.answers.turn_away(call, ErrorCode::busy, *refusal);
  } else {
    parts_.queue.push(std::move(call));
  }
}

void SessionMachine::on(Operate order) {
  ++orders_;
  if (parts_.queue.full()) {
    parts_.answers.end_operation(
        order.call, OperationFailure{"busy", "Too many calls already wait for this kernel"});
  } else if (order.request->use == VariableUse::replaces) {
    parts_.queue.push({LoadCall{{std::move(order)}}});
  } else {
    parts_.queue.push({OperationCall{std::move(order)}});
  }
}

void SessionMachine::on(const Wait& order) {
  ++orders_;
  const Waiter waiter = new_waiter(order.call, order.patience);
  if (!parts_.queue.has_only_operations() || turn_ == nullptr || !turn_->add_waiter(waiter)) {
    parts_.queue.add_waiter(waiter);
  }
}

void SessionMachine::on(const Cancel& order) {
  ++orders_;
  if (turn_ != nullptr && turn_->on_cancel(order.call)) {
    return;
  }
  if (const auto queued = parts_.queue.cancel(order.call)) {
    parts_.answers.call_off(*queued, notes::cancelled);
  } else if (auto changes = parts_.losses.take_back(order.call)) {
    if (turn_ != nullptr && parts_.record.locked()) {
      turn_->put_back(*changes);
    } else {
      parts_.queue.push_put_back(std::move(*changes));
    }
  }
}

void SessionMachine::on(Interrupt order) {
  ++orders_;
  context_.history.note("interrupt_received", turn_ != nullptr ? turn_->cell_id() : std::string{},
                        {{"force", order.force}});
  const InterruptCell interrupt = new_interrupt(context_, order.force);
  if (turn_ != nullptr) {
    turn_->on_interrupt(interrupt, std::move(order));
  } else {
    parts_.interrupts.send(interrupt, context_.after_connect_timeout(), std::move(order.done));
  }
}

void SessionMachine::on(EndHistory order) {
  ++orders_;
  parts_.losses.forget();
  for (const QueuedCall& displaced : parts_.queue.push_close(order.close, order.whole_session)) {
    parts_.answers.call_off(displaced, notes::session_closed);
  }
  if (turn_ != nullptr) {
    turn_->on_close();
  }
}

void SessionMachine::on(Evict /*order*/) {
  ++orders_;
  parts_.upkeep.evict();
}

void SessionMachine::on(Leave /*order*/) {
  parts_.leaving = true;
  parts_.queue.drop_all_but_upkeep();
  // A turn that a close has cut short is about to end by itself.
  if (turn_ != nullptr && !parts_.queue.close_is_last()) {
    turn_->on_leave();
  }
}

void SessionMachine::on(SlotGranted grant) {
  if (parts_.slot.accept(grant)) {
    turn_->on_slot_granted();
  }
}

Turn* SessionMachine::turn_served_by(KernelId actor) const {
  return parts_.kernels.is_current(actor) ? turn_ : nullptr;
}

void SessionMachine::on(const KernelAnswered& message) {
  if (Turn* turn = turn_served_by(message.kernel)) {
    context_.mask.learn(message.hello.secrets);
    // A record of format 1 names no engine, and only its kernel's answer shows which it is.
    if (parts_.record->engine.empty()) {
      parts_.record->engine = context_.services.choose_engine(context_.target);
    }
    parts_.losses.found_alive();
    turn->on_hello(message.hello);
  }
}

void SessionMachine::on(const RemainsFound& message) {
  if (Turn* turn = turn_served_by(message.kernel)) {
    context_.mask.learn(message.remains.secrets);
    turn->on_remains(message.remains);
  }
}

void SessionMachine::on(CellEvents message) {
  if (Turn* turn = turn_served_by(message.kernel)) {
    turn->on_events(std::move(message.events));
  }
}

void SessionMachine::on(ToolsCounted message) {
  if (Turn* turn = turn_served_by(message.kernel)) {
    turn->on_tools_counted(message.dispatched);
  }
}

void SessionMachine::on(StartEnded message) {
  if (Turn* turn = turn_served_by(message.kernel)) {
    turn->on_start_ended(std::move(message.outcome));
  }
}

void SessionMachine::on(CellEnded message) {
  if (Turn* turn = turn_served_by(message.kernel)) {
    turn->on_cell_ended(std::move(message));
  }
}

void SessionMachine::on(OperationExtended message) {
  if (Turn* turn = turn_served_by(message.kernel)) {
    turn->on_operation_extended(message.deadline);
  }
}

void SessionMachine::on(OperationEnded message) {
  if (Turn* turn = turn_served_by(message.kernel)) {
    turn->on_operation_ended(std::move(message));
  }
}

void SessionMachine::on(const DisposalEnded& message) {
  if (Turn* turn = turn_served_by(message.kernel)) {
    turn->on_disposal_ended(message.outcome);
  } else {
    parts_.upkeep.on_disposal_ended(message, turn_ == nullptr);
  }
}

// During a turn this can be ignored: the cause stays on the far side, where the next job finds it.
void SessionMachine::on(const KernelDied& message) {
  if (turn_ == nullptr && parts_.kernels.is_current(message.kernel)) {
    parts_.upkeep.on_idle_death(message.death);
  }
}

} // namespace holdfast
