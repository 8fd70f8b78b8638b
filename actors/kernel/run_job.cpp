#include "actors/kernel/run_job.hpp"

namespace holdfast {

RunJob::RunJob(JobContext& context, RunCell order)
    : CellJob(context,
              {.connect_by = order.connect_by,
               .deadline = order.deadline,
               .limit = order.deadline,
               .grace = context.plan.reconnect_grace,
               .lasting_wait = context.plan.reconnect_grace},
              order.number, order.authority.cell_id),
      token_(order.authority.token), prompt_(order.prompt),
      has_tools_(!order.authority.request->tools.empty()),
      last_piece_(context.outbox.add_cell(order.number, order.packs, order.document)) {
  context.relay.begin(std::move(order.authority), order.timeout);
  if (order.number <= context.fence) {
    // The record lost writes, and an operation had the greeting that shows it. This job needs one.
    link().close();
  }
  if (order.whole_output) {
    pulled_.emplace(context.plan, order.number, std::move(order.whole_output));
  }
}

Time RunJob::next_wake() const {
  return *earliest(Job::next_wake(), pulled_ ? pulled_->next_wake() : std::nullopt);
}

void RunJob::on_link_failed() {
  if (pulled_) {
    pulled_->restart();
  }
}

void RunJob::work_link(Time now) {
  const bool sent_before = may_have_arrived();
  context().work_link(now, context().attach,
                      {.follow = greeting_missed_ ? std::nullopt : std::optional(next_event()),
                       .reply_due = context().relay.reply_due(),
                       .prompt = prompt_,
                       .engaged = engaged(),
                       .pulls = pulled_ ? pulled_->pulls(now) : std::vector<Frame>{}});
  if (!sent_before && may_have_arrived()) {
    note("cell_sent");
  }
}

bool RunJob::engaged() const {
  return state() != State::connecting || may_have_arrived();
}

void RunJob::interrupt(InterruptCell order) {
  interrupted_ = true;
  CellJob::interrupt(order);
}

void RunJob::tool_answered(const ToolAnswered& answer) {
  context().relay.answered(answer.id);
  outbox().add_reply(cell(), answer.id, answer.reply);
}

void RunJob::leave(Time by) {
  Job::leave(by);
  // The job stays until the kernel has its interrupt, and knows that nobody will answer its tool
  // calls or pull its output. That is impossible on a `client` backend, whose caller has hung up by
  // now.
  if (may_have_arrived() && (has_tools_ || interrupted_ || pulled_) &&
      !traits_of(context().plan.target.backend).run_by_caller) {
    outbox().add({Verb::orphan, cell()});
    link().ping_soon();
  } else {
    abort();
  }
}

bool RunJob::end_if_delivered() {
  const bool done = context().leave_by && (outbox().empty() || outage().failure());
  if (done) {
    end(Aborted{}, ran());
  }
  return done;
}

void RunJob::on_hello(Hello hello) {
  greeting_missed_ = false;
  const bool ours = hello.started == cell() && hello.token == token_;
  const bool fenced_by_us = interrupted_ && hello.started < cell();
  const bool number_taken = hello.fence >= cell() && !fenced_by_us;
  // A cell that has been sent may yet start once the other ends; only a refusal settles that.
  const bool occupied = hello.remaining && ran() == Ran::no;
  if (ours || !(number_taken || occupied)) {
    accept(std::move(hello), ours);
    return;
  }
  // If hosts have lost their shared lock, this cell may have run and a later one followed it.
  const bool overtaken = hello.started > cell() && outbox().handed_over_earlier(last_piece_);
  end_superseded(hello, overtaken ? ran() : Ran::no);
}

void RunJob::on_remains(Remains remains) {
  // A record that lost writes gives a number out again, so the token tells whose log this is. If
  // the kernel kept no token, the log can be this cell's only if an earlier command carried it.
  if (ran() != Ran::yes) {
    log_is_foreign_ = remains.token.empty() ? !outbox().handed_over_earlier(last_piece_)
                                            : remains.token != token_;
  }
  saw_remains_ = true;
  CellJob::on_remains(std::move(remains));
}

Reading RunJob::on_frame(Frame frame) {
  if (frame.verb != Verb::output || frame.cell != cell() || !pulled_) {
    return CellJob::on_frame(std::move(frame));
  }
  if (!pulled_->take(frame, now())) {
    return Reading::nonsense;
  }
  context().relay.take(std::move(frame), context().services.boot_time());
  return Reading::understood;
}

Reading RunJob::on_event(Frame event) {
  if (!may_have_arrived() || log_is_foreign_) {
    return Reading::understood;
  }
  // If the start of this reply was lost, nothing shows that no other cell has had this number.
  if (ran() != Ran::yes && !link().greeted() && !saw_remains_) {
    greeting_missed_ = context().plan.wire == Wire::files;
    return Reading::nonsense;
  }
  if (pulled_ && event.index == next_event().index && context().secrets_known) {
    pulled_->saw(event);
  }
  return CellJob::on_event(std::move(event));
}

Reading RunJob::on_gone(Gone gone) {
  if (std::exchange(greeting_missed_, false)) {
    // This command asked for no log, so another has to fetch it.
    return Reading::nonsense;
  }
  // If the start of the reply was lost, the last cell may be another one with the same number.
  const bool unproven =
      !link().greeted() && !saw_remains_ && ran() != Ran::yes && gone.started == cell();
  context().kernel_gone(gone, cell_id());
  const bool another_ran_last = log_is_foreign_ && gone.started && ran() != Ran::yes;
  // If hosts have lost their shared lock, this cell may have run before that one.
  const bool overtaken = gone.started > cell() && outbox().handed_over_earlier(last_piece_);
  const Ran verdict = another_ran_last && !overtaken ? Ran::no : ran_before(gone);
  end(std::move(gone), unproven ? Ran::unknown : verdict);
  return Reading::understood;
}

} // namespace holdfast
