#include "faults/checks/restore_times.hpp"

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

// This is the figure in the docs. It is not taken from `limits`, so that a change there is noticed.
constexpr Duration slack = 5s;

/// The times at which other calls or faults could rightly keep an owner's cells waiting.
class AllowedDelays {
public:
  explicit AllowedDelays(const Evidence& evidence) : evidence_(evidence) {
    std::map<std::string_view, std::vector<std::pair<Duration, Duration>>> by_session;
    const History& history = evidence.history();
    for (const auto& [step, call] : history.calls) {
      auto& stretches = by_session[call.target.owner.session];
      if (history.steps[step].kind != Step::Kind::cell) {
        // A `wait` for an orphan may keep the turn after its caller has been answered `running`.
        const Duration end = call.open() ? call.made.time : end_of(call);
        const Instant began = call.turns.empty() ? call.made : call.turns.front();
        stretches.emplace_back(began.time, end + history.settings.connect_timeout);
      } else if (call.excused) {
        stretches.emplace_back(call.made.time, call.excused->time);
      }
    }
    for (auto& [session, stretches] : by_session) {
      calls_[session] = spans_of(std::move(stretches));
    }
  }

  void look_at(const OwnerHistory& owner) {
    std::vector<std::pair<Duration, Duration>> running;
    std::vector<std::pair<Duration, Duration>> really_running;
    settled_.clear();
    for (const CellHistory& cell : owner.cells) {
      if (cell.call->settled) {
        settled_.push_back(*cell.call->settled);
      }
      if (const Truth::Run* run = cell.run()) {
        running.emplace_back(run->started, run->started + evidence_.timeout(cell) + slack);
        really_running.emplace_back(run->started, run->ended.value_or(never));
      }
    }
    std::ranges::sort(settled_);
    runs_ = spans_of(std::move(running));
    really_running_ = spans_of(std::move(really_running));
  }

  /// If a cell of the owner ran at some time from `from` to `to`: how long it might have gone on.
  [[nodiscard]] Duration occupied_until(Duration from, Duration to) const {
    return really_running_.overlaps(from, to) ? runs_.latest_by(to) : Duration{};
  }

  /// When everything ahead of `call` should have finished, and no later than `until`.
  [[nodiscard]] Duration released_at(const Call& call, Instant until) const {
    using enum Fault::Kind;
    // Leave out the cell's own run, which on a real target may seem to start before its turn.
    const Duration before_own_run = until.time - evidence_.truth().tolerance - Duration{1};
    Duration latest = std::max({call.made.time, runs_.latest_by(before_own_run),
                                calls_.at(call.target.owner.session).latest_by(until.time)});
    if (const auto next = std::ranges::lower_bound(settled_, until); next != settled_.begin()) {
      latest = std::max(latest, std::prev(next)->time);
    }
    for (const Fault::Kind kind :
         {host_crash, host_exit, power_cut, host_suspend, state_dir_slow, actor_throws}) {
      if (const Spans& times = evidence_.faults().times_of(kind); times.overlaps({}, until.time)) {
        latest = std::max(latest, times.latest_by(until.time) + slack);
      }
    }
    return std::min(latest, until.time);
  }

private:
  const Evidence& evidence_;
  std::map<std::string_view, Spans> calls_;
  /// Each run up to its deadline, and up to its real end.
  Spans runs_;
  Spans really_running_;
  std::vector<Instant> settled_;
};

void check_cell_times(Evidence& evidence, const AllowedDelays& delays, const RestoreTimes& restores,
                      const CellHistory& cell) {
  const Call& call = *cell.call;
  const Duration connect = evidence.settings().connect_timeout;
  const Duration tolerance = evidence.truth().tolerance;
  if (!call.settled) {
    return;
  }
  const auto running_time = [&](Duration from, Duration to) {
    return to - from - evidence.faults().suspended(call.host, from, to);
  };
  const Duration end = call.answers.empty() || call.result->status == Status::running
                           ? call.settled->time
                           : call.answers[0].time;
  const Instant turn = call.turns.empty() ? Instant{call.settled->order, end} : call.turns.back();
  const Duration bound = connect + evidence.timeout(cell) + slack;
  // A cell that waits behind an orphan which does not end in time never gets its turn.
  const bool never_had_turn = call.result && call.result->ran == Ran::no &&
                              end <= delays.released_at(call, *call.settled) + connect + slack;
  // Once its session has failed, a cell that was cancelled or answered `running` is settled only
  // when a later `wait` asks for it, and that may come at any time.
  const bool settled_on_demand =
      (call.result ? call.result->status == Status::running : call.excused.has_value()) &&
      evidence.faults().failed_actor(call.target.owner, turn.time, end);
  // The time of a restore does not count against the cell, and has a bound of its own.
  const auto restored = restores.of(call);
  const bool ended_restoring = !restored.empty() && restored.back() > turn;
  if (!settled_on_demand) {
    restores.check(evidence, call, end);
  }
  if (const Duration took = running_time(turn.time, ended_restoring ? restored.back().time : end);
      took > bound + tolerance && !never_had_turn && !settled_on_demand) {
    evidence.report(call.step, "it took " + describe(took) + " from its turn, past the bound of " +
                                   describe(bound));
  }
  // A cell may wait `connect_timeout` for a slot, and as long again to check on an orphan.
  const Instant first =
      restored.empty() ? turn : *std::prev(std::ranges::lower_bound(call.turns, restored.front()));
  if (const Duration late = running_time(delays.released_at(call, first), first.time);
      late > 2 * connect + slack + tolerance) {
    evidence.report(call.step, "its turn came " + describe(late) + " after those ahead were done");
  }
}

