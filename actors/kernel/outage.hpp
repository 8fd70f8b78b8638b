#pragma once

#include "protocol/backends/failure.hpp"

#include <optional>

namespace holdfast {

/// Decides how long one job goes on trying to reach its kernel.
class Outage {
public:
  struct Terms {
    /// When a job that is not engaged gives up.
    Time connect_by;
    /// When an engaged job gives up. A job that never engages needs neither this nor `grace`.
    Time deadline;
    /// The call's own deadline, which nothing extends.
    Time limit;
    /// How long the link of an engaged job may be down.
    Duration grace{};
    /// How long a closed port or a stopped container is worth waiting for.
    Duration lasting_wait{};
    /// Whether a machine that has yet to start is worth waiting for.
    bool awaits_machine = true;
  };

  enum class Verdict { carry_on, try_once_more, give_up };

  explicit Outage(Terms terms) : terms_(terms) {}

  /// Returns whether this is the start of an outage.
  bool fail(TransportFailure failure, Time now);
  /// Returns how long the link was down, if it was.
  std::optional<Duration> recover(Time now);
  /// For a job whose time counts from its latest progress.
  void extend(Time deadline) { terms_.deadline = terms_.limit = deadline; }
  void move_deadline(Time deadline) { terms_.deadline = deadline; }
  /// A stale connection has used up time that was meant for connecting: leaves room for a fresh
  /// one.
  void allow_fresh_attempt(Time now);
  /// Waiting behind the host's other commands says nothing against the backend. So the attempt is
  /// not given up before `time`, unless it fails or the call runs out of time.
  void wait_in_line(Time time);
  /// Bytes are arriving, so whatever went wrong before, the grace begins anew.
  void restart_grace(Time now) { grace_from_ = now; }
  /// Allows no waiting beyond `time`.
  void hurry(Time time);

  /// A job is `engaged` once the kernel has answered or may have the cell. Before that nothing is
  /// at stake, and it may give up early.
  Verdict judge(Time now, bool engaged);
  [[nodiscard]] Time next_wake(bool engaged) const;

  /// The latest failure, while the link is down.
  [[nodiscard]] const std::optional<TransportFailure>& failure() const { return failure_; }

private:
  enum class LastAttempt { unused, under_way, failed };

  [[nodiscard]] Time give_up_time(bool engaged) const;
  [[nodiscard]] Time end_of_patience(bool engaged) const;
  [[nodiscard]] Time last_attempt_time() const;

  Terms terms_;
  std::optional<TransportFailure> failure_;
  Time since_;
  Time grace_from_;
  Time in_line_until_;
  LastAttempt last_attempt_ = LastAttempt::unused;
  int doubtful_starts_ = 0;
};

} // namespace holdfast
