#include "actors/kernel/cell_job.hpp"

namespace holdfast {

void CellJob::interrupt(InterruptCell order) {
  if (ran() == Ran::no) {
    link().close();
    end(Withdrawn{}, Ran::no);
  } else {
    outbox().add_interrupt(cell(), order.request, order.grace);
  }
}

void CellJob::abort() {
  link().close();
  end(Aborted{}, ran());
}

void CellJob::accept(Hello hello, bool ours) {
  const State before = state_;
  if (ours) {
    state_ = hello.remaining ? State::running : State::ended;
  } else {
    // A cell that one greeting showed as started stays started, whatever a later one says.
    state_ = before >= State::running ? State::running : State::not_started;
  }
  if (before == State::connecting) {
    context().secrets_known = true;
    context().port.tell_session(KernelAnswered{context().plan.id, std::move(hello)});
  }
}

void CellJob::end_superseded(const Hello& hello, Ran verdict) {
  note("record_was_behind");
  link().close();
  end(Superseded{hello.fence, hello.remaining ? std::optional(hello.started) : std::nullopt},
      verdict);
}

void CellJob::on_remains(Remains remains) {
  context().secrets_known = true;
  context().port.tell_session(RemainsFound{context().plan.id, std::move(remains)});
}

Reading CellJob::on_frame(Frame frame) {
  if (frame.cell != cell()) {
    return Reading::understood;
  }
  if (is_event(frame.verb)) {
    return on_event(std::move(frame));
  }
  return frame.verb == Verb::refused ? on_refused() : Reading::understood;
}

Reading CellJob::on_refused() {
  if (ran() == Ran::yes || !asked_to_fence()) {
    // The next command's `hello` will show why the kernel refused.
    return Reading::nonsense;
  }
  note("cell_fenced");
  end(Withdrawn{}, Ran::no);
  return Reading::understood;
}

Reading CellJob::on_event(Frame event) {
  if (event.index != next_event_.index) {
    // An earlier one is a repeat; a later one means that something was lost on the way.
    return event.index < next_event_.index ? Reading::understood : Reading::nonsense;
  }
  if (!context().secrets_known) {
    // The start of this reply was lost, and with it the values to mask.
    return Reading::nonsense;
  }
  ++next_event_.index;
  link_restored();
  if (event.verb == Verb::started) {
    note("cell_started");
  }
  context().relay.take(std::move(event), context().services.boot_time());
  if (const auto& finished = context().relay.finished()) {
    if (finished->death) {
      link().close();
    }
    end(*finished, finished->ran());
  }
  return Reading::understood;
}

void CellJob::flush() {
  // Without a greeting, the log comes from the files of a dead kernel.
  const bool serve_calls = link().greeted() && state_ != State::ended && !context().leave_by;
  context().relay.flush(context().services.boot_time(), serve_calls);
}

// `Unreached` may make the session abandon the kernel, so a link that works, however slowly, gives
// `Overdue` instead.
void CellJob::give_up() {
  if (auto gone = gone_with_machine()) {
    note("machine_gone");
    link().close();
    end(std::move(*gone), ran());
    return;
  }
  const bool slow = engaged() && link_is_only_slow();
  const auto& failure = outage().failure();
  // A slow link can explain a silence or a drop, but not a refusal.
  const bool overdue = failure ? slow && failure->outlook == TransportFailure::Outlook::passing
                               : slow || state_ != State::connecting || link().greeted();
  note(overdue ? "call_overdue" : "link_given_up");
  link().close();
  end(overdue ? CellOutcome{Overdue{}} : unreached(), ran());
}

Ran CellJob::ran() const {
  if (context().relay.started() || state_ >= State::running) {
    return Ran::yes;
  }
  return may_have_arrived() ? Ran::unknown : Ran::no;
}

Ran CellJob::ran_before(const Gone& gone) const {
  const Ran known = ran();
  // On `files` a caller's transport may have run a command twice, so the kernel may have had the
  // cell even though the run whose reply came back did not deliver it.
  const bool open =
      known == Ran::unknown || (known == Ran::no && context().plan.wire == Wire::files);
  if (!open || !gone.started || *gone.started > cell()) {
    return known;
  }
  return *gone.started == cell() ? Ran::yes : Ran::no;
}

} // namespace holdfast
