#pragma once

#include "faults/play/history.hpp"

#include <list>

namespace holdfast::faults {

/// Fills in each call's id and turns from its host's events.
class CallTracker {
public:
  explicit CallTracker(History& history) : history_(history) {}

  /// A cell or an operation is about to be sent.
  void expect(const Call& call) { unnamed_[call.host].push_back(call.step); }
  /// Returns the fork that this event shows to have gone on to its child, or null.
  const Call* follow(HostLife host, const Event& event, Instant when);

private:
  Call& next_unnamed(HostLife host);
  void follow_cell(HostLife host, const Event& event, Instant when);

  History& history_;
  /// Cells and operations that their host has yet to give an id. It does so in the order of the
  /// calls.
  std::map<HostLife, std::list<StepIndex>> unnamed_;
  std::map<std::string, Call*> by_cell_id_;
  std::map<std::pair<HostLife, std::int64_t>, Call*> by_operation_id_;
};

/// Keeps an operation's first answer. `value` is as `RunListener::on_operated` gets it.
void note_answer(Call& call, const OperationResult& result, std::string_view value);

} // namespace holdfast::faults
