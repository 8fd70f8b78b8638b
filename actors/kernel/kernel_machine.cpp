#include "actors/kernel/kernel_machine.hpp"

#include "protocol/base/limits.hpp"

namespace holdfast {

namespace {

template <class Kind> auto take_report(Kind& job) {
  return std::move(*job.report());
}

auto take_report(OperationJob& job) {
  return std::pair(std::move(*job.report()), job.commit_by());
}

} // namespace

void KernelMachine::handle(ToKernel message) {
  std::visit([this](auto& content) { on(std::move(content)); }, message);
  report_if_ended();
  const Time now = context_.services.now();
  if (job_ != nullptr) {
    job_->pursue(now);
    report_if_ended();
  }
  if (job_ == nullptr) {
    idle(now);
  }
}

std::optional<Time> KernelMachine::next_wake() const {
  const auto link_wake = context_.link->next_wake();
  return earliest(link_wake, job_ != nullptr ? job_->next_wake() : context_.pump.next_wake());
}

std::string KernelMachine::waiting_for() const {
  const std::string name = "kernel of " + context_.history.owner() + ": ";
  if (job_ != nullptr) {
    return name + job_->waiting_for();
  }
  if (context_.pump.ending()) {
    return name + "this machine's disk";
  }
  return name + (context_.relay.waits_for_poller() ? "its poller to end" : "a job");
}

void KernelMachine::idle(Time now) {
  context_.link->rest(now);
  if (context_.leave_by) {
    context_.pump.hurry(*context_.leave_by + limits::shortest_store_wait);
  }
  context_.pump.on_time(now);
  if (context_.leave_by && !context_.relay.waits_for_poller() && !context_.pump.ending()) {
    context_.link->close();
    stopped_ = true;
    context_.port.tell_session(KernelStopped{context_.plan.id});
  }
}

void KernelMachine::report_if_ended() {
  std::visit(
      [this]<class Kind>(Kind& job) {
        if constexpr (std::is_base_of_v<Job, Kind>) {
          if (job.report()) {
            auto ended = take_report(job);
            job_ = nullptr;
            jobs_.emplace<std::monostate>();
            context_.job_ended();
            report(std::move(ended));
          }
        }
      },
      jobs_);
}

void KernelMachine::report(StartEnded ended) {
  const bool started = std::holds_alternative<Hello>(ended.outcome);
  context_.port.tell_session(std::move(ended));
  if (started && context_.leave_by) {
    // The session has left and will not record this kernel, so nobody else could kill it.
    on(DisposeKernels{{*context_.plan.address}, *context_.leave_by});
  }
}

void KernelMachine::report(CellEnded ended) {
  context_.relay.end(std::move(ended));
}

void KernelMachine::on(InterruptCell order) {
  if (auto* cell = dynamic_cast<CellJob*>(job_)) {
    cell->interrupt(order);
  }
}

void KernelMachine::on(AbortJob /*order*/) {
  if (auto* cell = dynamic_cast<CellJob*>(job_)) {
    cell->abort();
  } else if (auto* operation = std::get_if<OperationJob>(&jobs_)) {
    operation->abort();
  }
}

void KernelMachine::on(StoreJobDone done) {
  if (auto* operation = std::get_if<OperationJob>(&jobs_);
      context_.pump.on_done(done) && operation != nullptr) {
    operation->pump_moved();
  }
}

void KernelMachine::on(Leave /*order*/) {
  if (context_.leave_by) {
    return;
  }
  context_.leave_by = context_.services.now() + limits::farewell;
  if (job_ != nullptr) {
    job_->leave(*context_.leave_by);
  }
}

void KernelMachine::on(const ToolAnswered& answer) {
  if (auto* run = std::get_if<RunJob>(&jobs_)) {
    run->tool_answered(answer);
  }
}

void KernelMachine::on(QueueMoved moved) {
  if (job_ != nullptr && context_.link->carries(moved.command)) {
    job_->queue_moved();
  }
}

void KernelMachine::on(BytesMoving moving) {
  if (job_ != nullptr && context_.link->carries(moving.command)) {
    context_.link->bytes_moved(context_.services.now());
    job_->made_progress();
  }
}

void KernelMachine::on(CommandSuspected suspected) {
  if (context_.link->carries(suspected.command)) {
    context_.link->suspect();
  }
}

void KernelMachine::on(const CommandEnded& end) {
  if (!context_.link->carries(end.command)) {
    return;
  }
  const bool failed = context_.link->ended(end, context_.services.now());
  if (failed && job_ != nullptr) {
    job_->command_failed(end);
  }
}

void KernelMachine::on(FramesArrived arrival) {
  const Time now = context_.services.now();
  for (Frame& frame : arrival.frames) {
    // An earlier frame of the batch may have closed the command.
    if (!context_.link->carries(arrival.command)) {
      break;
    }
    context_.link->heard(frame, now);
    if (job_ == nullptr) {
      context_.measure_sleep_from_now();
    }
    const Verb verb = frame.verb;
    Answer answer = answers_.read(std::move(frame));
    const auto read_content = [this](auto& content) { return this->read(std::move(content)); };
    if (std::visit(read_content, answer) == Reading::nonsense) {
      reject(verb, now);
    }
    report_if_ended();
  }
  if (job_ != nullptr) {
    job_->flush();
  }
}

void KernelMachine::reject(Verb verb, Time now) {
  const std::string name(name_of(verb));
  note("frame_rejected", {{"verb", name}});
  if (job_ != nullptr) {
    job_->flush();
    job_->link_failed({.message = "The far side sent a '" + name + "' frame that made no sense"});
  }
  context_.link->reject(now);
}

Reading KernelMachine::read(Frame frame) {
  if (frame.verb == Verb::unsupported) {
    note("verb_unsupported");
    return Reading::understood;
  }
  if (job_ == nullptr) {
    return Reading::understood;
  }
  return frame.verb == Verb::unknown ? read_unknown(frame) : job_->on_frame(std::move(frame));
}

// A later release's kernel may use verbs that this one does not know. If the frame is an event, it
// still takes its place in the cell's log.
Reading KernelMachine::read_unknown(const Frame& frame) {
  // A kernel that invents verbs without end must not fill the outbox.
  constexpr std::size_t most_verbs = 16;
  if (unknown_verbs_.size() < most_verbs && unknown_verbs_.insert(frame.payload).second) {
    context_.outbox.add_document({Verb::unsupported, frame.cell, frame.index}, frame.payload);
  }
  const bool event = frame.cell != CellNumber{};
  return event ? job_->on_frame({Verb::skip, frame.cell, frame.index}) : Reading::understood;
}

Reading KernelMachine::read(Hello hello) {
  const auto& expected = context_.plan.address;
  if (expected && hello.address.incarnation != expected->incarnation) {
    return Reading::nonsense;
  }
  context_.operations = std::max(context_.operations, hello.operations);
  context_.fence = std::max(context_.fence, hello.fence);
  if (job_ != nullptr) {
    job_->link_restored();
    job_->on_hello(std::move(hello));
  }
  return Reading::understood;
}

Reading KernelMachine::read(Remains remains) {
  if (job_ != nullptr) {
    job_->on_remains(std::move(remains));
  }
  return Reading::understood;
}

Reading KernelMachine::read(Gone gone) {
  if (job_ != nullptr) {
    return job_->on_gone(std::move(gone));
  }
  if (!context_.plan.address) {
    return Reading::nonsense;
  }
  context_.kernel_gone(gone, {});
  context_.port.tell_session(KernelDied{context_.plan.id, std::move(gone.death)});
  return Reading::understood;
}

Reading KernelMachine::read(Cannot cannot) {
  return job_ != nullptr ? job_->on_cannot(std::move(cannot.refusal)) : Reading::nonsense;
}

Reading KernelMachine::read(CommandFailed failed) {
  if (job_ == nullptr) {
    return Reading::nonsense;
  }
  job_->command_refused(std::move(failed.reason));
  return Reading::understood;
}

void KernelMachine::note(std::string_view what, Facts facts) const {
  context_.history.note(what, job_ != nullptr ? job_->cell_id() : std::string{}, std::move(facts));
}

} // namespace holdfast
