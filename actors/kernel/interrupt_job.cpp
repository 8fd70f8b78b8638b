#include "actors/kernel/interrupt_job.hpp"

namespace holdfast {

InterruptJob::InterruptJob(JobContext& context, InterruptFromAside order)
    : JobEndingWith(context, {.connect_by = order.connect_by, .limit = order.connect_by}),
      cell_(order.number), opening_(context.attach), state_(Looking{order.interrupt}) {
  opening_.aside = true;
}

void InterruptJob::on_hello(Hello hello) {
  if (const auto* looking = std::get_if<Looking>(&state_)) {
    // An interrupt for a cell that is not running would raise the kernel's fence, and so refuse a
    // cell that another host is still sending.
    if (!hello.remaining || hello.started != cell_) {
      end(Withdrawn{});
      return;
    }
    outbox().add_interrupt(cell_, looking->interrupt.request, looking->interrupt.grace);
    state_ = Delivering{};
  }
  link().ping_soon();
}

Reading InterruptJob::on_gone(Gone gone) {
  context().kernel_gone(gone, cell_id());
  if (std::holds_alternative<Delivering>(state_)) {
    // A forced interrupt kills the kernel, which then can't confirm it.
    end(InterruptDelivered{});
  } else {
    end(std::move(gone));
  }
  return Reading::understood;
}

bool InterruptJob::end_if_delivered() {
  const bool delivered = std::holds_alternative<Delivering>(state_) && outbox().empty();
  if (delivered) {
    end(InterruptDelivered{});
  }
  return delivered;
}

} // namespace holdfast
