#pragma once

#include "actors/world.hpp"

#include <filesystem>
#include <vector>

namespace holdfast {

/// Something under way on the world's loop. Destroying it ends that, and no callback follows. It
/// may be destroyed from its own callback, and must not outlive the world.
class Activity {
public:
  virtual ~Activity() = default;
};

struct InputListener {
  /// The view is valid during the call.
  std::function<void(std::string_view)> on_data;
  /// Once, at the end of input or at a read error.
  std::function<void()> on_end;
};

class Input : public Activity {
public:
  virtual void pause() = 0;
  virtual void resume() = 0;
};

/// Both are optional, and never called from inside `Output::write`.
struct OutputListener {
  /// A backlog has been written out. A write that left none is not followed by a call.
  std::function<void()> on_drained;
  /// Once, with the cause. The backlog and all later writes are dropped.
  std::function<void(const std::string&)> on_error;
};

class Output : public Activity {
public:
  /// Writes what the fd takes at once, and queues the rest.
  virtual void write(std::string_view bytes) = 0;
  /// Bytes that are queued.
  [[nodiscard]] virtual std::size_t backlog() const = 0;
};

/// A program on this machine, found on `PATH`.
struct HostCommand {
  std::vector<std::string> argv;
  std::string input;
  /// Past this much stdout the command is killed.
  std::size_t output_limit = std::size_t{16} << 20U;
};

struct HostCommandResult {
  std::string output;
  /// `output_limit` was passed, and `output` is only the start.
  bool overflowed = false;
  CommandExit exit;
};

/// One run-to-completion command of a `client` backend.
struct ClientCommand {
  Target target;
  /// One line for `sh -c`.
  std::string command;
  std::string input;
  Duration timeout{};
};

struct ClientAnswer {
  std::string output;
  int returncode = 0;
  /// If set, the caller could not run the command or tell how it ended, and this says why.
  std::optional<std::string> failure;
};

/// Answers at any time on the world's thread, also at once; a late or second answer is ignored. It
/// may return a function, which is called if the host stops waiting for the answer.
using ClientExecutor =
    std::function<std::function<void()>(ClientCommand, std::function<void(ClientAnswer)>)>;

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
