#pragma once

#include "actors/platform/io/activity.hpp"
#include "actors/platform/process/commands.hpp"
#include "actors/platform/process/ssh_keeping.hpp"
#include "actors/platform/state/state_jobs.hpp"
#include "actors/runtime/world.hpp"
#include "protocol/schema/session_info.hpp"

#include <filesystem>
#include <vector>

namespace holdfast {

class Reaper;

/// Real processes, files and time, on one event loop. Only `post` and `stop` are for other threads.
/// No callback runs from inside the call that it was given to.
class RealWorld final : public World {
public:
  struct Options {
    /// Nothing is created until there is something to store.
    std::filesystem::path state_dir;
    /// Empty means rotating files in the state directory.
    std::optional<std::filesystem::path> trace_file;
    SshKeeping ssh_keeping{};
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
  /// For a front end that keeps a `Child` of its own.
  Reaper& reaper();
  /// Sets what runs the commands of a `client` backend. Without an executor they fail to launch.
  void set_client_executor(ClientExecutor executor);

  StateJobs& state_jobs();
  /// What the state directory knows. It waits for the disk, so a host that serves other calls uses
  /// `list_sessions`. Throws `StoreError`.
  std::vector<SessionInfo> sessions();
  /// Lists the sessions in a job of `state_jobs`, without blocking the loop. The list is empty
  /// after a failure.
  void list_sessions(
      Duration patience,
      std::function<void(const std::vector<SessionInfo>&, const StateJobs::Failure&)> done);

  void schedule(Runnable actor) override;
  void drain() override;
  [[nodiscard]] Time now() const override;
  [[nodiscard]] Time boot_time() const override;
  [[nodiscard]] WallTime wall_time() const override;
  std::unique_ptr<Alarm> make_alarm(std::function<void()> ring) override;
  std::uint64_t random() override;
  std::unique_ptr<Process> start(Command command, ProcessListener listener) override;
  RecordStore& records() override;
  void run_store_job(const std::string& lane, std::function<void()> job,
                     std::function<void()> done) override;
  std::string choose_engine(const Target& target) override;
  void record(Event event) override;
  void warn(std::string_view message) override;
  /// Logs the reason. Unless the failure is contained, it makes `run` throw `std::logic_error`.
  void actor_failed(std::string_view reason, bool contained) override;

private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

} // namespace holdfast
