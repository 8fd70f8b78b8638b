#pragma once

#include "protocol/machines/kernel/kernel_port.hpp"
#include "protocol/machines/kernel/outbox.hpp"

namespace holdfast {

/// Keeps one command at a time going to a kernel, on either wire: starts it, repeats what is
/// unconfirmed, notices silence and paces retries. Its owner decides when to give up.
class Link {
public:
  /// What the job wants from the next command.
  struct Needs {
    std::optional<LogPosition> follow;
    /// The caller owes a tool reply.
    bool reply_due = false;
    bool prompt = false;
    /// The job has been in touch with its kernel, so silence is judged as a stall.
    bool engaged = false;
    /// The job has yet to learn whether its kernel is there, and must not wait for events.
    bool only_greeting = false;
  };

  Link(KernelPort& port, const KernelPlan& plan);

  /// What later commands are for.
  void aim(Opening opening);
  void aim_at(KernelAddress kernel);
  /// Makes later spawns start a new kernel, instead of finding the first one's.
  void rename_spawn(std::string id) { opening_.birth.id = std::move(id); }
  Outbox& outbox() { return outbox_; }
  [[nodiscard]] const Outbox& outbox() const { return outbox_; }

  /// Does what is due for a job. Call it after every message; `rest` takes its place between jobs.
  void work(Time now, const Needs& needs);
  void rest(Time now);
  [[nodiscard]] std::optional<Time> next_wake() const;
  /// Asks for confirmation of what is in the outbox, without waiting for a heartbeat.
  void ping_soon() { ping_wanted_ = true; }

  [[nodiscard]] bool carries(CommandId command) const { return command_ == command; }
  /// Whether the kernel has said `hello` on the present command.
  [[nodiscard]] bool greeted() const { return greeted_; }
  void heard(const Frame& frame, Time now);
  /// Returns whether that end was a failure.
  bool ended(const CommandEnded& end, Time now);
  /// Gives up a command that has gone silent, and says so.
  std::optional<TransportFailure> check_silence(Time now);

  /// Gives up a command that made no sense. Another follows after a pause.
  void reject(Time now);
  /// Ends the command; the next `work` starts another at once.
  void close();

private:
  void launch(Time now, const Needs& needs);
  void load_frames(CommandInput& input);
  void plan_poll(const Needs& needs);
  void feed(Time now);
  void forget_command();
  void back_off(Time now);
  [[nodiscard]] Time launch_time() const;
  [[nodiscard]] Duration allowed_silence() const;
  [[nodiscard]] Time ping_time() const;

  KernelPort& port_;
  const Wire wire_;
  const std::size_t input_limit_;
  const Duration connect_timeout_;
  const Duration stall_;
  const Duration first_patience_;
  Opening opening_;
  Outbox outbox_;

  // The present command.
  std::optional<CommandId> command_;
  bool answered_ = false;
  bool greeted_ = false;
  bool complete_ = false;
  bool doubted_ = false;
  Time launched_at_;
  Time last_heard_;
  Time last_ping_;
  Duration patience_{};

  // What earlier commands have taught.

  bool last_failed_ = false;
  Duration learned_patience_{};
  Duration retry_pause_{};
  Duration poll_pause_{};
  Time retry_at_;
  Time poll_at_;

  bool reply_due_ = false;
  bool ping_wanted_ = false;
  std::optional<Time> resting_since_ = Time{};
};

/// The most that the stdin of one `files` command may hold.
std::size_t files_input_limit(const BackendAddress& backend);
/// The silence after which a link counts as broken.
Duration stall_time(Duration connect_timeout);

} // namespace holdfast
