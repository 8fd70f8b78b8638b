#include "actors/kernel/disposal_job.hpp"

#include "protocol/base/limits.hpp"

namespace holdfast {
namespace {

Outage::Terms disposal_terms(const DisposeKernels& order) {
  const Time ended_by = order.connect_by + limits::orderly_end;
  return {.connect_by = ended_by,
          .limit = ended_by + limits::last_attempt,
          .lasting_wait = limits::farewell,
          // No kernel runs on a machine that is still queued, and a queue can last for days.
          .awaits_machine = order.remove_machine};
}

} // namespace

DisposalJob::DisposalJob(JobContext& context, DisposeKernels order)
    : JobEndingWith(context, disposal_terms(order)), opening_{.mode = Opening::Mode::dispose,
                                                              .dispose = std::move(order.kernels),
                                                              .keep_output = order.keep_output,
                                                              .remove_machine =
                                                                  order.remove_machine} {
  // A command that is attached to a kernel can't be given another opening.
  link().close();
}

Reading DisposalJob::on_frame(Frame frame) {
  if (frame.verb == Verb::disposed) {
    note("kernels_disposed");
    end(Disposed{.unread = frame.index > 0});
  }
  return Reading::understood;
}

} // namespace holdfast
