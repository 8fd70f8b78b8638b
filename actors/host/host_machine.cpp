#include "actors/host/host_machine.hpp"

#include "actors/common/history_facts.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/record.hpp"

#include <algorithm>

namespace holdfast {

HostMachine::HostMachine(Services& services, HostPort& port, const Settings& settings)
    : services_(services), port_(port), settings_(settings), jobs_(services, port, "host"),
      id_prefix_(to_hex(services.random(), 10) + '-') {}

void HostMachine::handle(ToHost message) {
  note_arrival(message);
  const std::size_t removals = removing_.size();
  dispatch(std::move(message));
  if (removing_.size() < removals) {
    release_held();
  }
  share_slots();
}

// Calls are named and recorded in the order in which they came, also those that have to wait.
void HostMachine::note_arrival(ToHost& message) {
  if (auto* execute = std::get_if<Execute>(&message)) {
    const CellRequest& request = *execute->request;
    execute->cell_id = id_prefix_ + std::to_string(++cells_);
    record({"host", "cell_received", request.target.owner.name(), execute->cell_id,
            request_facts(request, settings_)});
  } else if (const auto* operate = std::get_if<Operate>(&message)) {
    const Target& target = operate->request->target;
    record({"host",
            "operation_received",
            target.owner.name(),
            {},
            {{"operation", static_cast<std::int64_t>(operate->call)},
             {"kind", operate->request->kind},
             {"backend", backend_label(target.backend)},
             {"child", target.owner.child.has_value()}}});
  } else if (const auto* wait = std::get_if<Wait>(&message)) {
    Facts facts{{"backend", backend_label(wait->target.backend)},
                {"child", wait->target.owner.child.has_value()}};
    if (wait->patience) {
      facts.emplace_back("wait", to_seconds(*wait->patience));
    }
    record({"host", "wait_received", wait->target.owner.name(), {}, std::move(facts)});
  } else if (const auto* close = std::get_if<Close>(&message)) {
    record({"host",
            "close_received",
            close->owner.name(),
            {},
            {{"child", close->owner.child.has_value()}}});
  } else if (std::holds_alternative<Interrupt>(message)) {
    note_start();
  }
}

void HostMachine::record(Event event) {
  note_start();
  services_.record(std::move(event));
}

// The start is recorded with the first call, so that a host that is never used leaves no trace.
void HostMachine::note_start() {
  if (!std::exchange(used_, true)) {
    services_.record({"host", "host_started", {}, {}, settings_facts(settings_)});
  }
}

void HostMachine::dispatch(ToHost message) {
  if ((!searched_.empty() || !removing_.empty()) && must_wait(message)) {
    held_.push_back(std::move(message));
  } else {
    std::visit([this](auto& content) { on(std::move(content)); }, message);
  }
}

void HostMachine::release_held() {
  for (ToHost& message : std::exchange(held_, {})) {
    dispatch(std::move(message));
  }
}

bool HostMachine::must_wait(const ToHost& message) const {
  const auto is_held = [this](const Owner& owner) {
    return searched_.contains(owner.session) || removing_.contains(owner.session);
  };
  return std::visit(
      [&]<class Content>(const Content& content) {
        if constexpr (requires { content.request->target; }) {
          return is_held(content.request->target.owner);
        } else if constexpr (requires { content.target; }) {
          return is_held(content.target.owner);
        } else if constexpr (requires { content.owner; }) {
          return is_held(content.owner);
        } else {
          return std::is_same_v<Content, Shutdown> && !(searched_.empty() && held_.empty());
        }
      },
      message);
}

std::string HostMachine::waiting_for() const {
  return "host: " + std::to_string(sessions_.size()) + " sessions, " +
         std::to_string(slot_queue_.size()) + " waiting for a slot, " +
         std::to_string(closings_.size()) + " closes under way";
}

SessionId HostMachine::session_for(const Target& target) {
  const auto [entry, added] = by_target_.try_emplace(target, last_session_.next());
  if (added) {
    sessions_.emplace(last_session_.advance(), Session{target});
    port_.start_session(last_session_, target);
  }
  return entry->second;
}

void HostMachine::order(SessionId id, ToSession message) {
  Session& session = sessions_.at(id);
  ++session.orders;
  session.idle = false;
  port_.tell_session(id, std::move(message));
}

void HostMachine::on(Execute execute) {
  const SessionId session = session_for(execute.request->target);
  sessions_.at(session).calls.add(execute.call, execute.cell_id, port_);
  order(session, std::move(execute));
}

void HostMachine::on(Operate operate) {
  if (operate.request->use == VariableUse::replaces) {
    // A fork has come from its parent's session under the same id, and no longer depends on that.
    for (auto& [id, other] : sessions_) {
      other.calls.remove(operate.call);
    }
  }
  const SessionId session = session_for(operate.request->target);
  sessions_.at(session).calls.add(operate.call, {}, port_);
  order(session, std::move(operate));
}

void HostMachine::on(Wait wait) {
  const SessionId session = session_for(wait.target);
  sessions_.at(session).calls.add(wait.call, {}, port_);
  order(session, std::move(wait));
}

void HostMachine::on(Cancel cancel) {
  if (const auto entry = by_target_.find(cancel.target); entry != by_target_.end()) {
    order(entry->second, std::move(cancel));
  }
}

void HostMachine::on(Interrupt interrupt) {
  const SessionId session = session_for(interrupt.target);
  sessions_.at(session).calls.add(interrupt);
  order(session, std::move(interrupt));
}

void HostMachine::on(Close close) {
  std::vector<Target> known;
  std::vector<std::string> known_keys;
  for (auto entry = by_target_.lower_bound({close.owner, {.uri = ""}});
       entry != by_target_.end() && close.owner.covers(entry->first.owner); ++entry) {
    known.push_back(entry->first);
    known_keys.push_back(record_key(entry->first));
  }
  const auto stored = std::make_shared<StoredTargets>();
  const auto search = searched_.insert(close.owner.session);
  jobs_.run([stored, known_keys, owner = close.owner](
                RecordStore& store) { *stored = find_targets_to_close(store, owner, known_keys); },
            services_.now() + settings_.connect_timeout,
            [=, this](const StoreJobs::Failure& failure) {
              StoredTargets found = failure ? StoredTargets{{}, {0, {*failure}}} : *stored;
              found.targets.insert(found.targets.begin(), known.begin(), known.end());
              end_histories(close, std::move(found));
              searched_.erase(search);
              release_held();
            },
            ' ' + close.owner.session);
}

void HostMachine::end_histories(const Close& close, StoredTargets found) {
  if (found.targets.empty()) {
    close.done(found.outcome);
    return;
  }
  Closing closing{found.targets.size(), std::move(found.outcome), close.done};
  const auto makes_machines = [](const Target& target) {
    return traits_of(target.backend).makes_machines;
  };
  if (!close.owner.child && std::ranges::any_of(found.targets, makes_machines)) {
    closing.removes = close.owner.session;
    removing_.insert(close.owner.session);
  }
  closings_.emplace(last_close_.advance(), std::move(closing));
  for (const Target& target : found.targets) {
    const SessionId session = session_for(target);
    sessions_.at(session).closes.push_back(last_close_);
    order(session, EndHistory{last_close_, !close.owner.child});
  }
}

// The owner's next call makes a new session, which recovers from the record as after a crash.
void HostMachine::on(SessionFailed report) {
  const auto entry = sessions_.find(report.session);
  if (entry == sessions_.end()) {
    return;
  }
  const Session session = entry->second;
  const std::string problem = "Holdfast failed while it served this session, which is a bug";
  services_.record({"host", "session_failed", session.target.owner.name()});
  session.calls.fail({.ran = Ran::unknown,
                      .error = problem +
                               ". The cell may still be running, and its kernel was kept: `wait` "
                               "fetches the latest cell's result",
                      .error_code = ErrorCode::internal,
                      .kernel = {.remote = traits_of(session.target.backend).remote}},
                     port_);
  for (const CloseId close : session.closes) {
    on(SessionClosed{
        report.session,
        close,
        {0, {"session " + session.target.owner.name() + ": " + problem + ". Close it again"}}});
  }
  on(SlotReturned{report.session});
  if (!session.leaving) {
    by_target_.erase(session.target);
  }
  on(SessionStopped{report.session});
}

void HostMachine::on(const SessionClosed& report) {
  std::erase(sessions_.at(report.session).closes, report.close);
  Closing& closing = closings_.at(report.close);
  auto& problems = closing.outcome.problems;
  closing.outcome.closed += report.outcome.closed;
  problems.insert(problems.end(), report.outcome.problems.begin(), report.outcome.problems.end());
  if (--closing.unanswered == 0) {
    closing.done(closing.outcome);
    if (closing.removes) {
      removing_.erase(*closing.removes);
    }
    closings_.erase(report.close);
  }
}

void HostMachine::on(Shutdown shutdown) {
  if (used_) {
    services_.record({"host", "host_leaving"});
  }
  shutdown_done_ = std::move(shutdown.done);
  slot_queue_.clear();
  while (!by_target_.empty()) {
    dismiss(by_target_.begin()->second);
  }
  finish_shutdown();
}

void HostMachine::dismiss(SessionId id) {
  Session& session = sessions_.at(id);
  session.leaving = true;
  by_target_.erase(session.target);
  order(id, Leave{});
}

void HostMachine::on(SessionStopped report) {
  sessions_.erase(report.session);
  port_.release_session(report.session);
  finish_shutdown();
}

void HostMachine::finish_shutdown() {
  if (shutdown_done_ && sessions_.empty()) {
    stopped_ = true;
    shutdown_done_();
  }
}

void HostMachine::on(SlotWanted request) {
  Session& session = sessions_.at(request.session);
  if (!session.leaving) {
    session.slot = Slot::wanted;
    session.ticket = request.ticket;
    slot_queue_.push_back(request.session);
  }
}

void HostMachine::on(SlotReturned report) {
  const Slot slot = std::exchange(sessions_.at(report.session).slot, Slot::none);
  if (slot == Slot::wanted) {
    slot_queue_.remove(report.session);
  } else if (slot != Slot::none) {
    --slots_taken_;
    evictions_ -= slot == Slot::evicting ? 1 : 0;
  }
}

void HostMachine::on(SessionIdle report) {
  Session& session = sessions_.at(report.session);
  session.idle = report.orders == session.orders && !session.leaving;
  session.quiet = report.quiet;
  session.last_used = ++uses_;
  if (by_target_.size() > slots_taken_ + limits::remembered_sessions) {
    forget_oldest();
  }
}

void HostMachine::share_slots() {
  for (; !slot_queue_.empty() && slots_taken_ < settings_.max_kernels; slot_queue_.pop_front()) {
    Session& session = sessions_.at(slot_queue_.front());
    session.slot = Slot::held;
    ++slots_taken_;
    port_.tell_session(slot_queue_.front(), SlotGranted{session.ticket});
  }
  while (evictions_ < slot_queue_.size()) {
    const auto rank = [](const auto& entry) {
      const Session& session = entry.second;
      return std::tuple(!session.idle || session.slot != Slot::held,
                        session.target.owner.child.has_value(), session.last_used);
    };
    const auto victim = std::ranges::min_element(sessions_, {}, rank);
    if (std::get<0>(rank(*victim))) {
      return;
    }
    services_.record({"host", "eviction_ordered", victim->second.target.owner.name()});
    victim->second.slot = Slot::evicting;
    ++evictions_;
    order(victim->first, Evict{});
  }
}

// Dismisses the session that has been idle longest. Its record has all that it knows, except for
// the result that it keeps for `wait`.
void HostMachine::forget_oldest() {
  const auto rank = [](const auto& entry) {
    const Session& session = entry.second;
    return std::pair(!session.idle || !session.quiet || session.slot != Slot::none,
                     session.last_used);
  };
  if (const auto oldest = std::ranges::min_element(sessions_, {}, rank); !rank(*oldest).first) {
    dismiss(oldest->first);
  }
}

} // namespace holdfast
