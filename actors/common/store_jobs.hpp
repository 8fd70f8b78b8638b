#pragma once

#include "actors/common/services.hpp"
#include "protocol/messages/common.hpp"

#include <deque>
#include <functional>
#include <memory>
#include <optional>

namespace holdfast {

/// How a machine reaches the state directory, which may be slow, without holding up other actors.
class StorePort {
public:
  virtual ~StorePort() = default;
  /// Jobs of one `lane` run in order, away from the actor. With `report`, that message follows.
  virtual void run_store_job(const std::string& lane, std::function<void()> job,
                             std::optional<StoreJobDone> report) = 0;
};

/// One machine's jobs on the state directory, and what it does when each has ended.
class StoreJobs {
public:
  /// A job may run on another thread and outlive the machine, so it owns all that it touches. It
  /// may throw `StoreError`.
  using Job = std::function<void(RecordStore&)>;
  /// Why the job failed, or was not waited for any longer.
  using Failure = std::optional<std::string>;
  using Then = std::function<void(const Failure&)>;

  StoreJobs(Services& services, StorePort& port, std::string lane)
      : services_(services), port_(port), lane_(std::move(lane)) {}

  /// `then` runs once, from `on_done` or `on_time`. A job that is given up may still take effect.
  /// A job with a `branch` waits only for earlier jobs of that branch.
  void run(Job job, Time give_up, Then then, const std::string& branch = {});
  /// Nothing waits for this job, and its failure is not reported.
  void run_unwatched(Job job);
  /// Calls `then` when all earlier jobs have run, unwatched ones included, or else at `give_up`.
  void after_earlier_jobs(Time give_up, std::function<void()> then);

  void on_done(StoreJobDone done);
  void on_time();
  [[nodiscard]] bool busy() const { return !awaited_.empty(); }
  [[nodiscard]] std::optional<Time> next_wake() const;

private:
  struct Awaited {
    StoreJobId id;
    Time give_up;
    std::shared_ptr<Failure> failure;
    Then then;
  };

  void finish(const std::deque<Awaited>::iterator& job, const Failure& failure);

  Services& services_;
  StorePort& port_;
  std::string lane_;
  StoreJobId last_;
  std::deque<Awaited> awaited_;
};

} // namespace holdfast
