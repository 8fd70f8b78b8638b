#include "protocol/machines/kernel/kernel_machine.hpp"
#include "protocol/model/limits.hpp"

namespace holdfast {

KernelMachine::Job& KernelMachine::begin(Job::Kind kind, Time connect_by, Time call_deadline,
                                         Duration lasting_wait) {
  const Time deadline = kind == Job::Kind::run ? call_deadline : connect_by;
  return job_.emplace(Job{
      kind, Outage({connect_by, deadline, call_deadline, plan_.reconnect_grace, lasting_wait})});
}

void KernelMachine::on(StartKernel order) {
  begin(Job::Kind::start, order.connect_by, order.deadline, {});
  link_.aim({.mode = Opening::Mode::spawn,
             .dispose = std::move(order.dispose),
             .birth = std::move(order.birth)});
}

void KernelMachine::on(RunCell order) {
  Job& job = begin(Job::Kind::run, order.connect_by, order.deadline, plan_.reconnect_grace);
  job.cell_id = order.authority.cell_id;
  job.position = {order.number};
  job.token = order.authority.token;
  job.prompt = order.prompt;
  job.has_tools = !order.authority.request->tools.empty();
  job.cell_mark = link_.outbox().add_document({Verb::cell, order.number}, order.document);
  relay_.begin(std::move(order.authority), order.timeout);
}

void KernelMachine::on(WatchCell order) {
  Job& job = begin(Job::Kind::watch, order.connect_by, order.deadline, plan_.reconnect_grace);
  job.cell_id = std::move(order.cell_id);
  job.position = {order.number};
  job.prompt = true;
  // Only a new command can ask for a log from its start.
  link_.close();
  link_.outbox().add({Verb::orphan, order.number});
  relay_.begin(std::nullopt, {});
}

void KernelMachine::on(DisposeKernels order) {
  begin(Job::Kind::dispose, order.connect_by, order.connect_by + limits::last_attempt,
        limits::farewell);
  link_.close();
  link_.aim({.mode = Opening::Mode::dispose, .dispose = std::move(order.kernels)});
}

void KernelMachine::on(InterruptCell /*order*/) {
  if (!job_ || !job_->follows_cell() || job_->interrupted) {
    return;
  }
  if (ran() == Ran::no) {
    link_.close();
    end_job(Withdrawn{}, Ran::no);
    return;
  }
  job_->interrupted = true;
  link_.outbox().add({Verb::interrupt, job_->position.cell});
}

void KernelMachine::on(AbortJob /*order*/) {
  if (job_) {
    link_.close();
    end_job(Aborted{}, ran());
  }
}

// A start goes on so that its kernel can be killed, and a disposal so that it is done.
void KernelMachine::on(Leave /*order*/) {
  if (leave_by_) {
    return;
  }
  leave_by_ = services_.now() + limits::farewell;
  if (!job_) {
    return;
  }
  job_->outage.hurry(*leave_by_);
  // Without word, the cell's tool calls would wait for the next host. A client has hung up by now.
  const bool owes_word = sent() && (job_->has_tools || job_->interrupted) &&
                         plan_.target.backend.kind != BackendKind::client;
  if (owes_word) {
    link_.outbox().add({Verb::orphan, job_->position.cell});
    link_.ping_soon();
  } else if (job_->follows_cell()) {
    on(AbortJob{});
  }
}

void KernelMachine::on(const ToolAnswered& answer) {
  if (job_ && job_->kind == Job::Kind::run) {
    relay_.answered(answer.id);
    link_.outbox().add_document({Verb::reply, job_->position.cell, answer.id.value},
                                reply_document(answer.reply));
  }
}

} // namespace holdfast
