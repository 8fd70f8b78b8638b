#include "actors/kernel/throwaway_machine.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/wire/runner_program.hpp"

#include <algorithm>

namespace holdfast {
namespace {

/// Adds the packs and the cell to `input`, unless its frames would then be over `limit`. Where room
/// is short the cell is deflated, and then the pack for tools is left out unless it is needed.
/// If no later command could bring them, the packs for notebook habits are left out last.
bool fit_cell(CommandInput& input, std::size_t limit, const RunCell& cell, bool has_tools,
              bool reachable) {
  const auto fit = [&](const std::vector<std::size_t>& packs, std::string_view document) {
    Outbox pieces;
    pieces.add_cell(cell.number, packs, document);
    std::string frames = input.frames;
    pieces.take(frames, limit);
    if (!pieces.has_untaken()) {
      input.frames = std::move(frames);
    }
    return !pieces.has_untaken();
  };
  if (fit(cell.packs, cell.document)) {
    return true;
  }
  const std::string small = deflated(cell.document);
  std::vector<std::size_t> fewer = cell.packs;
  std::erase_if(fewer, [](std::size_t place) { return runner::packs.at(place).name == "tools"; });
  if (fit(cell.packs, small) || (!(has_tools && reachable) && fit(fewer, small))) {
    return true;
  }
  std::erase_if(fewer, [](std::size_t place) {
    const std::string_view name = runner::packs.at(place).name;
    return name == "notebook" || name == "magics";
  });
  return !reachable && fit(fewer, small);
}

} // namespace

ThrowawayMachine::ThrowawayMachine(Services& services, KernelPort& port, KernelPlan plan)
    : services_(services), port_(port), plan_(std::move(plan)),
      history_(services, "kernel", plan_.target.owner.name()), relay_(port, plan_.id) {}

void ThrowawayMachine::handle(ToKernel message) {
  std::visit([this](auto& content) { on(std::move(content)); }, message);
  advance(services_.now());
}

std::optional<Time> ThrowawayMachine::next_wake() const {
  const auto* running = std::get_if<Running>(&state_);
  if (running == nullptr) {
    return std::nullopt;
  }
  return earliest(running->deadline, side_ ? side_->next_wake() : std::nullopt);
}

std::string ThrowawayMachine::waiting_for() const {
  return "throwaway process of " + history_.owner() + ": the end of cell " + cell_id_;
}

void ThrowawayMachine::on(RunThrowaway order) {
  RunCell& cell = order.cell;
  const bool files = plan_.wire == Wire::files;
  cell_ = cell.number;
  cell_id_ = cell.authority.cell_id;
  has_tools_ = !cell.authority.request->tools.empty();
  if (const SpawnOptions& spawn = order.spawn_options; files && spawn.remote_dir) {
    side_.emplace(port_, outbox_, plan_,
                  KernelAddress{*spawn.remote_dir + "/holdfast-" + spawn.id, {spawn.id}}, cell_);
  }
  relay_.begin(std::move(cell.authority), cell.timeout);

  CommandInput input = opening_input({.mode = Opening::Mode::once,
                                      .wire = plan_.wire,
                                      .dispose = std::move(order.dispose),
                                      .spawn_options = std::move(order.spawn_options)});
  const std::size_t limit =
      files ? files_input_limit(plan_.target.backend) - input.program.size() : std::string::npos;
  if (!fit_cell(input, limit, cell, has_tools_, side_.has_value())) {
    if (!side_) {
      end(Unreached{{.code = ErrorCode::start_failed,
                     .message = "No kernel can be started, and with nowhere writable the cell "
                                "must fit in one command. This one is too large"}},
          Ran::no);
      return;
    }
    outbox_.add_cell(cell_, cell.packs, cell.document);
  }
  // On `files` the command's first frame may come only with its last.
  const Duration patience = (files ? cell.deadline : cell.connect_by) - services_.now();
  const CommandId command = port_.launch_command(
      std::move(input), {patience, patience, false, stall_time(plan_.connect_timeout)});
  state_ = Running{command, cell.deadline};
  history_.note("cell_sent", cell_id_);
}

void ThrowawayMachine::on(InterruptCell order) {
  auto* running = std::get_if<Running>(&state_);
  if (running == nullptr) {
    return;
  }
  outbox_.add_interrupt(cell_, order.request, order.grace);
  // Hanging up is the only way to stop a process that can't be told, or is stuck without a fork.
  const bool deaf = plan_.wire == Wire::files && !(side_ && side_->listening());
  if (order.grace || deaf) {
    const Duration grace = order.grace.value_or(limits::timeout_grace);
    running->deadline = std::min(running->deadline, services_.now() + grace + limits::poll_wait);
    running->cut_short = true;
  }
}

void ThrowawayMachine::on(AbortJob /*order*/) {
  if (std::holds_alternative<Running>(state_)) {
    end(Aborted{}, ran());
  }
}

void ThrowawayMachine::on(Leave /*order*/) {
  on(AbortJob{});
  state_ = Leaving{};
}

void ThrowawayMachine::on(const ToolAnswered& answer) {
  relay_.answered(answer.id);
  outbox_.add_reply(cell_, answer.id, answer.reply);
}

void ThrowawayMachine::on(BytesMoving moving) {
  if (Running* running = running_in(moving.command)) {
    running->last_heard = services_.now();
  } else if (on_side_link(moving.command)) {
    side_->link().bytes_moved(services_.now());
  }
}

void ThrowawayMachine::on(const CommandEnded& ended) {
  if (running_in(ended.command) != nullptr) {
    end(Unreached{ended.failure},
        ended.failure.never_connected && !relay_.started() ? Ran::no : ran());
  } else if (on_side_link(ended.command)) {
    side_->link().ended(ended, services_.now());
  }
}

void ThrowawayMachine::on(FramesArrived arrival) {
  for (Frame& frame : arrival.frames) {
    if (Running* running = running_in(arrival.command)) {
      running->last_heard = services_.now();
      read_main(*running, answers_.read(std::move(frame)));
    } else if (on_side_link(arrival.command)) {
      read_side(std::move(frame));
    }
  }
  relay_.flush(services_.boot_time(), std::holds_alternative<Running>(state_));
}

void ThrowawayMachine::read_main(Running& running, Answer answer) {
  if (auto* hello = std::get_if<Hello>(&answer)) {
    greet(std::move(*hello));
  } else if (const auto* failed = std::get_if<CommandFailed>(&answer)) {
    end(Unreached{{.code = ErrorCode::start_failed, .message = failed->reason}}, Ran::no);
  } else if (const auto* gone = std::get_if<Gone>(&answer)) {
    // Without fork, a cell that is stuck in C code at its deadline can report only this way.
    if (gone->death.cause == Cause::timeout) {
      end(Finished{.status = Finished::Status::timeout,
                   .error = "the cell timed out",
                   .death = gone->death},
          Ran::yes);
    }
  } else if (auto* frame = std::get_if<Frame>(&answer)) {
    if (is_event(frame->verb)) {
      read_main_event(running, std::move(*frame));
    } else if (frame->verb == Verb::refused && !relay_.started()) {
      end(Withdrawn{}, Ran::no);
    }
  }
}

void ThrowawayMachine::read_main_event(Running& running, Frame event) {
  // To fit one reply, the log may lack calls at its start, which the side link has carried.
  const std::uint64_t carried = side_ ? side_->calls_carried_until() : 0;
  if (!secrets_known_ || (event.index != running.next_event && event.index > carried)) {
    end(Unreached{{.message = "Part of the cell's output was lost on the way"}}, Ran::yes);
    return;
  }
  running.next_event = event.index + 1;
  if (event.verb == Verb::call && plan_.wire == Wire::files) {
    // The side link brings the calls in time to be answered, and this is a repeat.
    return;
  }
  if (event.verb == Verb::started) {
    history_.note("cell_started", cell_id_);
  }
  relay_.take(std::move(event), services_.boot_time());
  if (const auto& finished = relay_.finished()) {
    end(*finished, finished->ran());
  }
}

void ThrowawayMachine::read_side(Frame frame) {
  Answer answer = side_->read(std::move(frame), services_.now(), secrets_known_);
  if (auto* hello = std::get_if<Hello>(&answer)) {
    greet(std::move(*hello));
  } else if (auto* event = std::get_if<Frame>(&answer)) {
    relay_.take(std::move(*event), services_.boot_time());
  }
}

// Either command may bring the cell's first event, so the first `hello` from either is passed on.
void ThrowawayMachine::greet(Hello hello) {
  if (!std::exchange(secrets_known_, true)) {
    port_.tell_session(KernelAnswered{plan_.id, std::move(hello)});
  }
}

void ThrowawayMachine::advance(Time now) {
  if (const auto* late = std::get_if<Running>(&state_); late != nullptr && now >= late->deadline) {
    // Other commands may share the connection, and one that is only slow still serves them.
    port_.drop(late->command, !late->cut_short && now >= late->last_heard + limits::shortest_stall);
    end(late->cut_short ? CellOutcome{Aborted{}}
                        : Unreached{{.message = "The backend did not answer in time"}},
        ran());
  }
  const auto* running = std::get_if<Running>(&state_);
  if (side_) {
    side_->work(now, running != nullptr && (has_tools_ || !outbox_.empty()), relay_.reply_due());
  } else if (running != nullptr && plan_.wire == Wire::stream && outbox_.has_untaken()) {
    std::string bytes;
    outbox_.take(bytes, std::string::npos);
    outbox_.clear();
    port_.write(running->command, std::move(bytes), false);
  }
  if (std::holds_alternative<Leaving>(state_) && !relay_.waits_for_poller()) {
    state_ = Stopped{};
    port_.tell_session(KernelStopped{plan_.id});
  }
}

void ThrowawayMachine::end(CellOutcome outcome, Ran ran) {
  if (const auto* running = std::get_if<Running>(&state_)) {
    port_.drop(running->command, false);
  }
  state_ = Idle{};
  relay_.end({plan_.id, std::move(outcome), ran});
}

ThrowawayMachine::Running* ThrowawayMachine::running_in(CommandId command) {
  auto* running = std::get_if<Running>(&state_);
  return running != nullptr && running->command == command ? running : nullptr;
}

bool ThrowawayMachine::on_side_link(CommandId command) {
  return side_ && side_->link().carries(command);
}

} // namespace holdfast
