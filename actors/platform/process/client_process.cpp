#include "actors/platform/process/client_process.hpp"

#include "protocol/backends/command_line.hpp"

#include <utility>

namespace holdfast {
namespace {

constexpr int not_found = 127;
constexpr int outcome_unknown = 255;

/// A command whose output and exit arrive in one piece, and are passed on from the loop.
class AnsweredProcess final : public Process {
public:
  AnsweredProcess(EventLoop& loop, ProcessListener listener)
      : alarm_(loop.make_alarm([this, listener = std::move(listener)] { deliver(listener); })) {}
  AnsweredProcess(const AnsweredProcess&) = delete;
  AnsweredProcess& operator=(const AnsweredProcess&) = delete;
  ~AnsweredProcess() override {
    if (std::exchange(awaiting_, nullptr) && cancel_) {
      cancel_();
    }
  }

  void write(std::string /*bytes*/) override {}
  void distrust() override {}

  void ask(const ClientExecutor& executor, ClientCommand command) {
    auto answer = [this, awaited = std::weak_ptr(awaiting_)](ClientAnswer given) {
      if (!awaited.expired()) {
        settle(std::move(given.output), {.code = given.failure ? outcome_unknown : given.returncode,
                                         .errors = given.failure.value_or("")});
      }
    };
    try {
      cancel_ = executor(std::move(command), answer);
    } catch (const std::exception& error) {
      answer({.failure = error.what()});
    }
  }

  void settle(std::string output, CommandExit exit) {
    awaiting_.reset();
    output_ = std::move(output);
    exit_ = std::move(exit);
    alarm_->set(at_once);
  }

private:
  void deliver(const ProcessListener& listener) {
    if (output_.empty()) {
      listener.on_exit(std::move(exit_));
    } else {
      alarm_->set(at_once);
      listener.on_stdout(std::exchange(output_, {}));
    }
  }

  /// The answer's callback holds this weakly, and ignores the answer once it is reset.
  std::shared_ptr<bool> awaiting_ = std::make_shared<bool>();
  std::function<void()> cancel_;
  std::string output_;
  CommandExit exit_;
  std::unique_ptr<Alarm> alarm_;
};

} // namespace

std::unique_ptr<Process> start_on_client(EventLoop& loop, const ClientExecutor& executor,
                                         Command command, ProcessListener listener) {
  if (!executor) {
    return refuse_command(
        loop,
        "nothing here runs its commands; that takes a caller of `holdfast serve`, "
        "or the C++ library's `Settings::executor`",
        std::move(listener));
  }
  auto process = std::make_unique<AnsweredProcess>(loop, std::move(listener));
  process->ask(executor, {.target = std::move(command.target),
                          .command = runner_command_line(command.python),
                          .input = std::move(command.input),
                          .timeout = command.timeout});
  return process;
}

std::unique_ptr<Process> refuse_command(EventLoop& loop, std::string reason,
                                        ProcessListener listener) {
  auto process = std::make_unique<AnsweredProcess>(loop, std::move(listener));
  process->settle({}, {.code = not_found, .launched = false, .errors = std::move(reason)});
  return process;
}

} // namespace holdfast
