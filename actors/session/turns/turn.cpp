#include "actors/session/turns/turn.hpp"

#include "actors/session/notes.hpp"
#include "actors/session/operation_plan.hpp"
#include "protocol/backends/tool_script.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {
namespace {

/// The engine that a child's session has begun on, which the child joins. Empty if none.
std::string engine_of_parent(RecordStore& store, const Target& child) {
  try {
    const Record parent = parse_record(
        store.read(record_key({resolve_owner(child.owner.session, {}), child.backend})));
    const bool begun = parent.kernel || parent.cells != CellNumber{} || parent.has_machine;
    return begun ? parent.engine : std::string{};
  } catch (const RecordError&) {
    return {};
  }
}

std::string engine_for(RecordStore& store, const Target& target, const std::string& context) {
  if (std::string parents = target.owner.child ? engine_of_parent(store, target) : "";
      !parents.empty()) {
    return parents;
  }
  return traits_of(target.backend).makes_machines
             ? machine_engine(target, store.identity(), context)
             : context;
}

} // namespace

void Turn::on_time() {
  if (const auto due = Turn::next_wake(); !due || context_.now() < *due) {
    return;
  }
  if (awaiting_slot() != nullptr) {
    fail_without_slot();
  } else {
    seek_lock();
  }
}

std::optional<Time> Turn::next_wake() {
  if (const AwaitingSlot* slot = awaiting_slot()) {
    return slot->deadline;
  }
  const AwaitingLock* state = awaiting_lock();
  return state != nullptr ? state->wait.retry_at() : std::nullopt;
}

void Turn::on_interrupt(const InterruptCell& interrupt, Interrupt order) {
  parts_.interrupts.send(interrupt, store_deadline(), std::move(order.done));
}

void Turn::put_back(const UnreportedChanges& changes) {
  parts_.losses.put_back(changes);
  try_save();
}

// The holder's record matters only when the wait would end, since it may ask for more time.
bool Turn::asks_about_holder() {
  return lock_wait().overdue(context_.now());
}

void Turn::seek_lock() {
  const bool asked = asks_about_holder();
  record_.try_lock(asked, store_deadline(), [this, asked](const LockedRecord::Attempt& attempt) {
    after_attempt(attempt, asked);
  });
}

void Turn::after_attempt(const LockedRecord::Attempt& attempt, bool asked) {
  if (attempt.failure) {
    on_store_failed(*attempt.failure);
  } else if (record_.locked()) {
    open_record(attempt);
  } else {
    on_contended(attempt, asked);
  }
}

void Turn::on_contended(const LockedRecord::Attempt& attempt, bool asked) {
  const Time now = context_.now();
  OwnerLockWait& wait = lock_wait();
  if (attempt.theirs && !parts_.leaving) {
    wait.allow_for(*attempt.theirs, now, context_.services.wall_time());
  }
  // A close that found the disk full could not write its deadline down, so it is waited for too.
  const bool closing = attempt.closing && wait.close_may_last(now, context_.settings);
  if (asked && wait.overdue(now) && !closing) {
    fail(ErrorCode::busy, "Another Holdfast process holds this session past its own deadline. " +
                              std::string(nothing_done()));
    return;
  }
  if (!wait.retry_at()) {
    context_.history.note("lock_contended", cell_id());
  }
  pause_for_lock();
}

void Turn::pause_for_lock() {
  lock_wait().pause(context_.now());
}

void Turn::open_record(const LockedRecord::Attempt& attempt) {
  if (attempt.changed || attempt.damage) {
    // Whoever changed the record may have taken over the link, or replaced the kernel.
    parts_.kernels.drop();
  }
  if (const auto& damage = attempt.damage) {
    context_.history.note("record_damaged", own_cell_id());
    if (!damage->may_replace() || !replaces_damaged_record()) {
      record_.unlock();
      fail(ErrorCode::start_failed,
           notes::damaged_record(record_.location(), *damage, nothing_done()));
      return;
    }
    record_.start_afresh();
    record_->unreported.reset = true;
  }
  parts_.losses.begin_turn();
  on_locked();
}

void Turn::on_store_failed(const std::string& reason) {
  if (record_.locked()) {
    record_.roll_back();
  }
  record_.unlock();
  parts_.kernels.drop();
  fail(ErrorCode::start_failed, reason + ". " + std::string(nothing_done()));
}

