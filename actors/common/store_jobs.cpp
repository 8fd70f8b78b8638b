#include "actors/common/store_jobs.hpp"

#include <algorithm>

namespace holdfast {

void StoreJobs::run(Job job, Time give_up, Then then, const std::string& branch) {
  auto failure = std::make_shared<Failure>();
  awaited_.push_back({last_.advance(), give_up, failure, std::move(then)});
  port_.run_store_job(
      lane_ + branch,
      [&store = services_.records(), job = std::move(job), failure] {
        try {
          job(store);
        } catch (const StoreError& error) {
          *failure = error.what();
        }
      },
      StoreJobDone{last_});
}

void StoreJobs::run_unwatched(Job job) {
  port_.run_store_job(
      lane_,
      [&store = services_.records(), job = std::move(job)] {
        try {
          job(store);
        } catch (const StoreError&) {
          // A directory that fails here fails the next awaited job too, which reports it.
        }
      },
      std::nullopt);
}

void StoreJobs::after_earlier_jobs(Time give_up, std::function<void()> then) {
  run([](RecordStore& /*store*/) {}, give_up,
      [then = std::move(then)](const Failure& /*failure*/) { then(); });
}

void StoreJobs::on_done(StoreJobDone done) {
  if (const auto job = std::ranges::find(awaited_, done.job, &Awaited::id); job != awaited_.end()) {
    const Failure failure = std::move(*job->failure);
    finish(job, failure);
  }
}

void StoreJobs::on_time() {
  while (busy() && services_.now() >= awaited_.front().give_up) {
    finish(awaited_.begin(), "the state directory did not answer in time");
  }
}

std::optional<Time> StoreJobs::next_wake() const {
  return busy() ? std::optional(awaited_.front().give_up) : std::nullopt;
}

void StoreJobs::finish(const std::deque<Awaited>::iterator& job, const Failure& failure) {
  const Then then = std::move(job->then);
  awaited_.erase(job);
  then(failure);
}

} // namespace holdfast
