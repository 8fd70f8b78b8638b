#include "actors/kernel/job_context.hpp"

#include "protocol/base/limits.hpp"

namespace holdfast {

JobContext::JobContext(Services& its_services, KernelPort& its_port, KernelPlan its_plan)
    : services(its_services), port(its_port), plan(std::move(its_plan)),
      history(services, "kernel", plan.target.owner.name()), link(make_link(port, outbox, plan)),
      relay(port, plan.id), pump(port) {
  if (plan.address) {
    adopt(*plan.address);
  }
}

void JobContext::adopt(KernelAddress kernel) {
  plan.address = kernel;
  attach = attach_opening(std::move(kernel), plan);
}

void JobContext::work_link(Time now, const Opening& opening, Link::Needs needs) {
  needs.slept = services.boot_time() - now > slept + limits::trusted_quiet;
  link->work(now, opening, needs);
}

void JobContext::kernel_gone(const Gone& gone, const std::string& cell_id) {
  history.note("kernel_gone", cell_id, {{"cause", std::string(name_of(gone.death.cause))}});
  retract_unless_greeted();
  link->close();
}

void JobContext::retract_unless_greeted() {
  if (!link->greeted()) {
    outbox.retract();
  }
}

void JobContext::job_ended() {
  measure_sleep_from_now();
  outbox.clear();
}

void JobContext::measure_sleep_from_now() {
  slept = services.boot_time() - services.now();
}

} // namespace holdfast
