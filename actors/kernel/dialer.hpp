#pragma once

#include "actors/kernel/link.hpp"

namespace holdfast {

/// The part that both kinds of link share: the life of the present command, how long its first
/// answer may take, and the pause before the next command after a failure.
class Dialer {
public:
  enum class State {
    /// There is no command.
    down,
    /// No frame has come yet. The backend times this wait, since it knows when the command started.
    calling,
    /// Frames have come, but no `hello`: a disposal's answer, or the log of a dead kernel.
    answering,
    /// The kernel has said `hello`.
    greeted,
  };

  Dialer(KernelPort& port, Outbox& outbox, Duration connect_timeout);

  /// `far_wait` is how long the far side may hold its answer back.
  void launch(CommandInput input, Duration far_wait, const Link::Needs& needs, Time now);
  void write(std::string bytes, bool asks_for_pong);
  void heard(const Frame& frame, Time now);
  /// Silence counts from `now`.
  void restart_silence(Time now) { last_heard_ = now; }

  // The ways back to `down`.

  void ended(const CommandEnded& end);
  /// Drops the command, and forgets the pause and the patience that earlier ones led to.
  void close();
  /// Drops the command, and has later ones avoid its connection.
  void distrust();
  /// Distrusts a command that has answered and then been silent for `allowed`.
  std::optional<TransportFailure> check_silence(Duration allowed, Time now);

  /// Puts off the next command. The pause doubles with each failure in a row.
  void back_off(Time now);
  void reset_back_off() { retry_pause_ = {}; }

  /// Between jobs the command is kept for the next one, until `limits::idle_link` has passed.
  void rest(Time now);
  /// `limits::idle_link` counts from `now`.
  void prolong_rest(Time now) { resting_since_ = now; }
  /// Ends the rest, and returns whether there was one.
  bool resume();
  [[nodiscard]] bool resting() const { return resting_since_.has_value(); }
  /// When a resting command is closed.
  [[nodiscard]] std::optional<Time> idle_deadline() const;

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool carries(CommandId command) const {
    return state_ != State::down && command_ == command;
  }
  [[nodiscard]] Time last_heard() const { return last_heard_; }
  [[nodiscard]] Time retry_at() const { return retry_at_; }
  /// True if a command has failed and no kernel has said `hello` since.
  [[nodiscard]] bool last_failed() const { return last_failed_; }

  [[nodiscard]] Duration stall() const { return stall_; }
  [[nodiscard]] Duration heartbeat() const;
  /// How long a first answer may take while the job is not engaged.
  [[nodiscard]] Duration first_patience() const;

private:
  KernelPort& port_;
  Outbox& outbox_;
  const Duration connect_timeout_;
  const Duration stall_;
  State state_ = State::down;
  std::optional<Time> resting_since_ = Time{};

  // The present command.
  CommandId command_;
  Time launched_at_;
  Time last_heard_;
  Duration patience_{};

  // What earlier commands have shown.
  bool last_failed_ = false;
  Duration learned_patience_{};
  Duration retry_pause_{};
  Time retry_at_;
};

} // namespace holdfast
