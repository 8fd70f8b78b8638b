#pragma once

#include "actors/kernel/dialer.hpp"
#include "actors/kernel/link.hpp"

namespace holdfast {

/// The `files` wire: a series of short commands. Each takes the outbox in its stdin, waits briefly
/// on the far side for events, and closes its reply with `end`.
class PollingLink final : public Link {
public:
  PollingLink(KernelPort& port, Outbox& outbox, const KernelPlan& plan);

  void work(Time now, const Opening& opening, const Needs& needs) override;
  void rest(Time now) override { dialer_.rest(now); }
  [[nodiscard]] std::optional<Time> next_wake() const override;
  /// Does nothing, because every command that carries frames ends them with a ping.
  void ping_soon() override {}
  /// Does nothing, because no command is kept for the next job.
  void suspect() override {}

  [[nodiscard]] bool carries(CommandId command) const override { return dialer_.carries(command); }
  [[nodiscard]] bool greeted() const override { return dialer_.state() == Dialer::State::greeted; }
  void heard(const Frame& frame, Time now) override;
  void bytes_moved(Time now) override;
  bool ended(const CommandEnded& end, Time now) override;
  std::optional<TransportFailure> check_silence(Time now) override;

  void reject(Time now) override;
  void close() override;

private:
  /// Of the present command.
  enum class Reply {
    awaited,
    /// Only the command's exit is left to wait for, and however it ends, that is no failure.
    complete,
  };

  void launch(Time now, Opening opening, const Needs& needs);
  void take_frames(std::string& frames, std::size_t room);
  [[nodiscard]] bool down() const { return dialer_.state() == Dialer::State::down; }
  [[nodiscard]] bool awaits_caller() const { return reply_due_ && outbox_.empty(); }
  [[nodiscard]] Time launch_time() const;
  [[nodiscard]] Duration allowed_silence() const;

  Outbox& outbox_;
  Dialer dialer_;
  const std::size_t input_limit_;
  Reply reply_ = Reply::awaited;

  // A tool's reply can't overtake a command that waits on the far side. So while the caller owes
  // one, the link waits on this side instead, and polls only briefly, at growing intervals. It does
  // the same while an operation's input is late, when each command would return at once.
  bool reply_due_ = false;
  Duration poll_pause_{};
  Time poll_at_;
};

/// The most that the stdin of one `files` command may hold.
std::size_t files_input_limit(const BackendAddress& backend);

} // namespace holdfast
