#include "actors/platform/state/state_jobs.hpp"

#include <utility>

namespace holdfast {

void StateJobs::run(const std::string& lane, std::function<void()> job, Duration patience,
                    Done done) {
  const std::uint64_t number = ++last_;
  const auto failure = std::make_shared<Failure>();
  world_.run_store_job(
      lane,
      [job = std::move(job), failure] {
        try {
          job();
        } catch (const std::exception& error) {
          *failure = error.what();
        }
      },
      [this, number, failure] { finish(number, *failure); });
  auto give_up = world_.make_alarm(
      [this, number] { finish(number, "the state directory did not answer in time"); });
  give_up->set(world_.now() + patience);
  pending_.emplace(number, PendingJob{std::move(done), std::move(give_up)});
}

void StateJobs::when_idle(std::function<void()> then) {
  if (pending_.empty()) {
    then();
  } else {
    on_idle_ = std::move(then);
  }
}

void StateJobs::finish(std::uint64_t number, const Failure& failure) {
  if (const auto ended = pending_.extract(number)) {
    ended.mapped().done(failure);
  }
  if (pending_.empty() && on_idle_) {
    std::exchange(on_idle_, {})();
  }
}

} // namespace holdfast
