#include "protocol/machines/backend_machine.hpp"

#include "protocol/machines/history_facts.hpp"
#include "protocol/model/limits.hpp"

#include <algorithm>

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
    wake = earliest(wake, attempt.started + attempt.patience);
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
  if (address_.kind == BackendKind::client) {
    return 0;
  }
  const Time recent = services_.now() - limits::connecting_time;
  return static_cast<std::size_t>(std::ranges::count_if(
      attempts_, [&](const auto& attempt) { return attempt.second.started > recent; }));
}

Duration BackendMachine::patience_for(Patience asked) const {
  // Short of the whole, so that the kernel hears of a stale connection before it gives up.
  const Duration most = std::max(asked.brief, asked.full * 9 / 10);
  return answering_ ? std::clamp(2 * last_answer_took_, asked.brief, most) : asked.full;
}

void BackendMachine::start_queued() {
  while (!queue_.empty() && connecting() < limits::connecting_commands) {
    LaunchCommand launch = std::move(queue_.front());
    queue_.pop_front();
    running_.emplace(launch.command, Running{launch.python, std::move(launch.tell_kernel)});
    attempts_.emplace(launch.command,
                      Attempt{services_.now(), patience_for(launch.patience), answering_,
                              launch.patience.full > launch.patience.brief});
    port_.start(std::move(launch));
  }
}

void BackendMachine::reassure_queued() {
  const Time now = services_.now();
  for (LaunchCommand& launch : queue_) {
    if (now >= launch.reassured_until) {
      launch.reassured_until = now + launch.patience.brief / 2;
      launch.tell_kernel(QueueMoved{launch.command});
    }
  }
}

void BackendMachine::on(Tick /*tick*/) {
  const Time now = services_.now();
  for (auto next = attempts_.begin(); next != attempts_.end();) {
    const auto [command, attempt] = *next++;
    if (now >= attempt.started + attempt.patience) {
      services_.record({"backend", "command_unanswered", {}, {}, {{"backend", label_}}});
      finish({command,
              {.message = "The backend did not answer in " + describe(attempt.patience)},
              true,
              attempt.after_answers});
    }
  }
}

void BackendMachine::on(WriteBytes order) {
  if (running_.contains(order.command)) {
    port_.write(order.command, std::move(order.bytes));
    return;
  }
  const auto queued = std::ranges::find(queue_, order.command, &LaunchCommand::command);
  if (queued != queue_.end()) {
    queued->input.frames += order.bytes;
  }
}

void BackendMachine::on(DropCommand order) {
  queue_.remove_if([&](const LaunchCommand& launch) { return launch.command == order.command; });
  const bool distrusted = order.distrust && running_.contains(order.command);
  forget(order.command, order.distrust);
  if (distrusted && address_.kind == BackendKind::ssh) {
    hurry_attempts_on_that_connection();
  }
}

// They would wait for all of `connect_timeout` on a connection that another has found silent.
void BackendMachine::hurry_attempts_on_that_connection() {
  for (auto& [command, attempt] : attempts_) {
    if (attempt.expendable) {
      attempt.patience = services_.now() - attempt.started;
      attempt.after_answers = true;
    }
  }
}

void BackendMachine::on(const CommandPrinted& news) {
  const auto command = running_.find(news.command);
  if (command == running_.end()) {
    return;
  }
  std::vector<Frame> frames;
  command->second.reader.read(news.bytes, frames);
  pass_on(news.command, std::move(frames));
  if (command->second.reader.damaged()) {
    services_.record({"backend", "frame_damaged", {}, {}, {{"backend", label_}}});
    finish({news.command, {.message = "The backend's output arrived damaged"}});
  }
}

void BackendMachine::on(const CommandExited& news) {
  const auto command = running_.find(news.command);
  if (command == running_.end()) {
    return;
  }
  auto& [python, tell_kernel, reader] = command->second;
  std::vector<Frame> frames;
  reader.finish(frames);
  pass_on(news.command, std::move(frames));
  const bool spoke = !attempts_.contains(news.command) || reader.damaged();
  finish({news.command, classify_failure(address_, python, news.exit, reader.noise(), spoke)});
}

void BackendMachine::pass_on(CommandId command, std::vector<Frame> frames) {
  if (!frames.empty()) {
    answering_ = true;
    if (const auto attempt = attempts_.extract(command)) {
      last_answer_took_ = services_.now() - attempt.mapped().started;
      reassure_queued();
    }
    running_.at(command).tell_kernel(FramesArrived{command, std::move(frames)});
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
  }
}

} // namespace holdfast
