#include "actors/session/aside_interrupts.hpp"

namespace holdfast {

InterruptCell new_interrupt(const SessionContext& context, bool force) {
  // The number is random, so that two hosts' requests differ, and small enough for a frame.
  return {context.services.random() >> 32U, force ? Duration{} : context.settings.interrupt_grace};
}

void AsideInterrupts::send(InterruptCell interrupt, Time give_up, Done done) {
  record_.peek(
      give_up, [this, interrupt, done = std::move(done)](const std::optional<Record>& record) {
        if (!record || !record->kernel || !record->pending) {
          done(false);
          return;
        }
        const KernelHandle& kernel = record->kernel->handle;
        const KernelId actor = kernels_.start(kernel.python, kernel.address, record->engine);
        under_way_[actor] = done;
        context_.port.tell_kernel(actor, InterruptFromAside{*record->pending, interrupt,
                                                            context_.after_connect_timeout()});
      });
}

void AsideInterrupts::on_ended(const InterruptEnded& end) {
  const auto interrupt = under_way_.extract(end.kernel);
  if (!interrupt) {
    return;
  }
  context_.port.tell_kernel(end.kernel, Leave{});
  if (const auto* unreached = std::get_if<Unreached>(&end.outcome)) {
    context_.warn("the interrupt may not have arrived: " + unreached->failure.message);
  }
  interrupt.mapped()(std::holds_alternative<InterruptDelivered>(end.outcome));
}

void AsideInterrupts::leave() const {
  for (const auto& [actor, done] : under_way_) {
    context_.port.tell_kernel(actor, Leave{});
  }
}

} // namespace holdfast
