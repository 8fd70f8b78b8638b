#include "actors/session/turns/turn.hpp"

#include "actors/session/notes.hpp"
#include "actors/session/operation_plan.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {
namespace {

/// The Docker engine that a child's session has begun on, which the child joins. Empty if none.
std::string engine_of_parent(RecordStore& store, const Target& child) {
  try {
    const Record parent = parse_record(
        store.read(record_key({resolve_owner(child.owner.session, {}), child.backend})));
    return parent.kernel || parent.cells != CellNumber{} ? parent.engine : std::string{};
  } catch (const RecordError&) {
    return {};
  }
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
    if (attempt.failure) {
      on_store_failed(*attempt.failure);
    } else if (record_.locked()) {
      open_record(attempt);
    } else {
      on_contended(attempt, asked);
    }
  });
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
  // The engine is fixed only once a cell has been sent, so that a wrong context can be put right.
  const bool chooses = record_->engine.empty() || record_->cells == CellNumber{};
  if (chooses) {
    record_->engine = context_.services.choose_engine(context_.target);
  }
  if (!chooses || record_->engine.empty() || !context_.target.owner.child) {
    send_start(plan);
    return;
  }
  const auto parents = std::make_shared<std::string>();
  const auto read_parent = [parents, target = context_.target](RecordStore& store) {
    *parents = engine_of_parent(store, target);
  };
  parts_.jobs.run(read_parent, store_deadline(),
                  [this, parents, plan](const StoreJobs::Failure& failure) {
                    if (failure) {
                      on_store_failed(*failure);
                      return;
                    }
                    record_->engine = parents->empty() ? record_->engine : *parents;
                    send_start(plan);
                  });
}

void Turn::send_start(const StartPlan& plan) {
  save_first([this, plan] {
    parts_.kernels.replace(plan.python, record_->engine);
    parts_.kernels.tell(StartKernel{plan.spawn_options(context_.services),
                                    record_.retired_addresses(), connect_by(), *deadline()});
  });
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
void Turn::restore(Restoring& state) {
  context_.history.note("restore_began", own_cell_id());
  state.deadline = context_.now() + operation_patience(context_.settings);
  parts_.usage.mark_busy_until(state.deadline + limits::usable_slack);
  record_->kernel->awaits_first_cell = true;
  send_operation(parts_.checkpoint.plan_restore(state.deadline));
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
