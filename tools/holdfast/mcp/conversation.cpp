#include "tools/holdfast/mcp/conversation.hpp"

#include "actors/session/notes.hpp"
#include "actors/session/restore_report.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/record.hpp"
#include "tools/holdfast/runtime/command_tools.hpp"
#include "tools/holdfast/runtime/running_cells.hpp"

#include <algorithm>
#include <utility>

namespace holdfast::cli {
namespace {

Result turned_away(const Result& running) {
  return {.error = "This code did not run, because the session's previous cell is still running. "
                   "Call wait_for_cell until that ends, or interrupt_cell to stop it (with force "
                   "if it won't stop), and then "
                   "send this code again. To run it now, name another session, which has its own "
                   "variables",
          .error_code = ErrorCode::busy,
          .kernel = {.remote = running.kernel.remote,
                     .execution_count = running.kernel.execution_count}};
}

/// The words before the result of `interrupt_cell`.
std::string interrupt_preface(const Result& result, std::optional<bool> found, bool force) {
  if (result.status != Status::running) {
    return found != false || result.error_code == ErrorCode::unreachable
               ? ""
               : "[No cell was running, so nothing was interrupted. The rest is about the latest "
                 "cell.]";
  }
  if (force || found != true) {
    return "[The kernel has not answered the interrupt yet. Call wait_for_cell to keep waiting.]";
  }
  return "[The cell was asked to stop and is still running: it may be cleaning up, or be inside "
         "native code. Its state is kept, and wait_for_cell waits for it. To end it now, call "
         "interrupt_cell with force set to "
         "true, which kills the kernel and loses all variables that no checkpoint holds.]";
}

} // namespace

Conversation::Conversation(Runtime& runtime, Target target, Duration patience, bool only_new)
    : runtime_(runtime), target_(std::move(target)), patience_(patience), only_new_(only_new),
      copy_alarm_(runtime.world().make_alarm([this] { serve_next_cell(); })) {
  // An earlier server may have left a cell running. If the state directory is too slow to say so,
  // the engine still waits for that cell, and only its result is not shown.
  RealWorld& world = runtime.world();
  const auto running = std::make_shared<bool>();
  world.state_jobs().run(
      record_key(target_),
      [running, &records = world.records(), target = target_, now = world.wall_time()] {
        *running = has_running_cell(records, target, now);
      },
      limits::shortest_stall,
      [this, running](const StateJobs::Failure& failure) {
        unfinished_ = !failure && *running;
        const auto steps = std::exchange(held_steps_, std::nullopt);
        for (const auto& step : *steps) {
          step();
        }
      });
}

void Conversation::when_ready(std::function<void()> step) {
  if (held_steps_) {
    held_steps_->push_back(std::move(step));
  } else {
    step();
  }
}

void Conversation::execute(Call call, CellRequest request, std::shared_ptr<SessionCopy> copy) {
  forget_key(call.key);
  when_ready([this, call = std::move(call), request = std::move(request),
              copy = std::move(copy)]() mutable {
    queue_cell(std::move(call), std::move(request), std::move(copy));
  });
}

void Conversation::queue_cell(Call call, CellRequest request, std::shared_ptr<SessionCopy> copy) {
  if (request.reset && stopping_ && !cells_.empty()) {
    // The calls ahead are held up by a cell that has had its chance to stop.
    stop_cell(true);
  }
  cells_.push_back(
      {std::move(call), runtime_.world().now() + patience_, std::move(request), std::move(copy)});
  serve_next_cell();
}

void Conversation::after_earlier_cells(std::function<void()> step) {
  when_ready([this, step = std::move(step)]() mutable {
    if (cells_.empty()) {
      when_no_cell_runs(std::move(step));
    } else {
      cells_.back().followers.push_back(std::move(step));
    }
  });
}

// In the engine, an operation that waits for an orphan would take the interrupt meant for that.
void Conversation::when_no_cell_runs(std::function<void()> step) {
  if (!unfinished_ && !stopping_ && after_long_cell_.empty()) {
    step();
    return;
  }
  after_long_cell_.push_back(std::move(step));
  if (after_long_cell_.size() > 1) {
    return;
  }
  const auto call = std::make_shared<CallId>();
  auto on_result = [this, call](const Result& /*result*/) {
    // Nobody is shown this result, so a loss in it goes back to the engine.
    runtime_.engine().cancel(*call);
    for (const auto& held : std::exchange(after_long_cell_, {})) {
      held();
    }
  };
  *call = runtime_.engine().wait(target_, std::nullopt, {.on_result = std::move(on_result)});
}

void Conversation::remove(Calls& calls, Calls::iterator call) {
  for (auto& step : call->followers) {
    if (call == calls.begin()) {
      when_no_cell_runs(std::move(step));
    } else {
      std::prev(call)->followers.push_back(std::move(step));
    }
  }
  calls.erase(call);
}

// The calls behind the first need no alarm: its deadline is before theirs.
void Conversation::serve_next_cell() {
  if (cells_.empty() || cells_.front().asked) {
    return;
  }
  const OpenCall& call = cells_.front();
  if (!unfinished_ && !stopping_) {
    send_first_cell();
  } else if (!call.request.reset) {
    wait_for_earlier_cell(std::max(call.deadline - runtime_.world().now(), Duration{}),
                          &Conversation::after_earlier_cell);
  } else {
    // A cell that stops when asked lets its kernel end in order, with its files flushed.
    if (!stopping_) {
      stop_cell(false);
    }
    wait_for_earlier_cell(limits::orderly_end, &Conversation::after_asking_for_reset);
  }
}

bool Conversation::settle_tool_lists() {
  OpenCall& call = cells_.front();
  if (!std::exchange(call.lists_awaited, true)) {
    call.request.wait = std::max(call.deadline - runtime_.world().now(), Duration{});
    call.lists_wait = runtime_.tool_servers().wait_for_lists(
        call.request, [this] { stop_waiting_for_tool_lists(); });
  }
  return !call.lists_wait;
}

void Conversation::stop_waiting_for_tool_lists() {
  if (!cells_.empty() && std::exchange(cells_.front().lists_wait, nullptr)) {
    serve_next_cell();
  }
}

void Conversation::send_first_cell() {
  if (!settle_copy() || !settle_tool_lists()) {
    return;
  }
  OpenCall& call = cells_.front();
  Caller caller{.on_result = [this](const Result& result) {
    take_note(result);
    conclude(cells_, cells_.begin(), {.result = result});
    // The cells behind it were sent before the model could know what the variables lack.
    while (result.error_code == ErrorCode::restored_stale && !cells_.empty() &&
           !cells_.front().request.reset) {
      turn_away_first_cell(ErrorCode::restored_stale, std::string(stale_cell_error));
    }
    serve_next_cell();
  }};
  call.request.wait = std::max(call.deadline - runtime_.world().now(), Duration{});
  offer_command_tools(runtime_, call.request, caller);
  call.sent = true;
  call.asked = runtime_.engine().execute(std::move(call.request), std::move(caller));
}

void Conversation::turn_away_first_cell(ErrorCode code, std::string error) {
  conclude(cells_, cells_.begin(),
           {.result = {.error = std::move(error),
                       .error_code = code,
                       .kernel = {.remote = traits_of(target_.backend).remote}}});
}

void Conversation::wait_for_earlier_cell(Duration patience,
                                         void (Conversation::*then)(const Result&)) {
  cells_.front().asked =
      runtime_.engine().wait(target_, patience, {.on_result = std::bind_front(then, this)});
}

void Conversation::after_earlier_cell(const Result& result) {
  hear_of_earlier_cell(result);
  if (result.status == Status::running) {
    conclude(cells_, cells_.begin(), {.result = turned_away(result)});
    serve_next_cell();
  } else {
    send_first_cell();
  }
}

void Conversation::after_asking_for_reset(const Result& result) {
  if (result.status != Status::running) {
    after_forcing_for_reset(result);
    return;
  }
  hear_of_earlier_cell(result);
  stop_cell(true);
  wait_for_earlier_cell(limits::deadline_slack, &Conversation::after_forcing_for_reset);
}

// Even if the old kernel is out of reach, the reset goes ahead: the engine gives that kernel up.
void Conversation::after_forcing_for_reset(const Result& result) {
  hear_of_earlier_cell(result);
  unfinished_ = stopping_ = false;
  // The time that the old cell took to stop is not held against the new one.
  Time& deadline = cells_.front().deadline;
  deadline = std::max(deadline, runtime_.world().now() +
                                    std::min<Duration>(patience_, limits::deadline_slack));
  send_first_cell();
}

void Conversation::hear_of_earlier_cell(const Result& result) {
  // No answer opens with this result, so a loss in it goes back to the engine, for the next one.
  runtime_.engine().cancel(*cells_.front().asked);
  // Nobody wants a cancelled cell's result, and another call may have fetched this one meanwhile.
  const bool wanted = unfinished_;
  if (unfinished_ || stopping_) {
    take_note(result);
  }
  if (result.status != Status::running) {
    if (wanted) {
      earlier_ = result;
    } else {
      shown_.miss(result);
    }
    unfinished_ = stopping_ = false;
  }
}

void Conversation::stop_cell(bool force) {
  stopping_ = true;
  runtime_.engine().interrupt(
      target_, [](bool /*found*/) {}, force);
}

void Conversation::wait(Call call) {
  forget_key(call.key);
  when_ready([this, call = std::move(call)] {
    stop_waiting_for_tool_lists();
    watch(call, patience_, [](const Result& result) { return Report{.result = result}; });
  });
}

void Conversation::interrupt(Call call, bool force) {
  forget_key(call.key);
  when_ready([this, call = std::move(call), force] { interrupt_and_watch(call, force); });
}

void Conversation::interrupt_and_watch(Call call, bool force) {
  stop_waiting_for_tool_lists();
  // Another process's cell is interrupted over a second link, so its result may come first.
  const auto found = std::make_shared<std::optional<bool>>();
  stopping_ = true;
  runtime_.engine().interrupt(
      target_, [found](bool running) { *found = running; }, force);
  const Duration patience =
      force ? std::max<Duration>(patience_, limits::deadline_slack) : stopping_patience();
  watch(std::move(call), patience, [found, force](const Result& result) {
    const bool idle = *found == false && result.error_code != ErrorCode::unreachable;
    // What was stopped may have been a transfer, in a session that has had no cell.
    const bool had_no_cell = result.error_code == ErrorCode::no_cell && *found == true;
    return Report{.result = result,
                  .preface = interrupt_preface(result, *found, force),
                  .as_asked = idle || had_no_cell || result.status == Status::interrupted};
  });
}

// Short, so that the model can decide about a cell that goes on. If a grace is going to end the
// cell, it is worth waiting for that.
Duration Conversation::stopping_patience() const {
  const Duration grace = runtime_.config().settings.interrupt_grace.value_or(Duration{});
  return (grace < patience_ || grace <= limits::deadline_slack ? grace : Duration{}) +
         limits::deadline_slack;
}

void Conversation::watch(Call call, Duration patience,
                         std::function<Report(const Result&)> report) {
  const auto watcher = watchers_.insert(watchers_.end(), {std::move(call)});
  auto on_result = [this, watcher, report = std::move(report)](const Result& result) {
    take_note(result);
    conclude(watchers_, watcher, report(result));
  };
  watcher->asked = runtime_.engine().wait(target_, patience, {.on_result = std::move(on_result)});
}

void Conversation::take_note(const Result& result) {
  unfinished_ = result.status == Status::running || may_have_left_its_cell(result);
  stopping_ &= unfinished_;
}

void Conversation::conclude(Calls& calls, Calls::iterator call, Report report) {
  if (call->asked) {
    told_losses_.note_answer(call->key, *call->asked, report.result);
  }
  if (earlier_ && earlier_->cell_id != report.result.cell_id) {
    report.earlier = std::move(earlier_);
  }
  earlier_.reset();
  if (only_new_) {
    leave_out_shown(call->key, report);
  }
  notes::append(report.result.kernel.note, std::exchange(copy_note_, {}));
  const auto answer = std::move(call->answer);
  remove(calls, call);
  answer(std::move(report));
}

void Conversation::leave_out_shown(const std::string& key, Report& report) {
  latest_answer_ = {key, shown_, copy_note_};
  latest_answer_->shown_without.miss(report.result);
  if (report.earlier) {
    // Its text has no opening of its own, in which its kernel could be introduced.
    shown_.miss(*report.earlier);
    report.earlier = ShownPart(shown_).take_new(std::move(*report.earlier));
  }
  report.is_repeat = shown_.has_ending_of(report.result);
  report.result = shown_.take_new(std::move(report.result));
}

// A client may use a request's id again.
void Conversation::forget_key(std::string_view key) {
  told_losses_.forget(key);
  if (latest_answer_ && latest_answer_->key == key) {
    latest_answer_.reset();
  }
}

void Conversation::cancel(std::string_view key) {
  when_ready([this, key = std::string(key)] {
    if (!cells_.empty() && cells_.front().key == key && copy_ && !copy_->outcome()) {
      drop_copy();
    }
    if (withdraw(cells_, key)) {
      serve_next_cell();
    } else if (!withdraw(watchers_, key)) {
      told_losses_.take_back(key, runtime_.engine());
      if (latest_answer_ && latest_answer_->key == key) {
        notes::append(copy_note_, latest_answer_->copy_note);
        shown_ = std::exchange(latest_answer_, std::nullopt)->shown_without;
      }
    }
  });
}

bool Conversation::withdraw(Calls& calls, std::string_view key) {
  const auto call = std::ranges::find(calls, key, &OpenCall::key);
  if (call == calls.end()) {
    return false;
  }
  if (const auto asked = call->asked) {
    runtime_.engine().cancel(*asked);
    stopping_ |= call->sent;
  }
  call->drop();
  remove(calls, call);
  return true;
}

} // namespace holdfast::cli
