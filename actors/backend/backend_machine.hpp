#pragma once

#include "actors/backend/backlog_meter.hpp"
#include "actors/common/machine.hpp"
#include "protocol/messages/to_backend.hpp"

#include <list>
#include <map>

namespace holdfast {

/// The effects of a backend's state machine.
class BackendPort {
public:
  virtual ~BackendPort() = default;
  virtual void start(LaunchCommand launch) = 0;
  virtual void write(CommandId command, std::string bytes) = 0;
  virtual void end(CommandId command, bool distrust) = 0;
};

/// Runs commands on one machine: paces connection attempts, turns bytes into frames, and says why a
/// command ended.
class BackendMachine final : public Machine<ToBackend> {
public:
  BackendMachine(Services& services, BackendPort& port, BackendAddress address);

  void handle(ToBackend message) override;
  [[nodiscard]] std::optional<Time> next_wake() const override;
  [[nodiscard]] bool stopped() const override { return stopped_; }
  [[nodiscard]] std::string waiting_for() const override;

private:
  // A command is in `queue_`, then in both `running_` and `attempts_`, and from its first frame on
  // only in `running_`.

  struct Queued {
    LaunchCommand launch;
    /// No further `QueueMoved` is sent before this.
    Time next_notice;
  };

  struct Running {
    std::string python;
    std::function<void(ToKernel)> tell_kernel;
    BacklogMeter meter;
    /// The least time between two `BytesMoving` messages.
    Duration notice_pause{};
    Time next_notice;
    FrameReader reader;
    /// Its kernel has been told `CommandSuspected`, and no frame has come since.
    bool suspected = false;
  };

  struct Attempt {
    Time started;
    Duration patience{};
    /// Its connection has worked before, so silence may only mean that it has gone stale.
    bool maybe_stale = false;
    /// It carries no cell, so starting it again costs nothing.
    bool expendable = false;
    /// Its patience counts from here. This moves on while other bytes arrive, which its answer may
    /// be queued behind.
    Time quiet_since = started;
  };

  void on(Tick tick);
  void on(LaunchCommand launch) { queue_.push_back({std::move(launch)}); }
  void on(WriteBytes order);
  void on(DropCommand order);
  void on(const CommandPrinted& printed);
  void on(const CommandExited& exited);
  void on(Leave /*unused*/) { stopped_ = true; }

  void pass_on(CommandId command, std::vector<Frame> frames);
  void finish(CommandEnded end);
  void forget(CommandId command, bool distrust);
  void expire_expendable_attempts();
  void suspect_answered_commands();
  void start_queued();
  void tell_queue_moved();
  void tell_bytes_moving(CommandId command, Running& running);
  std::list<Queued>::iterator find_queued(CommandId command);
  [[nodiscard]] std::size_t connecting() const;
  [[nodiscard]] Duration patience_for(Patience asked) const;

  Services& services_;
  BackendPort& port_;
  BackendAddress address_;
  std::string label_;
  std::list<Queued> queue_;
  std::map<CommandId, Running> running_;
  /// Running commands that have not sent a frame yet.
  std::map<CommandId, Attempt> attempts_;
  /// A command has got through, and no connection has been distrusted since.
  bool answering_ = false;
  Duration last_answer_took_{};
  bool stopped_ = false;
};

} // namespace holdfast
