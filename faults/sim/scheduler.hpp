#pragma once

#include "actors/runtime/world.hpp"
#include "faults/play/history.hpp"
#include "faults/scenario/prng.hpp"

#include <deque>
#include <functional>
#include <set>
#include <vector>

namespace holdfast::faults {

/// The virtual clock, and the seeded choice of what happens next.
class Scheduler {
public:
  enum class Policy {
    /// As the real loop does: actors in the order of their mail, then I/O and timers.
    fifo,
    /// Any actor with mail, or the next thing that is due.
    random,
    /// Each actor has a rank, and the highest runs: some starve while others race ahead. After a
    /// drawn number of steps the run goes on in turn, so that it is fair in the end.
    priority,
  };

  explicit Scheduler(Prng& prng);

  [[nodiscard]] Policy policy() const { return policy_; }
  [[nodiscard]] Duration now() const { return now_; }

  void after(Duration delay, std::function<void()> job);
  /// Runs `job` before any actor or other job.
  void urgently(std::function<void()> job) { urgent_.push_back(std::move(job)); }
  void schedule(Runnable actor, HostLife host) {
    (is_held(host) ? parked_ : ready_).push_back({actor, host});
  }

  /// None of that host's actors runs until it is released.
  void hold(HostLife host);
  void release(HostLife host);
  [[nodiscard]] bool is_held(HostLife host) const { return held_.contains(host); }

  /// Runs one host's actors until none has mail.
  void drain(HostLife host);
  /// Does one thing. If nothing is left to do by `limit`, returns false.
  bool step(Duration limit);
  void skip_to(Duration time) { now_ = std::max(now_, time); }
  /// Whether so many steps have run in one simulated second that the actors must be in an endless
  /// loop.
  [[nodiscard]] bool spinning() const;

private:
  struct Ready {
    Runnable actor;
    HostLife host;
  };

  struct Timer {
    Duration due;
    /// Its index in `jobs_`, which is also the order in which timers were set.
    std::size_t job;

    friend auto operator<=>(const Timer&, const Timer&) = default;
  };

  /// An index into `ready_`, or its size for the timer that is due.
  std::size_t choose(bool timer_due);
  void run_actor(std::size_t index);
  void run_timer();

  Prng& prng_;
  Policy policy_;
  std::uint64_t rank_seed_;
  std::uint64_t unfair_steps_;
  Duration now_{};

  std::uint64_t steps_ = 0;
  Duration second_began_{};
  std::uint64_t steps_before_this_second_ = 0;
  std::vector<Ready> ready_;
  std::set<HostLife> held_;
  std::vector<Ready> parked_;
  std::vector<Timer> timers_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::function<void()>> urgent_;
};

std::string_view name_of(Scheduler::Policy policy);

} // namespace holdfast::faults
