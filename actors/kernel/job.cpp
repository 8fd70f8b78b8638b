#include "actors/kernel/job.hpp"

namespace holdfast {

void Job::pursue(Time now) {
  if (auto failure = link().check_silence(now)) {
    note("link_stalled");
    outage_.allow_fresh_attempt(now);
    link_failed(std::move(*failure));
  }
  if (end_if_delivered()) {
    return;
  }
  const Outage::Verdict verdict = outage_.judge(now, engaged());
  if (verdict == Outage::Verdict::give_up) {
    give_up();
    return;
  }
  if (verdict == Outage::Verdict::try_once_more) {
    link().close();
  }
  work_link(now);
}

std::string Job::waiting_for() const {
  const auto& failure = outage_.failure();
  return failure ? goal() + ", with the link down (" + failure->message + ")" : goal();
}

void Job::queue_moved() {
  outage_.wait_in_line(now() + context_.plan.connect_timeout);
}

void Job::made_progress() {
  last_progress_ = now();
  outage_.restart_grace(*last_progress_);
  outage_.wait_in_line(*last_progress_ + context_.plan.connect_timeout);
}

void Job::command_failed(const CommandEnded& end) {
  if (end.stale) {
    outage_.allow_fresh_attempt(now());
  }
  if (!end.silent) {
    // The link broke, so earlier progress is no reason to call it slow.
    last_progress_.reset();
  }
  link_failed(end.failure);
}

void Job::command_refused(std::string reason) {
  context_.retract_unless_greeted();
  link().reject(now());
  link_failed(
      {ErrorCode::start_failed, TransportFailure::Outlook::permanent, true, std::move(reason)});
}

void Job::link_failed(TransportFailure failure) {
  on_link_failed();
  ++failures_;
  const std::string code(name_of(failure.code));
  const bool never_connected = failure.never_connected;
  if (outage_.fail(std::move(failure), now())) {
    note("link_broken", {{"error_code", code}, {"never_connected", never_connected}});
  }
}

void Job::link_restored() {
  if (const auto down = outage_.recover(now())) {
    note("link_restored", {{"seconds", to_seconds(*down)}, {"mid_cell", context_.relay.started()}});
  }
}

Unreached Job::unreached() const {
  return {
      outage_.failure().value_or(TransportFailure{.message = "The backend did not answer in time"}),
      failures_ == 1};
}

std::optional<Gone> Job::gone_with_machine() const {
  const auto& failure = outage_.failure();
  if (!failure || failure->outlook != TransportFailure::Outlook::machine_gone ||
      !traits_of(context_.plan.target.backend).makes_machines) {
    return std::nullopt;
  }
  return Gone{{.cause = failure->cause}};
}

bool Job::link_is_only_slow() const {
  return last_progress_ && now() < *last_progress_ + stall_time(context_.plan.connect_timeout);
}

void Job::note(std::string_view what, Facts facts) const {
  context_.history.note(what, cell_id_, std::move(facts));
}

} // namespace holdfast
