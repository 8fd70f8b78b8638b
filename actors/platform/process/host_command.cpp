#include "actors/platform/process/host_command.hpp"

#include "actors/platform/process/child.hpp"

#include <csignal>

namespace holdfast {
namespace {

constexpr int killed = 128 + SIGKILL;

class RunningCommand final : public Activity {
public:
  RunningCommand(Reaper& reaper, HostCommand command, std::function<void(HostCommandResult)> done)
      : limit_(command.output_limit), done_(std::move(done)) {
    child_.emplace(reaper,
                   Launch{.argv = std::move(command.argv),
                          .ending = Ending::kill,
                          .input = std::move(command.input)},
                   ProcessListener{[this](const std::string& bytes) { collect(bytes); },
                                   [this](CommandExit exit) { finish(std::move(exit)); }});
  }

private:
  void collect(const std::string& bytes) {
    result_.output += bytes;
    if (result_.output.size() > limit_) {
      result_.output.resize(limit_);
      result_.overflowed = true;
      finish({.code = killed});
    }
  }

  void finish(CommandExit exit) {
    child_.reset();
    result_.exit = std::move(exit);
    std::exchange(done_, nullptr)(std::move(result_));
  }

  std::size_t limit_;
  std::function<void(HostCommandResult)> done_;
  HostCommandResult result_;
  std::optional<Child> child_;
};

} // namespace

std::unique_ptr<Activity> run_host_command(Reaper& reaper, HostCommand command,
                                           std::function<void(HostCommandResult)> done) {
  return std::make_unique<RunningCommand>(reaper, std::move(command), std::move(done));
}

} // namespace holdfast
