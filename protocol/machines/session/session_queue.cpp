#include "protocol/machines/session/session_machine.hpp"
#include "protocol/model/limits.hpp"

#include <algorithm>
#include <numeric>

namespace holdfast {
namespace {

constexpr std::string_view not_started = " before it started; it did not run";

std::size_t add_size(std::size_t bytes, const Errand& errand) {
  if (errand.kind != Errand::Kind::cell) {
    return bytes;
  }
  for (const Tool& tool : errand.order.request->tools) {
    bytes += tool.name.size() + tool.description.size() + tool.parameters.size();
  }
  return bytes + errand.order.request->code.size();
}

std::optional<Time> after(Time now, std::optional<Duration> patience) {
  return patience ? std::optional(now + *patience) : std::nullopt;
}

bool remove_waiter(Errand& errand, CallId call) {
  return std::erase_if(errand.waiters, [&](const Waiter& waiter) { return waiter.call == call; }) >
         0;
}

} // namespace

void SessionMachine::on(Execute order) {
  ++orders_;
  const Waiter waiter{order.call, after(services_.now(), order.request->wait)};
  Errand errand{.waiters = {waiter}, .order = std::move(order)};
  if (queue_.size() >= limits::queued_cells) {
    turn_away(errand, ErrorCode::busy,
              std::to_string(limits::queued_cells) +
                  " cells already wait for this kernel, which is the limit. This one did not run");
    return;
  }
  if (std::accumulate(queue_.begin(), queue_.end(), add_size(0, errand), add_size) >
      limits::queued_bytes) {
    turn_away(errand, ErrorCode::busy,
              "The cells that wait for this kernel would pass the limit of " +
                  std::to_string(limits::queued_bytes / limits::mib) +
                  " MiB of code and tools. This one did not run");
    return;
  }
  queue_.push_back(std::move(errand));
}

void SessionMachine::on(const Wait& order) {
  ++orders_;
  Errand* latest = !queue_.empty() ? &queue_.back() : turn_ ? &turn_->errand : nullptr;
  if (latest == nullptr || latest->kind == Errand::Kind::close || latest->tell_interrupted) {
    latest = &queue_.emplace_back(Errand{.kind = Errand::Kind::look});
  }
  latest->waiters.push_back({order.call, after(services_.now(), order.patience)});
}

void SessionMachine::on(const Cancel& order) {
  ++orders_;
  const auto own = [&](const Errand& errand) {
    return errand.kind == Errand::Kind::cell && errand.order.call == order.call;
  };
  if (turn_ && remove_waiter(turn_->errand, order.call) && own(turn_->errand)) {
    journal_.note("cell_cancelled", cell_id());
    call_off("The cell was cancelled");
    return;
  }
  for (auto errand = queue_.begin(); errand != queue_.end(); ++errand) {
    if (remove_waiter(*errand, order.call) && own(*errand)) {
      turn_away(*errand, ErrorCode::interrupted,
                "The cell was cancelled" + std::string(not_started));
      queue_.erase(errand);
      return;
    }
  }
}

void SessionMachine::on(Interrupt order) {
  ++orders_;
  journal_.note("interrupt_received", turn_ ? cell_id() : std::string{});
  if (turn_) {
    order.done(call_off("The cell was interrupted"));
  } else {
    queue_.push_back({.kind = Errand::Kind::look, .tell_interrupted = std::move(order.done)});
  }
}

// A cell that waits behind an orphan is called off alone: its caller may not know of the orphan.
bool SessionMachine::call_off(std::string reason) {
  Turn& turn = *turn_;
  if (turn.errand.kind != Errand::Kind::cell) {
    const bool orphan = turn.phase == Phase::watching && ledger_->pending;
    if (orphan) {
      tell_kernel(InterruptCell{});
    }
    return orphan;
  }
  turn.called_off = std::move(reason) + std::string(not_started);
  if (turn.phase == Phase::running) {
    tell_kernel(InterruptCell{});
    return true;
  }
  if (turn.phase == Phase::watching || turn.phase == Phase::starting) {
    turn.transcript.reset();
    drop_kernel_actor();
  }
  fail(ErrorCode::interrupted, *turn.called_off);
  return true;
}

void SessionMachine::on(EndHistory order) {
  ++orders_;
  const std::string reason = "The cell's session was closed";
  std::erase_if(queue_, [&](const Errand& errand) {
    if (errand.kind != Errand::Kind::close) {
      turn_away(errand, ErrorCode::interrupted, reason + std::string(not_started));
    }
    return errand.kind != Errand::Kind::close;
  });
  queue_.push_back({.kind = Errand::Kind::close, .close = order.close});
  if (!turn_ || turn_->errand.kind == Errand::Kind::close) {
    return;
  }
  const bool look = turn_->errand.kind == Errand::Kind::look;
  if (follows_own_cell()) {
    turn_->called_off = reason + std::string(not_started);
    tell_kernel(AbortJob{});
  } else if (look) {
    fail(ErrorCode::interrupted, reason);
  } else {
    call_off(reason);
  }
}

void SessionMachine::on(Leave /*order*/) {
  leaving_ = true;
  std::erase_if(queue_, [](const Errand& errand) { return errand.kind != Errand::Kind::close; });
  // A turn that a close has cut short is about to end by itself.
  if (turn_ && turn_->errand.kind != Errand::Kind::close && queue_.empty()) {
    if (turn_->phase == Phase::running) {
      journal_.note("cell_orphaned", cell_id());
    }
    if (ledger_.locked() && !ledger_->pending) {
      ledger_->busy_until = {};
      ledger_.try_save();
    }
    // The lock stays until the kernel actor has let go of its link.
    turn_.reset();
  }
}

void SessionMachine::turn_away(const Errand& errand, ErrorCode code, std::string_view message) {
  Result result = blank_result(errand);
  set_error(result, code, message);
  deliver(result, errand.waiters);
  if (errand.tell_interrupted) {
    errand.tell_interrupted(false);
  }
}

void SessionMachine::answer_impatient(Errand& errand, bool has_turn) {
  const Time now = services_.now();
  const auto patient = [&](const Waiter& waiter) {
    return !waiter.patience_ends || now < *waiter.patience_ends;
  };
  if (std::all_of(errand.waiters.begin(), errand.waiters.end(), patient)) {
    return;
  }
  const auto rest = std::stable_partition(errand.waiters.begin(), errand.waiters.end(), patient);
  const std::vector<Waiter> impatient(rest, errand.waiters.end());
  errand.waiters.erase(rest, errand.waiters.end());

  Result result = has_turn ? progress(false) : blank_result(errand);
  result.status = Status::running;
  result.ran = has_turn && turn_->cell_started_at ? Ran::yes : Ran::unknown;
  const News news = result.ran == Ran::yes ? ledger_->news : News{};
  tell(result, news);
  if (deliver(result, impatient)) {
    mark_told(news);
  }
}

} // namespace holdfast
