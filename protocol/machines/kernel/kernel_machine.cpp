#include "protocol/machines/kernel/kernel_machine.hpp"

#include <array>

namespace holdfast {

KernelMachine::KernelMachine(Services& services, KernelPort& port, KernelPlan plan)
    : services_(services), port_(port), plan_(std::move(plan)),
      journal_(services, "kernel", plan_.target.owner.name()), link_(port, plan_),
      relay_(port, plan_.id) {
  if (plan_.address) {
    link_.aim_at(*plan_.address);
  }
}

void KernelMachine::handle(ToKernel message) {
  std::visit([this](auto& content) { on(std::move(content)); }, message);
  advance();
}

std::optional<Time> KernelMachine::next_wake() const {
  return job_ ? earliest(link_.next_wake(), job_->outage.next_wake(engaged())) : link_.next_wake();
}

std::string KernelMachine::waiting_for() const {
  constexpr std::array goals{"its start", "the end of cell ", "the end of orphaned cell ",
                             "its disposal"};
  std::string text = "kernel of " + journal_.owner() + ": ";
  if (!job_) {
    return text + (relay_.waits_for_poller() ? "its poller to end" : "a job");
  }
  text += goals.at(static_cast<std::size_t>(job_->kind)) + job_->cell_id;
  const auto& failure = job_->outage.failure();
  return failure ? text + ", with the link down (" + failure->message + ")" : text;
}

void KernelMachine::advance() {
  const Time now = services_.now();
  if (job_) {
    pursue(*job_, now);
  }
  if (job_) {
    return;
  }
  link_.rest(now);
  if (leave_by_ && !relay_.waits_for_poller()) {
    link_.close();
    stopped_ = true;
    port_.tell_session(KernelStopped{plan_.id});
  }
}

void KernelMachine::pursue(Job& job, Time now) {
  if (auto failure = link_.check_silence(now)) {
    note("link_stalled");
    job.outage.allow_fresh_attempt(now);
    link_failed(std::move(*failure));
  }
  if (leave_by_ && job.kind == Job::Kind::run && (link_.outbox().empty() || job.outage.failure())) {
    end_job(Aborted{}, ran());
    return;
  }
  const Outage::Verdict verdict = job.outage.judge(now, engaged());
  if (verdict == Outage::Verdict::give_up) {
    give_up();
    return;
  }
  if (verdict == Outage::Verdict::try_once_more) {
    link_.close();
  }
  const bool sent_before = sent();
  link_.work(now,
             {job.follows_cell() ? std::optional(job.position) : std::nullopt, relay_.reply_due(),
              job.prompt, engaged(), job.kind == Job::Kind::watch && !job.greeted});
  if (sent() && !sent_before) {
    note("cell_sent");
  }
}

void KernelMachine::on(QueueMoved news) {
  if (job_ && link_.carries(news.command)) {
    job_->outage.wait_in_line(services_.now() + plan_.connect_timeout);
  }
}

void KernelMachine::link_failed(TransportFailure failure) {
  const std::string code(name_of(failure.code));
  const bool refused = failure.never_connected;
  if (job_->outage.fail(std::move(failure), services_.now())) {
    note("link_broken", {{"error_code", code}, {"never_connected", refused}});
  }
}

void KernelMachine::link_restored() {
  if (const auto down = job_->outage.recover(services_.now())) {
    note("link_restored", {{"seconds", to_seconds(*down)}, {"mid_cell", relay_.started()}});
  }
}

void KernelMachine::give_up() {
  Outcome outcome = Overdue{};
  if (const auto& failure = job_->outage.failure()) {
    outcome = Unreached{*failure};
  } else if (!job_->follows_cell() || !(job_->greeted || link_.greeted())) {
    outcome = Unreached{{.message = "The backend did not answer in time"}};
  }
  note(std::holds_alternative<Overdue>(outcome) ? "call_overdue" : "link_given_up");
  link_.close();
  end_job(std::move(outcome), ran());
}

void KernelMachine::end_job(Outcome outcome, Ran ran) {
  job_.reset();
  link_.outbox().clear();
  relay_.end_job(std::move(outcome), ran);
}

bool KernelMachine::sent() const {
  return job_->kind == Job::Kind::run && link_.outbox().handed_over(job_->cell_mark);
}

bool KernelMachine::engaged() const {
  return job_->follows_cell() && (job_->greeted || sent());
}

Ran KernelMachine::ran() const {
  if (relay_.started() || job_->known_started) {
    return Ran::yes;
  }
  return sent() || job_->kind == Job::Kind::watch ? Ran::unknown : Ran::no;
}

void KernelMachine::note(std::string_view what, Facts facts) const {
  journal_.note(what, job_ ? job_->cell_id : std::string{}, std::move(facts));
}

} // namespace holdfast
