#pragma once

#include "actors/platform/process/reaper.hpp"
#include "actors/platform/process/spawn.hpp"

namespace holdfast {

struct Launch {
  Argv argv;
  EnvironmentChanges environment;
  Ending ending = Ending::patiently;
  std::string input;
  /// If false, stdin is closed after `input`.
  bool input_stays_open = false;
  /// Sees stderr while the child runs, after `Child::errors` has it. It must not destroy the child.
  std::function<void(std::string_view)> on_errors;
};

/// A process of this machine with its three pipes. It is over when the process exits, whoever else
/// still holds the pipes.
class Child final : public Process {
public:
  /// Never throws: what can't be launched exits with `launched` false.
  Child(Reaper& reaper, const Launch& launch, ProcessListener listener);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() override;

  void write(std::string bytes) override;
  void distrust() override {}
  /// Ends stdin once all that was written has gone.
  void end_input();
  /// From now on, destroying this only closes the pipes.
  void let_live() { ending_ = Ending::never; }
  /// The child's pid, or zero if it is not running.
  [[nodiscard]] pid_t pid() const { return process_.pid; }
  /// The end of its stderr so far.
  [[nodiscard]] const std::string& errors() const { return exit_.errors; }

private:
  void start(const Launch& launch);
  void close_input();
  void close_pipes();
  void read_output();
  void read_errors();
  void exited(int code);

  Reaper& reaper_;
  Ending ending_;
  std::function<void(std::string_view)> on_errors_;
  /// Shared, because a callback may destroy this child.
  std::shared_ptr<const ProcessListener> listener_;
  /// The pid is 0 before the start and after the exit.
  Spawned process_;
  CommandExit exit_;
  bool input_ends_ = false;
  std::unique_ptr<Output> input_;
  std::unique_ptr<Watch> output_watch_;
  std::unique_ptr<Watch> errors_watch_;
  std::unique_ptr<Alarm> report_exit_;
};

} // namespace holdfast
