#pragma once

#include "actors/real/io/activity.hpp"
#include "actors/real/process/commands.hpp"
#include "actors/world.hpp"

#include <filesystem>
#include <vector>

namespace holdfast {

/// Real processes, files and time, on one event loop. Only `post` and `stop` are for other threads.
/// No callback runs from inside the call that it was given to.
class RealWorld final : public World {
public:
  struct Options {
    /// Nothing is created until there is something to store.
    std::filesystem::path state_dir;
    /// Empty means rotating files in the state directory.
    std::optional<std::filesystem::path> trace_file;
  };

  /// Throws `UsageError` if `trace_file` can't be written.
  explicit RealWorld(Options options);
  RealWorld(const RealWorld&) = delete;
  RealWorld& operator=(const RealWorld&) = delete;
  ~RealWorld() override;

  /// Runs the loop until `stop`, even with nothing to do. May be called again afterwards. An
  /// exception from a callback passes through.
  void run();
  /// Ends the current `run`, or else the next one.
  void stop();
  void post(std::function<void()> job);

  /// Catches these signals. A signal that nothing watches has its default action.
  [[nodiscard]] std::unique_ptr<Activity> watch_signals(const std::vector<int>& signals,
                                                        std::function<void(int)> on_signal);
  /// `fd` may be a pipe, terminal, socket, file or device. It stays the caller's, flags unchanged.
  [[nodiscard]] std::unique_ptr<Input> read_from(int fd, InputListener listener);
  [[nodiscard]] std::unique_ptr<Output> write_to(int fd, OutputListener listener);
  /// Destroying the activity kills the command's process group.
  [[nodiscard]] std::unique_ptr<Activity> run_command(HostCommand command,
                                                      std::function<void(HostCommandResult)> done);
  /// Without one, the commands of a `client` backend are not launched.
  void set_client_executor(ClientExecutor executor);

  void schedule(Runnable actor) override;
  void drain() override;
  [[nodiscard]] Time now() const override;
  [[nodiscard]] WallTime wall_time() const override;
  std::unique_ptr<Alarm> make_alarm(std::function<void()> ring) override;
  std::uint64_t random() override;
  std::unique_ptr<Process> start(Command command, ProcessListener listener) override;
  RecordStore& records() override;
  std::string save_spill(std::string_view cell_id, std::string_view text) override;
  void record(Event event) override;
  void warn(std::string_view message) override;
  /// Logs the reason and makes `run` throw `std::logic_error`: calls would hang otherwise.
  void actor_failed(std::string_view reason) override;

private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

} // namespace holdfast
