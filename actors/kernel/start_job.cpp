#include "actors/kernel/start_job.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {
namespace {

Outage::Terms start_terms(const StartKernel& order) {
  const Duration to_end_old_kernels = order.dispose.empty() ? Duration{} : limits::orderly_end;
  return {.connect_by = std::min(order.connect_by + to_end_old_kernels, order.deadline),
          .limit = order.deadline};
}

} // namespace

StartJob::StartJob(JobContext& context, StartKernel order)
    : JobEndingWith(context, start_terms(order)), opening_{.mode = Opening::Mode::spawn,
                                                           .dispose = std::move(order.dispose),
                                                           .spawn_options =
                                                               std::move(order.spawn_options)} {}

void StartJob::on_hello(Hello hello) {
  note("kernel_started");
  context().secrets_known = true;
  context().adopt(hello.address);
  end(std::move(hello));
}

// Retry once if a kernel dies while starting; a second death fails the job.
Reading StartJob::on_gone(Gone gone) {
  using Outlook = TransportFailure::Outlook;
  note("kernel_stillborn");
  const Outlook outlook = state_ == State::replacing ? Outlook::lasting : Outlook::passing;
  state_ = State::replacing;
  // Under the old id, the next command would find the dead kernel again.
  opening_.spawn_options.id = to_hex(context().services.random());
  link().reject(now());
  link_failed({ErrorCode::start_failed, outlook, false,
               "The kernel died as it started: " + gone.death.detail});
  return Reading::understood;
}

// Repeating a start that was called off could make the machine again after a close has removed it.
void StartJob::on_link_failed() {
  if (context().leave_by && traits_of(context().plan.target.backend).makes_machines) {
    outage().hurry(now());
  }
}

Reading StartJob::on_cannot(Refusal refusal) {
  link().close();
  end(std::move(refusal));
  return Reading::understood;
}

} // namespace holdfast
