#include "actors/backend/backend_machine.hpp"

#include "actors/common/history_facts.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>
#include <utility>

namespace holdfast {

BackendMachine::BackendMachine(Services& services, BackendPort& port, BackendAddress address)
    : services_(services), port_(port), address_(std::move(address)),
      label_(backend_label(address_)) {}

void BackendMachine::handle(ToBackend message) {
  std::visit([this](auto& content) { on(std::move(content)); }, message);
  start_queued();
}

std::optional<Time> BackendMachine::next_wake() const {
  std::optional<Time> wake;
  for (const auto& [command, attempt] : attempts_) {
    wake = earliest(wake, attempt.quiet_since + attempt.patience);
    if (const Time free_at = attempt.started + limits::connecting_time;
        !queue_.empty() && free_at > services_.now()) {
      wake = earliest(wake, free_at);
    }
  }
  return wake;
}

std::string BackendMachine::waiting_for() const {
  return "backend " + label_ + ": " + std::to_string(running_.size()) + " commands running, " +
         std::to_string(attempts_.size()) + " of them unanswered, " +
         std::to_string(queue_.size()) + " queued";
}

std::size_t BackendMachine::connecting() const {
  // A client answers only when a command has ended, and does its own pacing.
  if (traits_of(address_).run_by_caller) {
    return 0;
  }
  const Time recent = services_.now() - limits::connecting_time;
  return static_cast<std::size_t>(std::ranges::count_if(
      attempts_, [&](const auto& attempt) { return attempt.second.started > recent; }));
}

Duration BackendMachine::patience_for(Patience asked) const {
  // Less than the full patience, so that the kernel hears of a stale connection before it gives up.
  const Duration most = std::max(asked.brief, asked.full * 9 / 10);
  return answering_ ? std::clamp(2 * last_answer_took_, asked.brief, most) : asked.full;
}

void BackendMachine::start_queued() {
  while (!queue_.empty() && connecting() < limits::connecting_commands) {
    LaunchCommand launch = std::move(queue_.front().launch);
    queue_.pop_front();
    const bool stream = launch.wire == Wire::stream;
    const BacklogMeter meter(stream, launch.input.size(),
                             services_.now() + (stream ? Duration{} : limits::poll_wait),
                             launch.patience.prompt);
    running_.emplace(launch.command, Running{launch.python, std::move(launch.tell_kernel), meter,
                                             launch.patience.prompt / 2});
    attempts_.emplace(launch.command,
                      Attempt{services_.now(), patience_for(launch.patience), answering_,
                              launch.patience.full > launch.patience.brief});
    port_.start(std::move(launch));
  }
}

void BackendMachine::tell_queue_moved() {
  const Time now = services_.now();
  for (auto& [launch, next_notice] : queue_) {
    if (now >= next_notice) {
      next_notice = now + launch.patience.brief / 2;
      launch.tell_kernel(QueueMoved{launch.command});
    }
  }
}

void BackendMachine::tell_bytes_moving(CommandId command, Running& running) {
  const Time now = services_.now();
  if (const auto attempt = attempts_.find(command); attempt != attempts_.end()) {
    attempt->second.quiet_since = now;
  }
  if (now >= running.next_notice) {
    running.next_notice = now + running.notice_pause;
    running.tell_kernel(BytesMoving{command});
  }
}

void BackendMachine::on(Tick /*tick*/) {
  const Time now = services_.now();
  for (auto next = attempts_.begin(); next != attempts_.end();) {
    const auto [command, attempt] = *next++;
    if (now >= attempt.quiet_since + attempt.patience) {
      services_.record({"backend", "command_unanswered", {}, {}, {{"backend", label_}}});
      finish({command,
              {.message = "The backend did not answer in " + describe(attempt.patience)},
              true,
              attempt.maybe_stale});
    }
  }
}

void BackendMachine::on(WriteBytes order) {
  if (const auto command = running_.find(order.command); command != running_.end()) {
    command->second.meter.wrote(order.bytes.size(), order.asks_for_pong, services_.now());
    port_.write(order.command, std::move(order.bytes));
    return;
  }
  if (const auto queued = find_queued(order.command); queued != queue_.end()) {
    queued->launch.input.frames += order.bytes;
  }
}

std::list<BackendMachine::Queued>::iterator BackendMachine::find_queued(CommandId command) {
  return std::ranges::find_if(queue_,
                              [&](const Queued& one) { return one.launch.command == command; });
}

void BackendMachine::on(DropCommand order) {
  if (const auto queued = find_queued(order.command); queued != queue_.end()) {
    queue_.erase(queued);
  }
  const bool distrusted = (order.distrust && running_.contains(order.command)) ||
                          (order.owner_failed && attempts_.contains(order.command));
  forget(order.command, distrusted);
  if (distrusted && (traits_of(address_).shares_connection || !address_.via.empty())) {
    expire_expendable_attempts();
  }
}

// Commands to one ssh backend share a connection. Once one has found it silent, the others that
// carry no cell start again, instead of waiting on it for all of `connect_timeout`.
void BackendMachine::expire_expendable_attempts() {
  for (auto& [command, attempt] : attempts_) {
    if (attempt.expendable) {
      attempt.patience = services_.now() - attempt.quiet_since;
      attempt.maybe_stale = true;
    }
  }
}

void BackendMachine::on(const CommandPrinted& printed) {
  const auto command = running_.find(printed.command);
  if (command == running_.end()) {
    return;
  }
  std::vector<Frame> frames;
  command->second.reader.read(printed.bytes, frames);
  if (printed.bytes.empty() ||
      command->second.meter.shows_backlog(printed.bytes.size(), frames, services_.now())) {
    for (auto& [other, running] : running_) {
      tell_bytes_moving(other, running);
    }
    tell_queue_moved();
  } else if (frames.empty() && command->second.reader.in_frame()) {
    tell_bytes_moving(printed.command, command->second);
  }
  pass_on(printed.command, std::move(frames));
  if (command->second.reader.damaged()) {
    services_.record({"backend", "frame_damaged", {}, {}, {{"backend", label_}}});
    finish({printed.command, {.message = "The backend's output arrived damaged"}});
  }
}

void BackendMachine::on(const CommandExited& exited) {
  const auto command = running_.find(exited.command);
  if (command == running_.end()) {
    return;
  }
  FrameReader& reader = command->second.reader;
  std::vector<Frame> frames;
  reader.finish(frames);
  pass_on(exited.command, std::move(frames));
  const bool spoke = !attempts_.contains(exited.command) || reader.damaged();
  finish({exited.command,
          classify_failure(address_, command->second.python, exited.exit, reader.noise(), spoke)});
}

void BackendMachine::pass_on(CommandId command, std::vector<Frame> frames) {
  if (!frames.empty()) {
    answering_ = true;
    if (const auto attempt = attempts_.extract(command)) {
      last_answer_took_ = services_.now() - attempt.mapped().started;
      tell_queue_moved();
    }
    Running& running = running_.at(command);
    running.suspected = false;
    running.tell_kernel(FramesArrived{command, std::move(frames)});
  }
}

void BackendMachine::finish(CommandEnded end) {
  const CommandId command = end.command;
  const bool silent = end.silent;
  answering_ = answering_ || !end.failure.never_connected;
  running_.at(command).tell_kernel(std::move(end));
  forget(command, silent);
}

void BackendMachine::forget(CommandId command, bool distrust) {
  attempts_.erase(command);
  if (running_.erase(command) > 0) {
    answering_ = answering_ && !distrust;
    port_.end(command, distrust);
    if (distrust) {
      suspect_answered_commands();
    }
  }
}

// Even without a shared connection, commands share a network and an engine. Being wrong costs each
// of them one round trip at most.
void BackendMachine::suspect_answered_commands() {
  for (auto& [command, running] : running_) {
    if (!attempts_.contains(command) && !std::exchange(running.suspected, true)) {
      running.tell_kernel(CommandSuspected{command});
    }
  }
}

} // namespace holdfast
