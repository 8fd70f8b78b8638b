#include "actors/kernel/watch_job.hpp"

#include "protocol/base/limits.hpp"

namespace holdfast {

WatchJob::WatchJob(JobContext& context, WatchCell order)
    : CellJob(context,
              {.connect_by = order.connect_by,
               .deadline = order.connect_by,
               .limit = order.deadline,
               .grace = context.plan.reconnect_grace,
               .lasting_wait = context.plan.reconnect_grace},
              order.number, std::move(order.cell_id)) {
  // Only a new command can ask for a log from its start.
  link().close();
  outbox().add({Verb::orphan, cell()});
  context.relay.begin(std::nullopt, {});
}

void WatchJob::work_link(Time now) {
  context().work_link(
      now, context().attach,
      {.follow = next_event(), .prompt = true, .engaged = engaged(), .only_greeting = !engaged()});
}

void WatchJob::on_hello(Hello hello) {
  if (hello.started > cell() && hello.fence >= cell()) {
    end_superseded(hello, Ran::no);
    return;
  }
  if (state() == State::connecting && hello.remaining) {
    outage().move_deadline(now() + *hello.remaining + limits::usable_slack);
  }
  const bool ours = hello.started == cell();
  accept(std::move(hello), ours);
}

// A long log gets more time for as long as new events keep coming.
Reading WatchJob::on_event(Frame event) {
  const std::uint64_t wanted = next_event().index;
  const Reading reading = CellJob::on_event(std::move(event));
  if (next_event().index > wanted) {
    made_progress();
  }
  return reading;
}

Reading WatchJob::on_gone(Gone gone) {
  context().kernel_gone(gone, cell_id());
  if (gone.started > cell()) {
    // The record lost writes: the kernel ran later cells, so it did not die in this one.
    note("record_was_behind");
    end(Superseded{*gone.started}, Ran::no);
  } else {
    const Ran verdict = ran_before(gone);
    end(std::move(gone), verdict);
  }
  return Reading::understood;
}

} // namespace holdfast
