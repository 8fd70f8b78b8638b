#pragma once

#include "protocol/machines/machine.hpp"
#include "protocol/machines/messages.hpp"

#include <list>
#include <map>

namespace holdfast {

// From a kernel to its backend.

struct LaunchCommand {
  CommandId command;
  Owner owner;
  std::string python;
  Wire wire = Wire::stream;
  CommandInput input;
  Patience patience;
  /// Sends to the kernel whose command it is.
  std::function<void(ToKernel)> tell_kernel;
  /// Set by the backend: until then, the kernel need not hear again that the queue moves.
  Time reassured_until;
};

struct WriteBytes {
  CommandId command;
  std::string bytes;
};

/// Nothing more is said about that command.
struct DropCommand {
  CommandId command;
  bool distrust = false;
};

// From the world.

struct CommandPrinted {
  CommandId command;
  std::string bytes;
};

struct CommandExited {
  CommandId command;
  CommandExit exit;
};

/// `Leave` comes from the host, once no session uses the backend.
using ToBackend = std::variant<CommandPrinted, WriteBytes, LaunchCommand, CommandExited,
                               DropCommand, Tick, Leave>;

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
  struct Running {
    std::string python;
    std::function<void(ToKernel)> tell_kernel;
    FrameReader reader;
  };

  struct Attempt {
    Time started;
    Duration patience{};
    bool after_answers = false;
    /// It carries no cell, so starting it again costs nothing.
    bool expendable = false;
  };

  void on(Tick tick);
  void on(LaunchCommand launch) { queue_.push_back(std::move(launch)); }
  void on(WriteBytes order);
  void on(DropCommand order);
  void on(const CommandPrinted& news);
  void on(const CommandExited& news);
  void on(Leave /*unused*/) { stopped_ = true; }

  void pass_on(CommandId command, std::vector<Frame> frames);
  void finish(CommandEnded end);
  void forget(CommandId command, bool distrust);
  void hurry_attempts_on_that_connection();
  void start_queued();
  void reassure_queued();
  [[nodiscard]] std::size_t connecting() const;
  [[nodiscard]] Duration patience_for(Patience asked) const;

  Services& services_;
  BackendPort& port_;
  BackendAddress address_;
  std::string label_;
  std::list<LaunchCommand> queue_;
  std::map<CommandId, Running> running_;
  /// Running commands that have not sent a frame yet.
  std::map<CommandId, Attempt> attempts_;
  /// A command has got through, and no connection has been distrusted since.
  bool answering_ = false;
  Duration last_answer_took_{};
  bool stopped_ = false;
};

} // namespace holdfast
