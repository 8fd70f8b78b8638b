#include "actors/kernel/operation_job.hpp"

#include "protocol/base/limits.hpp"

namespace holdfast {

OperationJob::OperationJob(JobContext& context, RunOperation order)
    : JobEndingWith(context, {.connect_by = order.connect_by,
                              .deadline = order.deadline,
                              .limit = order.deadline,
                              .grace = context.plan.reconnect_grace,
                              .lasting_wait = context.plan.reconnect_grace}),
      order_(std::move(order)), input_(context.plan, context.pump, context.outbox),
      deadline_(order_.deadline) {
  context.pump.begin(*order_.request, std::move(order_.input),
                     "data " + to_hex(context.services.random()));
  if (order_.orphan || !context.secrets_known) {
    // Only a new command brings a `hello`, which also says how long the orphan may yet run.
    link().close();
  } else {
    offer();
  }
}

void OperationJob::offer() {
  if (offers_++ == 0) {
    if (order_.orphan) {
      outbox().add({Verb::orphan, *order_.orphan});
    }
    outbox().add_packs(order_.packs);
  }
  // An id is never 0, and is exact even where it is read as a floating-point number.
  const std::uint64_t id = (context().services.random() >> 12U) + 1;
  const OperationSerial serial = context().operations.advance();
  const Outbox::Mark last_piece = outbox().add_document(
      {.verb = Verb::operate, .index = id},
      with_place(order_.document, serial, std::max(order_.after, context().fence)));
  state_ = Offered{id, serial, last_piece, Inflow(context().plan, {}, id)};
}

void OperationJob::work_link(Time now) {
  Link::Needs needs{.engaged = engaged()};
  input_.read_ahead();
  if (auto* offered = std::get_if<Offered>(&state_)) {
    if (!offered->stopping && order_.request->has_input) {
      input_.send(offered->id, now);
      needs.reply_due = offered->begun && input_.starved();
    }
    needs.pulls = {offered->output.pull(offered->stopping ? 0 : context().pump.room(), now)};
  }
  context().work_link(now, context().attach, std::move(needs));
}

void OperationJob::on_link_failed() {
  input_.restart();
  if (auto* offered = std::get_if<Offered>(&state_)) {
    offered->output.restart();
  }
}

void OperationJob::on_hello(Hello hello) {
  const std::optional<Duration> remaining = hello.remaining;
  if (std::exchange(answered_, true)) {
    return;
  }
  context().secrets_known = true;
  context().port.tell_session(KernelAnswered{context().plan.id, std::move(hello)});
  if (remaining) {
    extend(now() + *remaining + order_.patience);
  }
  if (std::holds_alternative<Greeting>(state_)) {
    offer();
  }
}

Reading OperationJob::on_gone(Gone gone) {
  const Ran before = ran();
  // What has no input changes nothing, so until its output begins, another kernel may take over.
  const bool repeatable = before == Ran::unknown && !order_.request->has_input;
  context().kernel_gone(gone, {});
  // A reply on `files` can lose its greeting, so the lack of one proves nothing there.
  const bool proven = found_dead_ || context().plan.wire != Wire::files;
  end(std::move(gone), repeatable ? Ran::no : proven ? ran() : before, std::nullopt);
  return Reading::understood;
}

Reading OperationJob::on_frame(Frame frame) {
  auto* offered = std::get_if<Offered>(&state_);
  if (offered == nullptr || frame.cell != CellNumber{} || frame.index != offered->id) {
    return Reading::understood;
  }
  if (frame.verb == Verb::taken) {
    return on_taken(*offered, frame);
  }
  if (frame.verb == Verb::output) {
    return on_output(*offered, std::move(frame));
  }
  const auto document = frame.verb == Verb::operated ? ending_.add(std::move(frame)) : std::nullopt;
  if (!document) {
    return Reading::understood;
  }
  auto operated = parse_operated(*document);
  return operated ? on_operated(*offered, std::move(*operated)) : Reading::nonsense;
}

Reading OperationJob::on_taken(Offered& offered, const Frame& frame) {
  const std::uint64_t before = input_.taken();
  if (!input_.confirm(frame.offset, now())) {
    return Reading::nonsense;
  }
  link_restored();
  if (!std::exchange(offered.begun, true) || input_.taken() > before) {
    moved();
  }
  return Reading::understood;
}

Reading OperationJob::on_output(Offered& offered, Frame piece) {
  if (!offered.output.take(piece, now())) {
    return Reading::nonsense;
  }
  link_restored();
  offered.begun = true;
  if (!piece.payload.empty()) {
    context().pump.write(std::move(piece.payload));
    moved();
  }
  return Reading::understood;
}

Reading OperationJob::on_operated(Offered& offered, Operated operated) {
  const bool declined = operated.failure && operated.failure->code == "declined";
  if (!operated.failure && operated.bytes != offered.output.received() && !offered.stopping) {
    return Reading::nonsense;
  }
  // What has input changes the far side, so its caller must hear that the stop came too late.
  const bool done = !operated.failure && operated.bytes == offered.output.received() &&
                    (!offered.stopping || order_.request->has_input);
  if (done) {
    offered.begun = true;
    finish(OperationDone{operated.values});
  } else if (offered.stopping) {
    finish(*offered.stopping);
  } else if (!declined) {
    finish(std::move(*operated.failure));
  } else if (offered.begun || offers_ >= limits::operation_offers) {
    finish(
        OperationFailure{"interrupted", "Another Holdfast process has used this kernel meanwhile"});
  } else {
    note("operation_declined");
    context().operations = std::max(context().operations, operated.operations);
    context().fence = std::max(context().fence, operated.fence);
    input_.restart();
    offer();
  }
  return Reading::understood;
}

void OperationJob::pump_moved() {
  if (const auto& failure = context().pump.failure()) {
    stop(*failure);
  } else if (!outage().failure()) {
    extend(now() + order_.patience);
  }
}

void OperationJob::moved() {
  made_progress();
  if (!stopping() && deadline_ > now() + order_.patience) {
    // The orphan has ended early, and the rest of its time is not the operation's.
    deadline_ = now() + order_.patience;
    outage().extend(deadline_);
  }
  extend(now() + order_.patience);
}

// The session writes each new deadline down for other hosts, so small steps are left out.
void OperationJob::extend(Time deadline) {
  if (!stopping() && deadline > deadline_ + order_.patience / 8) {
    deadline_ = deadline;
    outage().extend(deadline);
    context().port.tell_session(OperationExtended{context().plan.id, deadline});
  }
}

void OperationJob::stop(OperationOutcome outcome) {
  if (ran() == Ran::no) {
    link().close();
    finish(std::move(outcome));
    return;
  }
  auto& offered = std::get<Offered>(state_);
  if (offered.stopping) {
    return;
  }
  offered.stopping = std::move(outcome);
  input_.restart();
  outbox().add({.verb = Verb::abandon, .index = offered.id, .offset = offered.serial.value});
  const Time by =
      std::min<Time>(now() + limits::farewell, context().leave_by.value_or(Time::max()));
  outage().extend(by);
  outage().hurry(by);
}

void OperationJob::leave(Time by) {
  stop(Aborted{});
  Job::leave(by);
  // The caller of a `client` backend has hung up by now, and runs no further command.
  if (!report() && traits_of(context().plan.target.backend).run_by_caller) {
    link().close();
    finish(Aborted{});
  }
}

void OperationJob::give_up() {
  if (!stopping() && !outage().failure() && ran() != Ran::no && (answered_ || link().greeted())) {
    note("operation_overdue");
    stop(Overdue{});
    work_link(now());
    return;
  }
  link().close();
  if (stopping()) {
    finish(*std::get<Offered>(state_).stopping);
  } else if (auto gone = gone_with_machine()) {
    note("machine_gone");
    finish(std::move(*gone));
  } else {
    note("link_given_up");
    finish(unreached());
  }
}

Time OperationJob::commit_by() const {
  const Time by = stopping() ? now() : std::min(deadline_, now() + order_.patience);
  return std::max<Time>(by, now() + limits::shortest_store_wait) + limits::deadline_margin;
}

Ran OperationJob::ran() const {
  const auto* offered = std::get_if<Offered>(&state_);
  if (offered == nullptr) {
    return Ran::no;
  }
  return offered->begun                              ? Ran::yes
         : outbox().handed_over(offered->last_piece) ? Ran::unknown
                                                     : Ran::no;
}

bool OperationJob::stopping() const {
  const auto* offered = std::get_if<Offered>(&state_);
  return offered != nullptr && offered->stopping;
}

} // namespace holdfast