void Turn::fail_without_slot() {
  fail(ErrorCode::busy, "All " + std::to_string(context_.settings.max_kernels) +
                            " kernels that max_kernels allows are busy. " +
                            std::string(nothing_done()));
}

void Turn::start_kernel(const StartPlan& plan) {
  // The engine is fixed only once a cell has been sent or a machine made, so that a wrong context
  // can be put right.
  const bool chooses =
      record_->engine.empty() || (record_->cells == CellNumber{} && !record_->has_machine);
  if (chooses) {
    record_->engine = context_.services.choose_engine(context_.target);
  }
  const bool may_join_parent = context_.target.owner.child && !record_->engine.empty();
  if (!chooses || !(may_join_parent || traits_of(context_.target.backend).makes_machines)) {
    send_start(plan);
    return;
  }
  const auto engine = std::make_shared<std::string>(record_->engine);
  const auto settle = [engine, target = context_.target](RecordStore& store) {
    *engine = engine_for(store, target, *engine);
  };
  parts_.jobs.run(settle, store_deadline(),
                  [this, engine, plan](const StoreJobs::Failure& failure) {
                    if (failure) {
                      on_store_failed(*failure);
                      return;
                    }
                    record_->engine = *engine;
                    send_start(plan);
                  });
}

void Turn::send_start(const StartPlan& plan) {
  first_machine_ = traits_of(context_.target.backend).makes_machines && !record_->has_machine;
  if (first_machine_) {
    // A machine that a power cut made the host forget would not be removed by a close.
    record_->has_machine = true;
    record_.sync_next_save();
  }
  save_first([this, plan] {
    parts_.kernels.replace(plan.python, record_->engine);
    parts_.kernels.tell(StartKernel{plan.spawn_options(context_.services),
                                    record_.retired_addresses(), connect_by(), *deadline()});
  });
}

void Turn::start_failed(const Unreached& unreached) {
  const TransportFailure& failure = unreached.failure;
  const bool refused = failure.code == ErrorCode::unreachable && failure.never_connected &&
                       failure.outlook == TransportFailure::Outlook::permanent;
  if (first_machine_ && unreached.only_attempt && refused) {
    record_->has_machine = false;
  }
}

void Turn::adopt_kernel(const StartPlan& plan, Hello hello) {
  context_.mask.learn(hello.secrets);
  record_->retired.clear();
  if (record_->history.empty()) {
    record_->history = hello.address.incarnation.text;
  }
  record_->kernel = plan.new_kernel(std::move(hello));
}

// A restore has an operation's time, since a cell's timeout says nothing about the size of the
// state.
void Turn::restore(Restoring& state, Checkpoint mode) {
  context_.history.note("restore_began", own_cell_id());
  state.deadline = context_.now() + operation_patience(context_.settings);
  parts_.usage.mark_busy_until(state.deadline + limits::usable_slack);
  record_->kernel->awaits_first_cell = true;
  send_operation(parts_.checkpoint.plan_restore(state.deadline, mode));
}

void Turn::send_operation(RunOperation order) {
  save_first([this, order = std::move(order)]() mutable {
    order.connect_by = connect_by();
    parts_.kernels.tell(std::move(order));
  });
}

Time Turn::connect_by() const {
  return std::min(context_.after_connect_timeout(), *deadline());
}

// A slow state directory must not hold a call much past its deadline.
Time Turn::store_deadline() const {
  const Time usual = context_.after_connect_timeout();
  const std::optional<Time> own = ended_ ? std::nullopt : deadline();
  if (!own) {
    return usual;
  }
  return std::max<Time>(context_.now() + limits::shortest_store_wait,
                        std::min<Time>(usual, *own + limits::deadline_margin / 2));
}

void Turn::save_first(std::function<void()> then) {
  record_.save(store_deadline(),
               [this, then = std::move(then)](const LockedRecord::Failure& failure) {
                 if (failure) {
                   on_store_failed(*failure);
                 } else {
                   then();
                 }
               });
}

void Turn::try_save(std::function<void()> then) {
  record_.try_save(store_deadline(), std::move(then));
}

void Turn::end() {
  if (!record_->kernel || !parts_.slot.held()) {
    parts_.slot.give_back();
    parts_.kernels.drop();
  }
  record_.unlock();
  ended_ = true;
}

} // namespace holdfast
