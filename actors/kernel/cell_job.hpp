#pragma once

#include "actors/kernel/job.hpp"

namespace holdfast {

/// Follows one cell's log to its end, taking each event once, and works out whether the cell ran.
/// `RunJob` does this for a cell that it sends, and `WatchJob` for one that was sent before.
class CellJob : public JobEndingWith<CellEnded> {
public:
  virtual void interrupt(InterruptCell order);
  /// Ends the job at once, and leaves the cell as it is.
  void abort();

  void on_remains(Remains remains) override;
  Reading on_frame(Frame frame) override;
  void flush() override;

protected:
  /// What the kernel's greetings have said about the cell.
  enum class State {
    /// No `hello` has come yet.
    connecting,
    not_started,
    running,
    /// The events that are still to come are history, so their tool calls are not served.
    ended,
  };

  CellJob(JobContext& context, Outage::Terms terms, CellNumber cell, std::string cell_id)
      : JobEndingWith(context, terms, std::move(cell_id)), next_event_{cell} {}

  /// False if there is proof that the kernel has not received the cell.
  [[nodiscard]] virtual bool may_have_arrived() const = 0;
  /// Whether this job has sent something that makes the kernel refuse the cell's number for good.
  [[nodiscard]] virtual bool asked_to_fence() const = 0;
  /// Receives each event that has the cell's number.
  virtual Reading on_event(Frame event);

  /// For a `hello` that leaves room for the cell. `ours` says that the kernel has started it.
  void accept(Hello hello, bool ours);
  /// For a `hello` that shows cells which the session's record does not know of.
  void end_superseded(const Hello& hello, Ran verdict);

  [[nodiscard]] Ran ran() const;
  /// `ran`, settled where possible by the latest cell that a dead kernel had started.
  [[nodiscard]] Ran ran_before(const Gone& gone) const;
  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] CellNumber cell() const { return next_event_.cell; }
  [[nodiscard]] LogPosition next_event() const { return next_event_; }

private:
  Reading on_refused();
  void give_up() override;

  State state_ = State::connecting;
  LogPosition next_event_;
};

} // namespace holdfast
