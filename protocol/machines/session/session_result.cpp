#include "protocol/machines/session/notes.hpp"
#include "protocol/machines/session/session_machine.hpp"
#include "protocol/model/limits.hpp"

namespace holdfast {
namespace {

constexpr std::string_view closed_message = "The session was closed while the cell ran";

Facts facts_of(const Result& result) {
  const KernelReport& kernel = result.kernel;
  Facts facts{{"status", std::string(name_of(result.status))},
              {"ran", std::string(name_of(result.ran))},
              {"mode", std::string(name_of(kernel.mode))},
              {"reused", kernel.reused},
              {"state_reset", kernel.state_reset},
              {"state_lost", kernel.state_lost},
              {"ended", kernel.ended},
              {"seconds", to_seconds(result.duration)},
              {"tool_calls", static_cast<std::int64_t>(result.tool_calls_made)}};
  if (result.error_code) {
    facts.emplace_back("error_code", std::string(name_of(*result.error_code)));
  }
  if (kernel.cause) {
    facts.emplace_back("cause", std::string(name_of(*kernel.cause)));
  }
  return facts;
}

} // namespace

void SessionMachine::conclude(const JobEnded& end) {
  Result result = progress(true);
  result.ran = end.ran;
  const bool look = turn_->errand.kind == Errand::Kind::look;
  if (end.ran == Ran::yes && !turn_->transcript && ledger_->kernel && !look) {
    // Only the kernel's word says that it started; none of its events arrived.
    result.kernel.execution_count = ledger_->kernel->executions + 1;
    result.kernel.reused = result.kernel.execution_count > 1;
  }
  if (turn_->fallback) {
    ledger_->news.throwaway =
        end.ran == Ran::no ? turn_->earlier_throwaway : ledger_->news.throwaway;
    result.kernel.ended = true;
  } else if (turn_->phase == Phase::running && end.ran == Ran::no) {
    ledger_->pending.reset();
  }
  const bool had_kernel = ledger_->kernel.has_value();
  if (const auto* finished = std::get_if<Finished>(&end.outcome)) {
    judge(result, *finished);
  } else if (const auto* gone = std::get_if<Gone>(&end.outcome)) {
    judge(result, *gone);
  } else if (const auto* unreached = std::get_if<Unreached>(&end.outcome)) {
    judge(result, *unreached);
  } else if (std::holds_alternative<Overdue>(end.outcome)) {
    set_error(result, ErrorCode::unreachable, "The link was too slow, or down for too long");
    notes::append(result.kernel.note, end.ran == Ran::no ? "" : notes::kept(true));
  } else if (std::holds_alternative<Withdrawn>(end.outcome) || end.ran == Ran::no) {
    ledger_->pending.reset();
    set_error(result, ErrorCode::interrupted, turn_->called_off.value_or("The cell never started"));
  } else {
    judge_aborted(result);
  }
  const bool lost_now = had_kernel && !ledger_->kernel;
  result.kernel.ended |= lost_now && result.ran != Ran::no;
  if (look && turn_->errand.tell_interrupted) {
    std::exchange(turn_->errand.tell_interrupted,
                  {})(result.status == Status::interrupted && result.ran == Ran::yes);
  }
  // A caller may simply repeat a cell that did not run, so older news waits for one that does.
  const bool tell_news = result.ran != Ran::no || lost_now;
  settle(std::move(result), tell_news);
}

void SessionMachine::judge(Result& result, const Finished& finished) {
  using Ending = Finished::Status;
  const bool killed = finished.death || turn_->fallback;
  result.duration = finished.duration;
  if (finished.status == Ending::success) {
    result.status = Status::success;
  } else if (finished.status == Ending::error) {
    set_error(result, ErrorCode::exception, finished.error);
  } else if (finished.death && finished.death->closed) {
    set_error(result, ErrorCode::interrupted, closed_message);
  } else if (finished.status == Ending::timeout) {
    const bool own = turn_->errand.kind == Errand::Kind::cell;
    set_error(result, ErrorCode::timeout,
              notes::timeout(own ? std::optional(timeout()) : std::nullopt, killed));
  } else if (finished.status == Ending::interrupted) {
    set_error(result, ErrorCode::interrupted, notes::interrupted(killed));
  } else {
    set_error(result, ErrorCode::kernel_died, notes::death(*finished.death));
  }
  if (finished.death && ledger_->kernel) {
    lose_kernel(*finished.death, Ran::yes);
  }
  // An orphan whose result nobody takes still owes its output to the next cell.
  if (turn_->errand.kind == Errand::Kind::cell || !turn_->errand.waiters.empty()) {
    ledger_->pending.reset();
  }
}

void SessionMachine::judge(Result& result, const Gone& gone) {
  if (gone.death.closed) {
    set_error(result, ErrorCode::interrupted, closed_message);
  } else if (ledger_->pending) {
    set_error(result, ErrorCode::kernel_died, notes::death(gone.death));
  } else {
    set_error(result, ErrorCode::no_cell, "The latest cell's result went with its kernel");
  }
  lose_kernel(gone.death, result.ran);
}

void SessionMachine::judge(Result& result, const Unreached& unreached) {
  const TransportFailure& failure = unreached.failure;
  // Once the cell may have started, the reason why later commands fail is beside the point.
  set_error(result, result.ran == Ran::no ? failure.code : ErrorCode::unreachable, failure.message);
  if (!ledger_->kernel) {
    return;
  }
  if (failure.outlook == TransportFailure::Outlook::machine_gone) {
    lose_kernel({.detail = "its machine no longer exists"},
                ledger_->pending ? Ran::unknown : Ran::no);
  } else if (result.ran != Ran::no && turn_->errand.kind == Errand::Kind::cell) {
    abandon_or_keep(result);
  }
}

void SessionMachine::abandon_or_keep(Result& result) {
  const auto& asked = turn_->errand.order.request->on_unreachable;
  if (asked.value_or(settings_.on_unreachable) == OnUnreachable::abandon) {
    lose_kernel({.cause = Cause::unreachable}, result.ran);
    ledger_->news.loss->note = notes::abandoned();
    try {
      ledger_.save();
      return;
    } catch (const StoreError& error) {
      // A loss that is not written down could be undone by the next host.
      services_.warn(clean(error.what()));
      ledger_.roll_back();
    }
  }
  notes::append(result.kernel.note, notes::kept(false));
}

void SessionMachine::judge_aborted(Result& result) {
  if (turn_->fallback) {
    set_error(result, ErrorCode::interrupted,
              "The cell was interrupted by hanging up on its process, which may still be running");
    return;
  }
  set_error(result, ErrorCode::interrupted, closed_message);
  lose_kernel({.closed = true}, result.ran);
}

void SessionMachine::fail(ErrorCode code, std::string_view message) {
  turn_->transcript.reset();
  Result result = progress(true);
  set_error(result, code, message);
  settle(std::move(result), code == ErrorCode::no_cell);
}

// The one place where a turn's call ends. The record is written before anybody is told.
void SessionMachine::settle(Result result, bool tell_news) {
  Errand& errand = turn_->errand;
  const bool cell = errand.kind == Errand::Kind::cell;
  News news;
  if (ledger_.locked()) {
    news = tell_news ? ledger_->news : News{};
    news.reset = ledger_->news.reset && (tell_news || (cell && errand.order.request->reset));
    ledger_->last_used = services_.wall_time();
    ledger_->busy_until = ledger_->pending ? ledger_->busy_until : WallTime{};
    ledger_.try_save();
  }
  if (cell || result.ran == Ran::yes) {
    kept_ = Kept{result, ledger_->cell_id, news};
  }
  tell(result, news);
  if (deliver(result, errand.waiters)) {
    mark_told(news);
  }
  if (ledger_.locked() && result.error_code != ErrorCode::unreachable) {
    dispose_retired();
  }
  end_turn();
}

void SessionMachine::answer_from_memory() {
  // Since then another host may have told it, or a later loss may have taken its place.
  const News news = kept_->untold = kept_->untold.empty() ? News{} : ledger_->news;
  Result result = kept_->result;
  tell(result, news);
  if (deliver(result, turn_->errand.waiters)) {
    mark_told(news);
  }
  end_turn();
}

void SessionMachine::tell(Result& result, const News& news) {
  result.kernel.state_reset |= news.reset;
  // `mode: per_call` already says that nothing lasts.
  if (news.loss || (news.throwaway && result.kernel.mode != KernelMode::per_call)) {
    auto [cause, note] = news.loss.value_or(Loss{Cause::exit, notes::throwaway_untold()});
    result.kernel.state_lost = true;
    result.kernel.cause = cause;
    notes::append(note, result.kernel.note);
    result.kernel.note = std::move(note);
  }
}

void SessionMachine::mark_told(const News& news) {
  if (news.empty()) {
    return;
  }
  if (kept_ && kept_->untold == news) {
    tell(kept_->result, std::exchange(kept_->untold, {}));
  }
  if (news.loss) {
    ledger_->news.loss.reset();
  }
  ledger_->news.reset &= !news.reset;
  ledger_->news.throwaway &= !news.throwaway;
  ledger_.try_save();
}

bool SessionMachine::deliver(const Result& result, const std::vector<Waiter>& waiters) {
  journal_.note(result.status == Status::running ? "cell_reported_running" : "cell_settled",
                result.cell_id, facts_of(result));
  bool heard = false;
  for (const Waiter& waiter : waiters) {
    heard |= port_.answer(waiter.call, result);
  }
  return heard;
}

Result SessionMachine::blank_result(const Errand& errand) const {
  const bool cell = errand.kind == Errand::Kind::cell;
  return {.ran = cell ? Ran::no : Ran::unknown,
          .cell_id = cell ? errand.order.cell_id : ledger_->cell_id,
          .kernel = {.remote = target_.backend.kind != BackendKind::local,
                     .execution_count = ledger_->kernel ? ledger_->kernel->executions : 0}};
}

Result SessionMachine::progress(bool final) {
  Turn& turn = *turn_;
  Result result = blank_result(turn.errand);
  result.tool_calls_made = turn.tool_calls;
  if (turn.transcript && follows_own_cell()) {
    if (final) {
      turn.transcript->finish(listener());
    }
    if (turn.transcript->fill(result, settings_.max_output_bytes) && final) {
      result.stdout_spill_path =
          services_.save_spill(result.cell_id, turn.transcript->whole_output());
    }
    result.kernel.execution_count = turn.transcript->execution_count().value_or(0);
    result.kernel.reused = result.kernel.execution_count > 1;
    result.duration = services_.now() - *turn.cell_started_at;
  }
  result.background_output.insert(0, turn.orphan_output);
  if (turn.fallback) {
    result.kernel.mode = KernelMode::per_call;
    result.kernel.note = notes::fallback(turn.fallback->reason);
  } else if (ledger_->kernel && turn.errand.kind == Errand::Kind::cell) {
    const std::string note =
        notes::mismatch(*ledger_->kernel, *turn.errand.order.request, settings_);
    result.kernel.note = note.empty() ? note : clean(note);
  }
  return result;
}

void SessionMachine::set_error(Result& result, ErrorCode code, std::string_view message) const {
  result.status = code == ErrorCode::timeout       ? Status::timeout
                  : code == ErrorCode::interrupted ? Status::interrupted
                                                   : Status::error;
  result.error_code = code;
  result.error = clean(message);
}

Transcript::Listener SessionMachine::listener() {
  return [this](OutputStream stream, std::string_view text) {
    if (follows_own_cell()) {
      for (const Waiter& waiter : turn_->errand.waiters) {
        port_.show(waiter.call, stream, text);
      }
    }
  };
}

std::string SessionMachine::clean(std::string_view text) const {
  return clean_text(text, secrets_, limits::message_bytes);
}

const std::string& SessionMachine::cell_id() const {
  return turn_->errand.kind == Errand::Kind::cell ? turn_->errand.order.cell_id : ledger_->cell_id;
}

} // namespace holdfast
