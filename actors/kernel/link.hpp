#pragma once

#include "actors/kernel/kernel_port.hpp"
#include "actors/kernel/outbox.hpp"

#include <memory>
#include <optional>

namespace holdfast {

/// Keeps one command at a time going to a kernel: starts it, sends the outbox through it, notices
/// silence and starts the next. Its owner reads the frames and decides when to give up.
/// `StreamLink` and `PollingLink` are the two kinds.
class Link {
public:
  /// What the job needs of the link at this moment.
  struct Needs {
    /// The next event that a new command should ask for.
    std::optional<LogPosition> follow;
    /// The caller owes a tool reply, or more of an operation's input.
    bool reply_due = false;
    /// The caller looks at output before the cell ends.
    bool prompt = false;
    /// The kernel has answered this job or may have its cell, so silence must be noticed quickly.
    bool engaged = false;
    /// The job has yet to learn whether its kernel is there, and must not wait for events.
    bool only_greeting = false;
    /// The host was stopped or asleep while the link rested, so it has been quiet for longer than
    /// the clock shows.
    bool slept = false;
    /// The job's `pull` frames as they stand. They are not in the outbox, because a new command
    /// needs the latest ones, confirmed or not.
    std::vector<Frame> pulls;
  };

  virtual ~Link() = default;

  /// Does what is due for a job; a new command begins with `opening`. Call it after every message.
  virtual void work(Time now, const Opening& opening, const Needs& needs) = 0;
  /// Takes the place of `work` between jobs.
  virtual void rest(Time now) = 0;
  [[nodiscard]] virtual std::optional<Time> next_wake() const = 0;
  /// Asks for confirmation of what is in the outbox, without waiting for a heartbeat.
  virtual void ping_soon() = 0;

  [[nodiscard]] virtual bool carries(CommandId command) const = 0;
  /// Whether the kernel has said `hello` on the present command.
  [[nodiscard]] virtual bool greeted() const = 0;
  virtual void heard(const Frame& frame, Time now) = 0;
  /// The command's answer is on the way, or may be queued behind others that are.
  virtual void bytes_moved(Time now) = 0;
  /// The command may be dead, so until it is heard again the next job should try it first.
  virtual void suspect() = 0;
  /// Returns whether the command ended before it had done its work.
  virtual bool ended(const CommandEnded& end, Time now) = 0;
  /// Gives up a command that has gone silent, and returns that as a failure.
  virtual std::optional<TransportFailure> check_silence(Time now) = 0;

  /// Gives up a command that made no sense. Another follows after a pause.
  virtual void reject(Time now) = 0;
  /// Ends the command; the next `work` starts another at once.
  virtual void close() = 0;
};

/// The link for the plan's wire. `port` and `outbox` must outlive it.
std::unique_ptr<Link> make_link(KernelPort& port, Outbox& outbox, const KernelPlan& plan);

/// The opening of a command that attaches to `kernel`.
Opening attach_opening(KernelAddress kernel, const KernelPlan& plan);

/// The silence after which a link counts as broken.
Duration stall_time(Duration connect_timeout);

} // namespace holdfast
