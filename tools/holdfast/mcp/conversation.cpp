#include "tools/holdfast/mcp/conversation.hpp"

#include "protocol/model/limits.hpp"
#include "tools/holdfast/runtime/command_tools.hpp"

#include <algorithm>
#include <utility>

namespace holdfast::cli {
namespace {

Result turned_away(const Result& running) {
  return {.error = "This code did not run, because the session's previous cell is still running. "
                   "Call wait_for_cell until that ends, or interrupt_cell to stop it, and then "
                   "send this code again. To run it now, name another session, which has its own "
                   "variables",
          .error_code = ErrorCode::busy,
          .kernel = {.remote = running.kernel.remote,
                     .execution_count = running.kernel.execution_count}};
}

/// An earlier server may have left a cell running.
bool has_running_cell(Engine& engine, const Target& target) {
  try {
    return std::ranges::any_of(engine.sessions(), [&](const SessionInfo& session) {
      return session.target == target && session.state == "running";
    });
  } catch (const StoreError&) {
    // The first cell reports that.
    return false;
  }
}

} // namespace

Conversation::Conversation(Runtime& runtime, Target target, Duration patience)
    : runtime_(runtime), target_(std::move(target)), patience_(patience),
      unfinished_(has_running_cell(runtime.engine(), target_)) {}

void Conversation::execute(Call call, CellRequest request) {
  cells_.push_back({std::move(call), runtime_.world().now() + patience_, std::move(request)});
  serve_next_cell();
}

// The calls behind the first need no alarm: its deadline is before theirs.
void Conversation::serve_next_cell() {
  if (cells_.empty() || cells_.front().asked) {
    return;
  }
  OpenCall& call = cells_.front();
  const Duration patience = std::max(call.deadline - runtime_.world().now(), Duration{});
  if (unfinished_) {
    call.asked = runtime_.engine().wait(
        target_, patience, {.on_result = std::bind_front(&Conversation::after_earlier_cell, this)});
    return;
  }
  Caller caller{.on_result = [this](const Result& result) {
    take_note(result);
    conclude(cells_, cells_.begin(), {.result = result});
    serve_next_cell();
  }};
  call.request.wait = patience;
  offer_command_tools(runtime_, call.request, caller);
  call.asked = runtime_.engine().execute(std::move(call.request), std::move(caller));
}

void Conversation::after_earlier_cell(const Result& result) {
  const bool unheard = unfinished_;
  if (unheard) {
    take_note(result);
  }
  if (result.status == Status::running) {
    conclude(cells_, cells_.begin(), {.result = turned_away(result)});
  } else {
    if (unheard) {
      earlier_ = result;
    }
    unfinished_ = false;
    cells_.front().asked.reset();
  }
  serve_next_cell();
}

void Conversation::wait(Call call) {
  watch(std::move(call), patience_, [](const Result& result) { return Report{.result = result}; });
}

void Conversation::interrupt(Call call) {
  const auto found = std::make_shared<bool>(false);
  runtime_.engine().interrupt(target_, [found](bool running) { *found = running; });
  // Long enough to see the end of a cell that has to be killed.
  const Duration patience = std::max<Duration>(patience_, limits::deadline_slack);
  watch(std::move(call), patience, [found](const Result& result) {
    const bool idle =
        !*found && result.status != Status::running && result.error_code != ErrorCode::unreachable;
    return Report{.result = result,
                  .preface = idle ? "[No cell was running, so nothing was interrupted. The latest "
                                    "result follows.]"
                                  : "",
                  .as_asked = idle || result.status == Status::interrupted};
  });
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
  const bool left_running =
      result.error_code == ErrorCode::unreachable && result.ran != Ran::no && !result.kernel.ended;
  unfinished_ = result.status == Status::running || left_running;
  if (result.kernel.state_lost) {
    untold_loss_ = result.kernel;
  }
}

void Conversation::conclude(Calls& calls, Calls::iterator call, Report report) {
  KernelReport& kernel = report.result.kernel;
  if (const auto loss = std::exchange(untold_loss_, std::nullopt); loss && !kernel.state_lost) {
    kernel.state_lost = true;
    kernel.cause = loss->cause;
    kernel.note = loss->note + (kernel.note.empty() ? "" : " ") + kernel.note;
  }
  if (kernel.state_lost) {
    told_loss_ = {call->key, kernel};
  }
  if (earlier_ && earlier_->cell_id != report.result.cell_id) {
    report.earlier = std::move(earlier_);
  }
  earlier_.reset();
  const auto answer = std::move(call->answer);
  calls.erase(call);
  answer(std::move(report));
}

void Conversation::cancel(std::string_view key) {
  if (withdraw(cells_, key)) {
    serve_next_cell();
  } else if (!withdraw(watchers_, key) && told_loss_ && told_loss_->key == key) {
    untold_loss_ = std::move(told_loss_->report);
    told_loss_.reset();
  }
}

bool Conversation::withdraw(Calls& calls, std::string_view key) {
  const auto call = std::ranges::find(calls, key, &OpenCall::key);
  if (call == calls.end()) {
    return false;
  }
  if (const auto asked = call->asked) {
    runtime_.engine().cancel(*asked);
  }
  call->drop();
  calls.erase(call);
  return true;
}

} // namespace holdfast::cli
