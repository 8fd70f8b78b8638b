#include "faults/sim/scheduler.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t most_steps_in_a_second = 2'000'000;

} // namespace

std::string_view name_of(Scheduler::Policy policy) {
  return std::array{"fifo", "random", "priority"}.at(static_cast<std::size_t>(policy));
}

Scheduler::Scheduler(Prng& prng)
    : prng_(prng), policy_(prng.pick({Policy::fifo, Policy::random, Policy::priority})),
      rank_seed_(prng.bits()), unfair_steps_(200 + prng.below(2000)) {}

void Scheduler::after(Duration delay, std::function<void()> job) {
  timers_.push_back({now_ + std::max(delay, Duration{}), jobs_.size()});
  jobs_.push_back(std::move(job));
  std::ranges::push_heap(timers_, std::greater{});
}

void Scheduler::hold(HostLife host) {
  held_.insert(host);
  for (const Ready& one : std::exchange(ready_, {})) {
    schedule(one.actor, one.host);
  }
}

void Scheduler::release(HostLife host) {
  held_.erase(host);
  for (const Ready& one : std::exchange(parked_, {})) {
    schedule(one.actor, one.host);
  }
}

void Scheduler::drain(HostLife host) {
  for (;;) {
    const auto next = std::ranges::find(ready_, host, &Ready::host);
    if (next == ready_.end()) {
      return;
    }
    run_actor(static_cast<std::size_t>(next - ready_.begin()));
  }
}

bool Scheduler::step(Duration limit) {
  ++steps_;
  if (now_ > second_began_ + 1s) {
    second_began_ = now_;
    steps_before_this_second_ = steps_;
  }
  if (!urgent_.empty()) {
    const auto job = std::move(urgent_.front());
    urgent_.erase(urgent_.begin());
    job();
  } else if (!ready_.empty()) {
    const std::size_t choice = choose(!timers_.empty() && timers_.front().due <= now_);
    if (choice < ready_.size()) {
      run_actor(choice);
    } else {
      run_timer();
    }
    if (policy_ != Policy::fifo) {
      // Handlers take time, and now and then the whole host is held up, so I/O gets in between.
      now_ += prng_.up_to(prng_.one_in(200) ? Duration{5ms} : 40us);
    }
  } else if (!timers_.empty() && timers_.front().due <= limit) {
    run_timer();
  } else {
    return false;
  }
  return true;
}

bool Scheduler::spinning() const {
  return steps_ - steps_before_this_second_ > most_steps_in_a_second;
}

std::size_t Scheduler::choose(bool timer_due) {
  const std::size_t choices = ready_.size() + (timer_due ? 1 : 0);
  if (policy_ == Policy::random) {
    return prng_.below(choices);
  }
  if (policy_ == Policy::fifo || steps_ > unfair_steps_) {
    return 0;
  }
  if (prng_.one_in(100)) {
    rank_seed_ = prng_.bits();
  }
  const auto rank = [&](std::size_t index) {
    const bool actor = index < ready_.size();
    return Prng(rank_seed_ + (actor ? ready_[index].actor.actor_id() : 0)).bits();
  };
  std::size_t best = 0;
  for (std::size_t index = 1; index < choices; ++index) {
    best = rank(index) > rank(best) ? index : best;
  }
  return best;
}

void Scheduler::run_actor(std::size_t index) {
  const Runnable actor = ready_[index].actor;
  ready_.erase(ready_.begin() + static_cast<std::ptrdiff_t>(index));
  actor.run(1);
}

void Scheduler::run_timer() {
  std::ranges::pop_heap(timers_, std::greater{});
  const Timer timer = timers_.back();
  timers_.pop_back();
  skip_to(timer.due);
  std::exchange(jobs_[timer.job], {})();
}

} // namespace holdfast::faults