/// An operation may last while its data moves, so its bound counts from the last time that it did.
void check_operation_times(Evidence& evidence, const AllowedDelays& delays,
                           const OperationHistory& operation) {
  const Call& call = *operation.call;
  if (call.turns.empty() || call.answers.empty()) {
    return;
  }
  const FaultTimes& faults = evidence.faults();
  const Instant turn = call.turns.front();
  const Duration end = call.answers[0].time;
  const Duration connect = evidence.settings().connect_timeout;
  const Truth::Work* work = operation.work();
  const Duration moved = std::min(
      end, std::max({turn.time, call.turns.back().time,
                     load_last_moved(evidence.owners().at(call.target), end),
                     operation.host_end != nullptr ? operation.host_end->moved : Duration{},
                     delays.occupied_until(turn.time, end),
                     work != nullptr ? work->moved : Duration{}}));
  const Duration bound = operation_bound(evidence, call, moved, end);
  if (const Duration took = end - moved - faults.suspended(call.host, moved, end); took > bound) {
    evidence.report(call.step, "it took " + describe(took) +
                                   " after its data last moved, past the bound of " +
                                   describe(bound));
  }
  const Duration released = delays.released_at(call, {turn.order, turn.time - Duration{1}});
  if (const Duration late = turn.time - released - faults.suspended(call.host, released, turn.time);
      late > 2 * connect + slack) {
    evidence.report(call.step, "its turn came " + describe(late) + " after those ahead were done");
  }
}

void check_answers(Evidence& evidence, const Call& call) {
  if (call.open() || call.answers.size() > 1) {
    evidence.report(call.step, "it got " + std::to_string(call.answers.size()) + " answers");
  }
  if (call.result && call.result->status == Status::running &&
      !evidence.history().steps[call.step].request.wait) {
    evidence.report(call.step, "it got `running` without having asked to `wait`");
  }
  const bool internal = call.operated
                            ? call.operated->failure && call.operated->failure->code == "internal"
                            : call.result && call.result->error_code == ErrorCode::internal;
  // Until its turn at the child, a fork can fail with its parent.
  const bool at_parent =
      evidence.history().steps[call.step].kind == Step::Kind::fork && internal &&
      (call.turns.empty() || call.turns[0] > call.answers[0]) &&
      evidence.faults().failed_actor({call.target.owner.session}, {}, call.answers[0].time);
  if (internal && !at_parent &&
      !evidence.faults().failed_actor(call.target.owner, {}, call.answers[0].time)) {
    evidence.report(call.step, "it got `internal`, though none of its owner's actors had failed");
  }
}

} // namespace

void check_no_hang(Evidence& evidence) {
  const History& history = evidence.history();
  for (const std::string& what : history.breakdowns) {
    evidence.report(std::nullopt, "a breakdown: " + what);
  }
  if (!history.stuck.empty()) {
    std::string who = "the run is stuck. These wait:";
    for (const std::string& line : history.stuck) {
      who += "\n    " + line;
    }
    evidence.report(std::nullopt, who);
  }
  for (const auto& [step, call] : history.calls) {
    check_answers(evidence, call);
  }
  AllowedDelays delays(evidence);
  const RestoreTimes restores(evidence);
  for (const auto& [target, owner] : evidence.owners()) {
    delays.look_at(owner);
    for (const CellHistory& cell : owner.cells) {
      check_cell_times(evidence, delays, restores, cell);
    }
    for (const OperationHistory& operation : owner.operations) {
      check_operation_times(evidence, delays, operation);
    }
  }
}

} // namespace holdfast::faults
