#include "actors/kernel/outage.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {

using Outlook = TransportFailure::Outlook;

namespace {

/// A dropped connection can look like a failed start. This many in a row count as a real failure.
constexpr int doubtful_starts_believed = 4;

} // namespace

bool Outage::fail(TransportFailure failure, Time now) {
  const bool first = !failure_;
  if (first) {
    since_ = grace_from_ = now;
    last_attempt_ = LastAttempt::unused;
  } else if (last_attempt_ == LastAttempt::under_way) {
    last_attempt_ = LastAttempt::failed;
  }
  const bool doubtful =
      failure.code == ErrorCode::start_failed && failure.outlook == Outlook::passing;
  doubtful_starts_ = (first || !doubtful ? 0 : doubtful_starts_) + (doubtful ? 1 : 0);
  if (doubtful_starts_ >= doubtful_starts_believed) {
    failure.outlook = Outlook::lasting;
  }
  failure_ = std::move(failure);
  in_line_until_ = {};
  return first;
}

std::optional<Duration> Outage::recover(Time now) {
  if (!failure_) {
    return std::nullopt;
  }
  failure_.reset();
  return now - since_;
}

void Outage::allow_fresh_attempt(Time now) {
  const Time until = std::min(now + limits::last_attempt, terms_.limit);
  terms_.connect_by = std::max(terms_.connect_by, until);
  terms_.deadline = std::max(terms_.deadline, until);
}

void Outage::wait_in_line(Time time) {
  // Stop short of the limit: a cell sent at the last moment could only end as an orphan.
  in_line_until_ = std::min(time, terms_.limit - limits::deadline_slack);
}

void Outage::hurry(Time time) {
  in_line_until_ = std::min(in_line_until_, time);
  terms_.limit = std::min(terms_.limit, time);
  terms_.connect_by = std::min(terms_.connect_by, time);
  terms_.deadline = std::min(terms_.deadline, time);
}

Outage::Verdict Outage::judge(Time now, bool engaged) {
  if (now >= give_up_time(engaged)) {
    return Verdict::give_up;
  }
  if (engaged && failure_ && last_attempt_ == LastAttempt::unused && now >= last_attempt_time()) {
    last_attempt_ = LastAttempt::under_way;
    return Verdict::try_once_more;
  }
  return Verdict::carry_on;
}

Time Outage::next_wake(bool engaged) const {
  const Time give_up = give_up_time(engaged);
  const bool attempt_ahead = engaged && failure_ && last_attempt_ == LastAttempt::unused;
  return attempt_ahead ? std::min(give_up, last_attempt_time()) : give_up;
}

Time Outage::last_attempt_time() const {
  return std::min(grace_from_ + terms_.grace, terms_.deadline - limits::last_attempt);
}

Time Outage::give_up_time(bool engaged) const {
  return std::max(end_of_patience(engaged), in_line_until_);
}

Time Outage::end_of_patience(bool engaged) const {
  if (!failure_) {
    return engaged ? terms_.deadline : terms_.connect_by;
  }
  if (failure_->outlook == Outlook::machine_gone ||
      (failure_->code == ErrorCode::pending && !terms_.awaits_machine)) {
    return since_;
  }
  if (engaged) {
    const Duration extra = last_attempt_ == LastAttempt::failed ? Duration{} : limits::last_attempt;
    return std::min(terms_.deadline, grace_from_ + terms_.grace + extra);
  }
  if (failure_->outlook == Outlook::passing) {
    return terms_.connect_by;
  }
  const bool lasting = failure_->outlook == Outlook::lasting;
  return std::min(terms_.connect_by, since_ + (lasting ? terms_.lasting_wait : Duration{}));
}

} // namespace holdfast
