#pragma once

#include "actors/kernel/answer_reader.hpp"
#include "actors/kernel/polling_link.hpp"

namespace holdfast {

/// A second way to a throwaway process on the `files` wire, whose main command can't be written to.
/// It takes the outbox there and brings tool calls back. Output is left to the main command, whose
/// log may be cut and numbered differently.
class SideLink {
public:
  SideLink(KernelPort& port, Outbox& outbox, const KernelPlan& plan, KernelAddress process,
           CellNumber cell)
      : link_(port, outbox, plan),
        opening_(attach_opening(std::move(process), plan)), next_event_{cell} {}

  /// Polls while `wanted` and the cell has not finished, and is closed otherwise.
  void work(Time now, bool wanted, bool reply_due);
  /// Returns a `Hello`, the `Frame` of the cell's start or of a tool call, or `NoAnswer`. No event
  /// is taken before the session has been told what to mask.
  Answer read(Frame frame, Time now, bool secrets_known);

  Link& link() { return link_; }
  [[nodiscard]] std::optional<Time> next_wake() const { return link_.next_wake(); }
  [[nodiscard]] bool listening() const { return state_ == State::listening; }
  /// The index of the log's first event that has not been passed on from here.
  [[nodiscard]] std::uint64_t calls_carried_until() const { return calls_carried_until_; }

private:
  enum class State { listening, cell_finished };

  Answer take_event(Frame event);

  PollingLink link_;
  Opening opening_;
  AnswerReader answers_;
  State state_ = State::listening;
  LogPosition next_event_;
  std::uint64_t calls_carried_until_ = 0;
};

} // namespace holdfast
