#pragma once

#include "actors/session/owner_lock_wait.hpp"
#include "actors/session/session_parts.hpp"
#include "actors/session/start_plan.hpp"

namespace holdfast {

/// One piece of work that holds the owner's lock. The session passes its messages on to these
/// methods, and this class takes and releases the lock. Each kind of turn keeps its own states.
///
/// No message arrives while a store job is under way, and a turn that has ended is destroyed only
/// after its jobs. So a job's callback finds the turn as it was left.
class Turn {
public:
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  virtual ~Turn() = default;

  virtual void begin() { seek_lock(); }
  [[nodiscard]] bool ended() const { return ended_; }

  /// Called after every message, so it must check the time itself.
  virtual void on_time();
  virtual void answer_impatient() {}
  [[nodiscard]] virtual std::optional<Time> next_wake();
  [[nodiscard]] virtual std::string_view waiting_for() const { return "the owner's lock"; }
  /// The cell that lines of the history name during this turn.
  [[nodiscard]] virtual const std::string& cell_id() const { return record_->cell_id; }

  // From callers, by way of the host.

  virtual void on_slot_granted() {}
  /// Returns false if the turn has no result that a `wait` could share.
  virtual bool add_waiter(Waiter /*waiter*/) { return false; }
  /// Forgets the caller. Returns true if the turn is that call's own, and so is being stopped.
  virtual bool on_cancel(CallId /*call*/) { return false; }
  virtual void on_interrupt(const InterruptCell& interrupt, Interrupt order);
  /// A cancel has taken these changes back, while this turn holds the lock.
  virtual void put_back(const UnreportedChanges& changes);
  /// A close has been queued behind this turn.
  virtual void on_close() {}
  virtual void on_leave() {}

  // From the current kernel actor.

  virtual void on_hello(const Hello& /*hello*/) {}
  virtual void on_remains(const Remains& /*remains*/) {}
  virtual void on_events(std::vector<Frame> /*events*/) {}
  virtual void on_tools_counted(std::uint64_t /*dispatched*/) {}
  virtual void on_start_ended(StartOutcome /*outcome*/) {}
  virtual void on_cell_ended(CellEnded /*end*/) {}
  virtual void on_disposal_ended(const DisposalOutcome& /*outcome*/) {}
  virtual void on_operation_extended(Time /*deadline*/) {}
  virtual void on_operation_ended(OperationEnded /*end*/) {}

protected:
  /// The state of a turn that may need a kernel, and has no slot for one yet.
  struct AwaitingSlot {
    Time since;
    Time deadline;
  };

  /// The state of a turn that does not have the lock yet.
  struct AwaitingLock {
    OwnerLockWait wait;
  };

  /// The state of a turn whose new kernel is loading the owner's checkpoint.
  struct Restoring {
    Time deadline;
  };

  explicit Turn(SessionParts& parts)
      : parts_(parts), context_(parts.context), record_(parts.record) {}

  /// The deadline of whichever state a turn is in, once it has the lock.
  template <class... States>
  static std::optional<Time> deadline_in(const std::variant<States...>& states) {
    return std::visit(
        []<class State>(const State& state) -> std::optional<Time> {
          if constexpr (std::is_same_v<State, AwaitingSlot> ||
                        std::is_same_v<State, AwaitingLock>) {
            return std::nullopt;
          } else {
            return state.deadline;
          }
        },
        states);
  }

  /// Each is null unless the turn is in that state.
  virtual AwaitingSlot* awaiting_slot() { return nullptr; }
  virtual AwaitingLock* awaiting_lock() = 0;
  /// When the work that the turn does with the lock must be over. Empty before that work.
  [[nodiscard]] virtual std::optional<Time> deadline() const { return std::nullopt; }
  /// The turn has the lock, and the record is loaded.
  virtual void on_locked() = 0;
  /// Ends the turn, and tells whoever asked for it why.
  virtual void fail(ErrorCode code, std::string_view message) = 0;

  /// Whether an attempt at the lock should also fetch the holder's record.
  [[nodiscard]] virtual bool asks_about_holder();
  /// Another host has the lock. `attempt` says more if the turn had `asked` about the holder.
  virtual void on_contended(const LockedRecord::Attempt& attempt, bool asked);
  [[nodiscard]] virtual bool replaces_damaged_record() const { return false; }
  virtual void on_store_failed(const std::string& reason);
  virtual void pause_for_lock();
  /// Ends the message about a failure that came before the turn's work.
  [[nodiscard]] virtual std::string_view nothing_done() const { return "The cell did not run"; }
  /// Empty unless the turn is a cell's.
  [[nodiscard]] virtual std::string own_cell_id() const { return {}; }

  /// These three need the state `AwaitingLock`.
  void seek_lock();
  void after_attempt(const LockedRecord::Attempt& attempt, bool asked);
  OwnerLockWait& lock_wait() { return awaiting_lock()->wait; }

  /// These three need a `deadline`. `on_start_ended` follows a start, unless the turn fails.
  void start_kernel(const StartPlan& plan);
  void adopt_kernel(const StartPlan& plan, Hello hello);
  [[nodiscard]] Time connect_by() const;
  /// Forgets the machine if this was the first request for one, and it was refused outright.
  void start_failed(const Unreached& unreached);
  /// Sets the deadline of `state`, which the turn is in. `on_operation_ended` follows, unless the
  /// turn fails.
  void restore(Restoring& state, Checkpoint mode);
  /// Saves the record first.
  void send_operation(RunOperation order);

  [[nodiscard]] Time store_deadline() const;
  /// For what must be written before anything is done. If it can't be, the turn fails.
  void save_first(std::function<void()> then);
  /// For what has already happened, and stays true whether or not it can be written.
  void try_save(std::function<void()> then = {});
  /// Releases the lock, and the slot and the kernel actor unless the next cell can use them.
  void end();
  void end_holding_lock() { ended_ = true; }

  SessionParts& parts_;
  SessionContext& context_;
  LockedRecord& record_;

private:
  void fail_without_slot();
  void send_start(const StartPlan& plan);
  void open_record(const LockedRecord::Attempt& attempt);

  bool ended_ = false;
  bool first_machine_ = false;
};

} // namespace holdfast
