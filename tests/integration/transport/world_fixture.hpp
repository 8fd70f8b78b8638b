#pragma once

#include "actors/platform/real_world.hpp"
#include "tests/support/rigs.hpp"

#include <gmock/gmock.h>

namespace holdfast::testing {

using ::testing::HasSubstr;
using ::testing::Not;
using Outlook = TransportFailure::Outlook;

/// Stands in for the runner: echoes each line.
inline const std::string echo_program =
    "[print(line.decode(), end='', flush=True) for line in sys.stdin.buffer]";

struct Started {
  std::unique_ptr<Process> process;
  std::string output;
  std::optional<CommandExit> exit;
};

class WorldTest : public ::testing::Test {
protected:
  /// Runs the loop until `happened`.
  void run_until(const std::function<bool()>& happened) {
    const auto alarm = world->make_alarm([&] { world->stop(); });
    rigs::wait_until("the loop has done its part", [&] {
      alarm->set(world->now() + std::chrono::milliseconds{5});
      world->run();
      return happened();
    });
  }

  /// Starts one line of Python where the runner would be.
  std::unique_ptr<Started> start(const std::string& program, Wire wire = Wire::stream) {
    auto started = std::make_unique<Started>();
    started->process =
        world->start({.target = {.backend = backend},
                      .python = python,
                      .wire = wire,
                      .input = program + "\n",
                      .timeout = timeout,
                      .mid_cell = mid_cell},
                     {[run = started.get()](const std::string& bytes) { run->output += bytes; },
                      [run = started.get()](CommandExit exit) { run->exit = std::move(exit); }});
    return started;
  }

  std::unique_ptr<Started> run(const std::string& program) {
    auto started = start(program, Wire::files);
    run_until([&] { return started->exit.has_value(); });
    return started;
  }

  /// Whether a line sent to `echo_program` comes back.
  bool echoes(Started& started) {
    started.output.clear();
    started.process->write("ping\n");
    run_until([&] { return started.output.ends_with("ping\n") || started.exit; });
    return !started.exit;
  }

  TransportFailure failure() {
    const auto ended = run("pass");
    return classify_failure(backend, python, *ended->exit, ended->output, false);
  }

  [[nodiscard]] std::filesystem::path state() const { return scratch.path() / "state"; }

  rigs::Scratch scratch;
  std::optional<RealWorld> world{std::in_place, RealWorld::Options{.state_dir = state()}};
  BackendAddress backend;
  std::string python = rigs::system_python();
  Duration timeout = std::chrono::seconds{20};
  bool mid_cell = false;
};

/// Sets a variable of this process for a while.
class ScopedVariable {
public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* const before = std::getenv(name)) {
      before_ = before;
    }
    ::setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? ::setenv(name_, before_->c_str(), 1) : ::unsetenv(name_); }

private:
  const char* name_;
  std::optional<std::string> before_;
};

} // namespace holdfast::testing
