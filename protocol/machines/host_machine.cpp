#include "protocol/machines/host_machine.hpp"

#include "protocol/machines/history_facts.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/record/record.hpp"

#include <algorithm>
#include <set>

namespace holdfast {

HostMachine::HostMachine(Services& services, HostPort& port, const Settings& settings)
    : services_(services), port_(port), settings_(settings),
      id_prefix_(to_hex(services.random(), 10) + '-') {}

void HostMachine::handle(ToHost message) {
  std::visit([this](auto& content) { on(std::move(content)); }, message);
  share_slots();
}

std::string HostMachine::waiting_for() const {
  return "host: " + std::to_string(sessions_.size()) + " sessions, " +
         std::to_string(slot_queue_.size()) + " waiting for a slot, " +
         std::to_string(closings_.size()) + " closes under way";
}

SessionId HostMachine::session_for(const Target& target) {
  if (last_session_ == SessionId{}) {
    // Not sooner: a host that is never used leaves no trace.
    services_.record({"host", "host_started", {}, {}, settings_facts(settings_)});
  }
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
  const CellRequest& request = *execute.request;
  const SessionId session = session_for(request.target);
  execute.cell_id = id_prefix_ + std::to_string(++cells_);
  services_.record({"host", "cell_received", request.target.owner.name(), execute.cell_id,
                    request_facts(request, settings_)});
  order(session, std::move(execute));
}

void HostMachine::on(Wait wait) {
  const SessionId session = session_for(wait.target);
  Facts facts{{"backend", backend_label(wait.target.backend)},
              {"child", wait.target.owner.child.has_value()}};
  if (wait.patience) {
    facts.emplace_back("wait", to_seconds(*wait.patience));
  }
  services_.record({"host", "wait_received", wait.target.owner.name(), {}, std::move(facts)});
  order(session, std::move(wait));
}

void HostMachine::on(Cancel cancel) {
  if (const auto entry = by_target_.find(cancel.target); entry != by_target_.end()) {
    order(entry->second, std::move(cancel));
  }
}

void HostMachine::on(Interrupt interrupt) {
  const SessionId session = session_for(interrupt.target);
  order(session, std::move(interrupt));
}

void HostMachine::on(Close close) {
  Closing closing{.done = std::move(close.done)};
  const std::vector<Target> targets = targets_to_close(close.owner, closing.outcome);
  if (targets.empty()) {
    closing.done(closing.outcome);
    return;
  }
  closing.unanswered = targets.size();
  closings_.emplace(last_close_.advance(), std::move(closing));
  for (const Target& target : targets) {
    order(session_for(target), EndHistory{last_close_});
  }
  services_.record({"host",
                    "close_received",
                    close.owner.name(),
                    {},
                    {{"child", close.owner.child.has_value()}}});
}

std::vector<Target> HostMachine::targets_to_close(const Owner& owner, CloseOutcome& outcome) {
  std::vector<Target> targets;
  std::set<std::string> known_keys;
  for (auto entry = by_target_.lower_bound({owner, {.uri = ""}});
       entry != by_target_.end() && owner.covers(entry->first.owner); ++entry) {
    targets.push_back(entry->first);
    known_keys.insert(record_key(entry->first));
  }
  try {
    RecordStore& store = services_.records();
    for (const std::string& key : store.keys(record_key_prefix(owner))) {
      const std::string text = known_keys.contains(key) ? std::string{} : store.read(key);
      try {
        if (const Target target = text.empty() ? Target{} : parse_record(text).target;
            owner.covers(target.owner) && record_key(target) == key) {
          targets.push_back(target);
        }
      } catch (const RecordError& error) {
        outcome.problems.push_back(store.location(key) + " can't be used: " + error.what());
        if (error.may_replace()) {
          remove_damaged(key, outcome);
        }
      }
    }
  } catch (const StoreError& error) {
    outcome.problems.emplace_back(error.what());
  }
  return targets;
}

void HostMachine::remove_damaged(const std::string& key, CloseOutcome& outcome) {
  RecordStore& store = services_.records();
  try {
    if (store.try_lock(key)) {
      store.write(key, {});
      ++outcome.closed;
      outcome.problems.back() += ". It was removed; a kernel that it named exits when idle";
    }
  } catch (const StoreError& error) {
    outcome.problems.emplace_back(error.what());
  }
  store.unlock(key);
}

void HostMachine::on(const SessionClosed& news) {
  Closing& closing = closings_.at(news.close);
  auto& problems = closing.outcome.problems;
  closing.outcome.closed += news.outcome.closed;
  problems.insert(problems.end(), news.outcome.problems.begin(), news.outcome.problems.end());
  if (--closing.unanswered == 0) {
    closing.done(closing.outcome);
    closings_.erase(news.close);
  }
}

void HostMachine::on(Shutdown shutdown) {
  if (last_session_ != SessionId{}) {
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

void HostMachine::on(SessionStopped news) {
  sessions_.erase(news.session);
  port_.release_session(news.session);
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

void HostMachine::on(SlotReturned news) {
  const Slot slot = std::exchange(sessions_.at(news.session).slot, Slot::none);
  if (slot == Slot::wanted) {
    slot_queue_.remove(news.session);
  } else if (slot != Slot::none) {
    --slots_taken_;
    evictions_ -= slot == Slot::evicting ? 1 : 0;
  }
}

void HostMachine::on(SessionIdle news) {
  Session& session = sessions_.at(news.session);
  session.idle = news.orders == session.orders && !session.leaving;
  session.quiet = news.quiet;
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

// All that it knows is in the record, but for a result that `wait` could ask for.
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
