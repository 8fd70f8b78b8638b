#include "protocol/machines/kernel/throwaway_machine.hpp"

#include "protocol/model/limits.hpp"

#include <algorithm>

namespace holdfast {

ThrowawayMachine::ThrowawayMachine(Services& services, KernelPort& port, KernelPlan plan)
    : services_(services), port_(port), plan_(std::move(plan)),
      journal_(services, "kernel", plan_.target.owner.name()), side_link_(port, plan_),
      relay_(port, plan_.id) {}

void ThrowawayMachine::handle(ToKernel message) {
  std::visit([this](auto& content) { on(std::move(content)); }, message);
  advance();
}

std::optional<Time> ThrowawayMachine::next_wake() const {
  return command_ ? earliest(deadline_, side_link_.next_wake()) : std::nullopt;
}

std::string ThrowawayMachine::waiting_for() const {
  return "throwaway process of " + journal_.owner() + ": the end of cell " + cell_id_;
}

void ThrowawayMachine::on(RunThrowaway order) {
  RunCell& cell = order.cell;
  const bool files = plan_.wire == Wire::files;
  cell_id_ = cell.authority.cell_id;
  side_position_ = {cell.number};
  deadline_ = cell.deadline;
  has_tools_ = !cell.authority.request->tools.empty();
  listens_ = files && order.birth.remote_dir;
  if (listens_) {
    side_link_.aim_at({*order.birth.remote_dir + "/holdfast-" + order.birth.id, {order.birth.id}});
  }
  relay_.begin(std::move(cell.authority), cell.timeout);

  CommandInput input = opening_input(
      {.mode = Opening::Mode::once, .wire = plan_.wire, .birth = std::move(order.birth)});
  Outbox pieces;
  pieces.add_document({Verb::cell, cell.number}, cell.document);
  pieces.take(input.frames, files ? files_input_limit(plan_.target.backend) - input.program.size()
                                  : std::string::npos);
  if (pieces.has_untaken() && !listens_) {
    end_job(Unreached{{.code = ErrorCode::start_failed,
                       .message = "No kernel can be started, and with nowhere writable the cell "
                                  "must fit in one command. This one is too large"}},
            Ran::no);
    return;
  }
  if (pieces.has_untaken()) {
    side_link_.outbox().add_document({Verb::cell, cell.number}, cell.document);
  }
  const Duration patience = (files ? deadline_ : cell.connect_by) - services_.now();
  command_ = port_.launch_command(std::move(input), {patience, patience});
  journal_.note("cell_sent", cell_id_);
}

void ThrowawayMachine::on(InterruptCell /*order*/) {
  if (command_ && !std::exchange(interrupted_, true)) {
    side_link_.outbox().add({Verb::interrupt, side_position_.cell});
    // Without threads the process may never read that. Hanging up is the only other way.
    deadline_ = std::min(deadline_, services_.now() + limits::interrupt_grace + limits::poll_wait);
  }
}

void ThrowawayMachine::on(AbortJob /*order*/) {
  if (command_) {
    end_job(Aborted{}, ran());
  }
}

void ThrowawayMachine::on(Leave /*order*/) {
  leaving_ = true;
  on(AbortJob{});
}

void ThrowawayMachine::on(const ToolAnswered& answer) {
  relay_.answered(answer.id);
  side_link_.outbox().add_document({Verb::reply, side_position_.cell, answer.id.value},
                                   reply_document(answer.reply));
}

void ThrowawayMachine::on(FramesArrived arrival) {
  for (Frame& frame : arrival.frames) {
    if (command_ == arrival.command) {
      read_main(std::move(frame));
    } else if (side_link_.carries(arrival.command)) {
      read_side(std::move(frame));
    }
  }
  relay_.flush(services_.now(), command_.has_value());
}

void ThrowawayMachine::read_main(Frame frame) {
  const Verb verb = frame.verb;
  if (verb == Verb::hello || verb == Verb::failed) {
    const auto document = answer_.add(std::move(frame)).value_or("");
    if (auto hello = verb == Verb::hello ? parse_hello(document) : std::nullopt) {
      port_.tell_session(KernelAnswered{plan_.id, std::move(*hello)});
    } else if (auto refusal = verb == Verb::failed ? parse_refusal(document) : std::nullopt) {
      end_job(Unreached{{.code = ErrorCode::start_failed, .message = refusal->reason}}, Ran::no);
    }
  } else if (verb == Verb::gone) {
    // Without fork, this is all that a cell stuck in C code can say at its deadline.
    const auto gone = parse_gone(answer_.add(std::move(frame)).value_or(""));
    if (gone && gone->death.cause == Cause::timeout) {
      end_job(Finished{.status = Finished::Status::timeout,
                       .error = "the cell timed out",
                       .death = gone->death},
              Ran::yes);
    }
  } else if (verb == Verb::refused && !relay_.started()) {
    end_job(Withdrawn{}, Ran::no);
  } else if (is_event(verb) && !follows_on(frame.index)) {
    end_job(Unreached{{.message = "Part of the cell's output was lost on the way"}}, Ran::yes);
  } else if (is_event(verb) && (verb != Verb::call || plan_.wire == Wire::stream)) {
    if (verb == Verb::started) {
      journal_.note("cell_started", cell_id_);
    }
    relay_.take(std::move(frame), services_.now());
    if (relay_.finished()) {
      end_job(*relay_.finished(), Ran::yes);
    }
  }
}

// To fit one reply, the log may lack calls at its start, which the side link has carried.
bool ThrowawayMachine::follows_on(std::uint64_t index) {
  const bool follows = index == next_main_index_ || index <= calls_carried_until_;
  next_main_index_ = index + 1;
  return follows;
}

// Output is left to the main command, whose log may be cut and numbered differently.
void ThrowawayMachine::read_side(Frame frame) {
  const Time now = services_.now();
  side_link_.heard(frame, now);
  const bool event = is_event(frame.verb) && frame.cell == side_position_.cell;
  if (frame.verb == Verb::gone || frame.verb == Verb::failed ||
      (event && (frame.index > side_position_.index || !side_link_.greeted()))) {
    // It is not listening yet, or no longer.
    side_link_.reject(now);
  } else if (event && frame.index == side_position_.index) {
    ++side_position_.index;
    listens_ = frame.verb != Verb::finished;
    if (frame.verb == Verb::call || frame.verb == Verb::skip) {
      calls_carried_until_ = side_position_.index;
    }
    if (frame.verb == Verb::call || frame.verb == Verb::started) {
      relay_.take(std::move(frame), now);
    }
  }
}

void ThrowawayMachine::on(const CommandEnded& end) {
  if (command_ == end.command) {
    end_job(Unreached{end.failure},
            end.failure.never_connected && !relay_.started() ? Ran::no : ran());
  } else if (side_link_.carries(end.command)) {
    side_link_.ended(end, services_.now());
  }
}

bool ThrowawayMachine::needs_side_link() const {
  return command_ && listens_ && (has_tools_ || !side_link_.outbox().empty());
}

void ThrowawayMachine::advance() {
  const Time now = services_.now();
  if (command_ && now >= deadline_) {
    port_.drop(*command_, !interrupted_);
    end_job(interrupted_ ? Outcome{Aborted{}}
                         : Unreached{{.message = "The backend did not answer in time"}},
            ran());
  }
  if (needs_side_link()) {
    side_link_.check_silence(now);
    side_link_.work(now, {side_position_, relay_.reply_due()});
  } else {
    side_link_.close();
    side_link_.rest(now);
  }
  if (command_ && plan_.wire == Wire::stream && side_link_.outbox().has_untaken()) {
    std::string bytes;
    side_link_.outbox().take(bytes, std::string::npos);
    side_link_.outbox().clear();
    port_.write(*command_, std::move(bytes));
  }
  if (leaving_ && !relay_.waits_for_poller()) {
    stopped_ = true;
    port_.tell_session(KernelStopped{plan_.id});
  }
}

void ThrowawayMachine::end_job(Outcome outcome, Ran ran) {
  if (command_) {
    port_.drop(*std::exchange(command_, std::nullopt), false);
  }
  relay_.end_job(std::move(outcome), ran);
}

} // namespace holdfast
