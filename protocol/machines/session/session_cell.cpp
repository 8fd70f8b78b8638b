#include "protocol/machines/session/notes.hpp"
#include "protocol/machines/session/session_machine.hpp"
#include "protocol/model/limits.hpp"

#include <algorithm>

namespace holdfast {

void SessionMachine::begin_cell() {
  const bool waited_for_lock = turn_->retry_at != Time{};
  journal_.note("turn_began", cell_id());
  set_deadline(services_.now() + call_budget() - (waited_for_lock ? Duration{} : turn_->slot_wait));
  ledger_->closed = false;
  if (turn_->errand.order.request->reset && (ledger_->kernel || !ledger_->news.empty())) {
    drop_kernel_actor();
    ledger_.retire_kernel();
    ledger_->news = {.reset = true};
  }
  proceed();
}

void SessionMachine::begin_look() {
  if (turn_->errand.tell_interrupted && !ledger_->pending) {
    end_turn();
  } else if (!ledger_->pending && kept_ && kept_->latest_cell == ledger_->cell_id) {
    answer_from_memory();
  } else if (!ledger_->kernel || ledger_->cells == CellNumber{}) {
    fail(ErrorCode::no_cell, "This session has no cell whose result is still kept");
  } else {
    set_deadline(services_.now() + settings_.connect_timeout + limits::usable_slack);
    watch_cell(ledger_->pending.value_or(ledger_->cells));
    if (turn_->errand.tell_interrupted) {
      tell_kernel(InterruptCell{});
    }
  }
}

void SessionMachine::proceed() {
  turn_->transcript.reset();
  turn_->cell_started_at.reset();
  if (turn_->called_off) {
    fail(ErrorCode::interrupted, *turn_->called_off);
  } else if (!ledger_->kernel) {
    start_kernel();
  } else if (ledger_->pending) {
    watch_cell(*ledger_->pending);
  } else {
    ledger_->pending = ledger_->cells.next();
    tell_kernel(prepare_cell());
  }
}

void SessionMachine::start_kernel() {
  ledger_.save();
  turn_->phase = Phase::starting;
  drop_kernel_actor();
  kernel_ = new_kernel_actor(python(), std::nullopt);
  tell_kernel(StartKernel{birth(), retired_addresses(), connect_by(), turn_->deadline});
}

void SessionMachine::watch_cell(CellNumber number) {
  ledger_.save();
  turn_->phase = Phase::watching;
  turn_->orphan_running = false;
  tell_kernel(WatchCell{number, ledger_->cell_id, connect_by(), turn_->deadline});
}

// The record names the cell before any byte of it leaves.
RunCell SessionMachine::prepare_cell() {
  const Execute& order = turn_->errand.order;
  const CellRequest& request = *order.request;
  const CellTerms terms{to_hex(services_.random()) + to_hex(services_.random()), timeout(),
                        request.on_timeout.value_or(settings_.on_timeout),
                        request.max_tool_calls.value_or(settings_.max_tool_calls)};
  ledger_->cells.advance();
  ledger_->cell_id = order.cell_id;
  ledger_.save();
  turn_->phase = Phase::running;
  return {ledger_->cells,
          cell_document(request, terms, settings_),
          {order.cell_id, terms.token, order.request, terms.max_tool_calls, order.on_tool_call},
          terms.timeout,
          order.streaming || request.wait,
          connect_by(),
          turn_->deadline};
}

void SessionMachine::run_throwaway(Refusal refusal) {
  refusal.reason = clean(refusal.reason);
  journal_.note("fell_back", cell_id());
  services_.warn(clean("session " + journal_.owner() + ": " + notes::fallback(refusal.reason)));
  Birth terms = birth();
  terms.remote_dir = refusal.writable_directory;
  turn_->earlier_throwaway = std::exchange(ledger_->news.throwaway, true);
  RunCell cell = prepare_cell();
  turn_->fallback = std::move(refusal);
  drop_kernel_actor();
  kernel_ = new_kernel_actor(python(), std::nullopt, KernelPlan::Kind::throwaway);
  tell_kernel(RunThrowaway{std::move(cell), std::move(terms)});
}

void SessionMachine::on(const KernelAnswered& news) {
  if (news.kernel != kernel_ || !turn_) {
    return;
  }
  learn_secrets(news.hello.secrets);
  if (turn_->phase == Phase::watching && news.hello.remaining) {
    journal_.note("orphan_awaited", cell_id());
    turn_->orphan_running = true;
    set_deadline(
        std::max(turn_->deadline, services_.now() + *news.hello.remaining + limits::usable_slack));
    ledger_.try_save();
  }
}

void SessionMachine::on(CellEvents news) {
  if (news.kernel != kernel_ || !turn_) {
    return;
  }
  Transcript& transcript =
      turn_->transcript ? *turn_->transcript : turn_->transcript.emplace(secrets_);
  const Transcript::Listener show = listener();
  for (Frame& event : news.events) {
    transcript.add(std::move(event), show);
  }
  if (const auto count = transcript.execution_count(); count && ledger_->kernel) {
    ledger_->kernel->executions = *count;
  }
  if (!turn_->cell_started_at && follows_own_cell()) {
    turn_->cell_started_at = services_.now();
  }
}

void SessionMachine::on(ToolsCounted news) {
  if (news.kernel == kernel_ && turn_) {
    turn_->tool_calls = news.dispatched;
  }
}

void SessionMachine::on(JobEnded news) {
  // A close removes the kernel's files, so only a link that was attached just then is told why.
  if (auto* gone = std::get_if<Gone>(&news.outcome);
      gone && gone->death.cause == Cause::unknown && news.kernel == kernel_) {
    gone->death.closed = gone->death.closed || ledger_.close_announced();
  }
  if (disposals_.contains(news.kernel)) {
    after_disposal(news);
  } else if (news.kernel != kernel_ || !turn_) {
    return;
  } else if (turn_->errand.kind == Errand::Kind::close) {
    after_close(news);
  } else if (turn_->phase == Phase::starting) {
    after_start(std::move(news));
  } else if (follows_own_cell()) {
    after_cell(news);
  } else {
    after_orphan(news);
  }
}

bool SessionMachine::follows_own_cell() const {
  return turn_->phase ==
         (turn_->errand.kind == Errand::Kind::look ? Phase::watching : Phase::running);
}

void SessionMachine::after_start(JobEnded end) {
  if (auto* hello = std::get_if<Hello>(&end.outcome)) {
    learn_secrets(hello->secrets);
    ledger_->retired.clear();
    ledger_->kernel = {.handle = {std::move(hello->address), python()},
                       .cwd = cwd(),
                       .pid = hello->pid,
                       .python_version = std::move(hello->python_version)};
    for (const auto& variable : settings_.pass_env) {
      ledger_->kernel->pass_env.push_back(variable.first);
    }
    proceed();
  } else if (auto* refusal = std::get_if<Refusal>(&end.outcome)) {
    ledger_->retired.clear();
    run_throwaway(std::move(*refusal));
  } else {
    conclude(end);
  }
}

void SessionMachine::after_orphan(const JobEnded& end) {
  Turn& turn = *turn_;
  const bool overdue = std::holds_alternative<Overdue>(end.outcome);
  if (std::holds_alternative<Unreached>(end.outcome)) {
    turn.transcript.reset();
    conclude({end.kernel, end.outcome, Ran::no});
    return;
  }
  if (overdue && turn.orphan_running) {
    fail(ErrorCode::busy,
         "An earlier cell is still running past its deadline. This one did not run");
    return;
  }
  keep_orphan_output();
  ledger_->pending.reset();
  if (const auto* finished = std::get_if<Finished>(&end.outcome); finished && finished->death) {
    lose_kernel(*finished->death, Ran::yes);
  } else if (const auto* gone = std::get_if<Gone>(&end.outcome)) {
    lose_kernel(gone->death, end.ran);
  } else if (const auto* superseded = std::get_if<Superseded>(&end.outcome)) {
    catch_up(*superseded);
  }
  if (turn.orphan_running) {
    // Only now has this cell's turn come.
    journal_.note("turn_began", cell_id());
    set_deadline(services_.now() + call_budget());
  }
  proceed();
}

void SessionMachine::keep_orphan_output() {
  if (auto& transcript = turn_->transcript) {
    Result printed;
    transcript->finish(listener());
    transcript->fill(printed, settings_.max_output_bytes);
    turn_->orphan_output += printed.background_output + printed.output;
    journal_.note("orphan_collected", cell_id());
  }
}

void SessionMachine::after_cell(const JobEnded& end) {
  const bool look = turn_->errand.kind == Errand::Kind::look;
  const auto* gone = std::get_if<Gone>(&end.outcome);
  if (const auto* superseded = std::get_if<Superseded>(&end.outcome)) {
    catch_up(*superseded);
    if (look) {
      watch_cell(ledger_->pending.value_or(ledger_->cells));
    } else {
      proceed();
    }
  } else if (gone != nullptr && end.ran == Ran::no && !look) {
    journal_.note("cell_moved_to_new_kernel", cell_id());
    lose_kernel(gone->death, Ran::no);
    proceed();
  } else {
    conclude(end);
  }
}

void SessionMachine::catch_up(const Superseded& news) {
  ledger_->cells = std::max(ledger_->cells, news.fence);
  ledger_->pending = news.running;
  // Cells that the record never saw have run there.
  ledger_->kernel->executions = std::max<std::uint64_t>(ledger_->kernel->executions, 1);
}

void SessionMachine::lose_kernel(const Death& death, Ran ran) {
  const bool held_state = ledger_->kernel->executions > 0 || ran != Ran::no;
  journal_.note("kernel_lost", turn_ ? cell_id() : std::string{},
                {{"cause", std::string(death.closed ? "closed" : name_of(death.cause))}});
  drop_kernel_actor();
  ledger_.retire_kernel();
  if (death.closed && turn_) {
    turn_->called_off = "The cell's session was closed before it started; it did not run";
  } else if (held_state) {
    ledger_->news.loss = {death.cause, clean(notes::loss(death))};
  }
}

void SessionMachine::set_deadline(Time deadline) {
  turn_->deadline = deadline;
  ledger_->last_used = services_.wall_time();
  ledger_->busy_until =
      ledger_->last_used + std::chrono::ceil<std::chrono::milliseconds>(deadline - services_.now());
}

void SessionMachine::learn_secrets(const std::vector<std::string>& values) {
  if (values == far_secrets_ && !values.empty()) {
    return;
  }
  far_secrets_ = values;
  std::vector<std::string> all = values;
  for (const auto& [name, value] : settings_.pass_env) {
    if (value) {
      all.push_back(*value);
    }
  }
  secrets_ = all.empty() ? Secrets{} : Secrets(std::move(all));
}

Birth SessionMachine::birth() const {
  return {to_hex(services_.random()), cwd(), settings_.remote_dir, settings_.pass_env,
          settings_.connect_timeout + settings_.reconnect_grace + limits::claim_slack};
}

std::string SessionMachine::python() const {
  return turn_->errand.order.request->python.value_or(settings_.python.value_or("python3"));
}

const std::optional<std::string>& SessionMachine::cwd() const {
  const auto& asked = turn_->errand.order.request->cwd;
  return asked ? asked : settings_.cwd;
}

Duration SessionMachine::timeout() const {
  return turn_->errand.order.request->timeout.value_or(settings_.timeout);
}

Duration SessionMachine::call_budget() const {
  return settings_.connect_timeout + timeout() + limits::usable_slack;
}

Time SessionMachine::connect_by() const {
  return std::min(services_.now() + settings_.connect_timeout, turn_->deadline);
}

} // namespace holdfast
