#include "faults/play/arena.hpp"
#include "faults/scenario/fault_traits.hpp"
#include "protocol/model/limits.hpp"

#include <algorithm>
#include <list>
#include <set>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

class Player final : public Audience {
public:
  Player(const Scenario& scenario, Arena& arena)
      : arena_(arena), history_{scenario.name,
                                scenario.seed,
                                scenario.settings,
                                {scenario.steps.begin(), scenario.steps.end()},
                                scenario.steps.size()} {
    history_.events.reserve(256);
  }

  History play() {
    arena_.open(history_, *this);
    for (StepIndex step = 0; step < history_.scenario_steps && history_.stuck.empty(); ++step) {
      take(step);
    }
    join();
    heal_and_close();
    history_.duration = arena_.now();
    history_.truth = arena_.finish();
    return std::move(history_);
  }

private:
  struct Trigger {
    StepIndex step;
    const Fault* fault;
  };

  Instant instant() { return {++order_, arena_.now()}; }

  void take(StepIndex index) {
    const Step& step = history_.steps[index];
    if (step.is_call()) {
      const Call& call = make_call(index);
      if (!step.background) {
        await([&] { return !call.open(); });
      }
    } else if (step.kind == Step::Kind::fault) {
      strike(step.fault, index);
      // What has just been killed is known to be dead a moment later.
      pause(1ms);
    } else if (step.kind == Step::Kind::wait) {
      pause(step.pause);
    } else {
      join();
    }
  }

  void pause(Duration duration) {
    arena_.run_until([] { return false; }, arena_.now() + duration);
  }

  void join() {
    await([this] { return open_calls_ == 0; });
  }

  void await(const std::function<bool()>& done) {
    if (history_.stuck.empty() && !arena_.run_until(done, arena_.now() + patience_)) {
      history_.stuck = arena_.describe_waits();
      history_.stuck.emplace_back("the caller: " + std::to_string(open_calls_) + " answers");
    }
  }

  void heal_and_close() {
    healed_ = true;
    arena_.heal();
    for (Strike& strike : history_.strikes) {
      strike.ended = std::min(strike.ended, arena_.now());
    }
    // A cell sent into a link that died a moment ago still counts as sent during the fault.
    pause(history_.strikes.empty() ? Duration{} : limits::trusted_quiet + 100ms);
    std::set<Target> targets;
    std::set<std::string> sessions;
    for (const auto& [step, call] : history_.calls) {
      if (history_.steps[step].kind == Step::Kind::cell) {
        targets.insert(call.target);
        sessions.insert(call.target.owner.session);
      }
    }
    // Cells that nobody waits for any more could hold every slot.
    if (history_.settings.max_kernels < targets.size()) {
      for (const Target& target : targets) {
        take_added({.kind = Step::Kind::result, .place = {target.owner, target.backend}});
      }
    }
    for (const Target& target : targets) {
      take_added({.place = {target.owner, target.backend},
                  .request = {.timeout = 10s},
                  .actions = {{Action::Kind::print, "healed"}}});
    }
    for (const std::string& session : sessions) {
      take_added({.kind = Step::Kind::close, .place = {{session}}});
    }
  }

  StepIndex add(Step step) {
    history_.steps.push_back(std::move(step));
    return history_.steps.size() - 1;
  }

  void take_added(Step step) {
    if (history_.stuck.empty()) {
      take(add(std::move(step)));
    }
  }

  HostLife life_of(std::size_t host) {
    const auto [entry, added] = lives_.try_emplace(host, last_life_.next());
    return added ? last_life_.advance() : entry->second;
  }

  Call& make_call(StepIndex index) {
    const Step& step = history_.steps[index];
    const Settings& settings = history_.settings;
    Call& call = history_.calls[index] = {.step = index,
                                          .target = target_of(step.place, settings),
                                          .host = life_of(step.host),
                                          .made = instant(),
                                          .healed = healed_};
    ++open_calls_;
    // Any call may have to wait for all those before it.
    patience_ += 3 * settings.connect_timeout + step.request.timeout.value_or(settings.timeout) +
                 3 * limits::deadline_slack;
    patience_ = std::min<Duration>(patience_, limits::longest_time);
    if (step.kind == Step::Kind::cell) {
      unnamed_[call.host].push_back(index);
      latest_cell_ = index;
    }
    for (const Fault& fault : step.during) {
      if (fault.at.empty()) {
        strike_later(fault, index);
      } else {
        triggers_.push_back({index, &fault});
      }
    }
    arena_.call(call.host, index);
    return call;
  }

  void close_call(Call& call) {
    open_calls_ -= call.open() ? 1 : 0;
    call.answers.push_back(instant());
    std::erase_if(triggers_, [&](const Trigger& trigger) { return trigger.step == call.step; });
  }

  void excuse(Call& call) {
    if (call.open()) {
      --open_calls_;
      call.excused = instant();
    }
  }

  void strike_later(const Fault& fault, StepIndex step) {
    arena_.after(fault.after, [this, &fault, step] { strike(fault, step); });
  }

  void strike(const Fault& fault, StepIndex index) {
    using enum Fault::Kind;
    if (healed_) {
      return;
    }
    const Step& step = history_.steps[index];
    const StepIndex about = step.is_call() ? index : latest_cell_.value_or(index);
    const Place place = fault.place.value_or(history_.steps[about].place);
    const Target target = target_of(place, history_.settings);
    Strike done{fault, index, target, arena_.now(), arena_.now() + duration_of(fault)};
    Facts facts{{"fault", std::string(name_of(fault.kind))},
                {"for", to_seconds(duration_of(fault))}};
    history_.events.push_back(
        {instant(), {}, {"fault", "fault_struck", target.owner.name(), {}, std::move(facts)}});
    if (auto reason = arena_.cannot(fault)) {
      done.skipped = std::move(reason);
      if (interrupt_stands_in(fault) && !place.owner.session.empty()) {
        make_call(add({Step::Kind::interrupt, step.host, place}));
      }
    } else if (fault.kind == interrupt || fault.kind == close) {
      if (!place.owner.session.empty()) {
        make_call(add(
            {fault.kind == close ? Step::Kind::close : Step::Kind::interrupt, step.host, place}));
      }
    } else if (fault.kind == cancel) {
      done.skipped = cancel_call(fault, about);
    } else if (fault.kind == host_crash || fault.kind == host_exit || fault.kind == power_cut) {
      done.skipped = end_host(fault, target, index);
    } else if (fault.kind != tool_slow && fault.kind != tool_silent) {
      done.skipped = arena_.strike(fault, target, {}, index);
    }
    history_.strikes.push_back(std::move(done));
  }

  std::optional<std::string> cancel_call(const Fault& fault, StepIndex step) {
    const auto call = history_.calls.find(step);
    if (call == history_.calls.end() || !call->second.open() ||
        history_.steps[step].kind > Step::Kind::result) {
      return std::nullopt;
    }
    auto skipped = arena_.strike(fault, call->second.target, call->second.host, step);
    if (!skipped) {
      excuse(call->second);
    }
    return skipped;
  }

  std::optional<std::string> end_host(const Fault& fault, const Target& target, StepIndex step) {
    const auto life = lives_.find(history_.steps[step].host);
    if (life == lives_.end()) {
      return std::nullopt;
    }
    auto skipped = arena_.strike(fault, target, life->second, step);
    if (!skipped) {
      for (auto& [index, call] : history_.calls) {
        if (call.host == life->second) {
          excuse(call);
        }
      }
      lives_.erase(life);
    }
    return skipped;
  }

  void set_off(const Event& event, HostLife host) {
    for (auto trigger = triggers_.begin(); trigger != triggers_.end();) {
      const auto [step, fault] = *trigger;
      const Call* call = fault->at == event.what ? &history_.calls.at(step) : nullptr;
      const bool its_own = call != nullptr && (event.cell.empty() || call->cell_id.empty()
                                                   ? event.owner == call->target.owner.name()
                                                   : event.cell == call->cell_id);
      if (!its_own) {
        ++trigger;
        continue;
      }
      trigger = triggers_.erase(trigger);
      if (fault->kind == Fault::Kind::host_crash && fault->after == Duration{} &&
          host == call->host && arena_.crashes_in_mid_step()) {
        strike(*fault, step);
      } else {
        strike_later(*fault, step);
      }
    }
  }

  void follow_cell(HostLife host, const Event& event, Instant when) {
    if (event.what == "cell_received") {
      const StepIndex step = unnamed_[host].front();
      unnamed_[host].pop_front();
      history_.calls.at(step).cell_id = event.cell;
      by_cell_id_[event.cell] = step;
    } else if (event.what == "turn_began") {
      history_.calls.at(by_cell_id_.at(event.cell)).turns.push_back(when);
    } else if (const auto step =
                   event.what == "cell_settled" ? by_cell_id_.find(event.cell) : by_cell_id_.end();
               step != by_cell_id_.end()) {
      Call& call = history_.calls.at(step->second);
      // A `wait` on a later host settles the same cell again.
      if (!call.settled && host == call.host) {
        call.settled = when;
      }
    }
  }

  void on_event(HostLife host, Event event) override {
    const Instant when = instant();
    follow_cell(host, event, when);
    const bool awaited = std::ranges::any_of(
        triggers_, [&](const Trigger& trigger) { return trigger.fault->at == event.what; });
    history_.events.push_back({when, host, awaited ? event : std::move(event)});
    if (awaited) {
      set_off(event, host); // NOLINT(bugprone-use-after-move): it was copied
    }
  }

  void on_machine_event(std::string_view what, const Target& target, std::optional<StepIndex> step,
                        Facts facts) override {
    on_event({}, {"machine", what, target.owner.name(),
                  step ? history_.calls.at(*step).cell_id : std::string{}, std::move(facts)});
  }

  void on_result(StepIndex step, const Result& result) override {
    Call& call = history_.calls.at(step);
    call.result = call.result.value_or(result);
    close_call(call);
  }

  void on_reply(StepIndex step, std::string reply, bool had_problems) override {
    Call& call = history_.calls.at(step);
    call.reply = std::move(reply);
    call.had_problems = had_problems;
    close_call(call);
  }

  void on_stdout(StepIndex step, std::string_view text) override {
    history_.calls.at(step).streamed += text;
  }

  void on_tool_call(StepIndex step, const ToolCall& call,
                    std::function<void(ToolReply)> answer) override {
    // The mark is the last string in the arguments.
    const std::string_view text(call.arguments.data(), call.arguments.rfind('"'));
    const std::string mark(text.substr(text.rfind('"') + 1));
    history_.dispatches.push_back({step, call.tool, mark, instant()});
    if (call.tool != "never") {
      const bool ok = call.tool != "fail";
      answer_tool(call.tool == "slow" ? Duration{1s} : 1ms,
                  {ok, ok ? '"' + mark + '"' : "it failed"}, std::move(answer));
    }
  }

  void answer_tool(Duration delay, ToolReply reply, std::function<void(ToolReply)> answer) {
    arena_.after(delay, [this, reply = std::move(reply), answer = std::move(answer)] {
      const auto hindrance = std::ranges::find_if(history_.strikes, [&](const Strike& strike) {
        return !strike.skipped && strike.ended > arena_.now() &&
               (strike.fault.kind == Fault::Kind::tool_slow ||
                strike.fault.kind == Fault::Kind::tool_silent);
      });
      if (hindrance == history_.strikes.end()) {
        answer(reply);
      } else if (hindrance->fault.kind == Fault::Kind::tool_slow) {
        answer_tool(hindrance->ended - arena_.now(), reply, answer);
      }
    });
  }

  void on_breakdown(std::string what) override { history_.breakdowns.push_back(std::move(what)); }

  Arena& arena_;
  History history_;
  std::uint64_t order_ = 0;
  std::size_t open_calls_ = 0;
  Duration patience_{};
  bool healed_ = false;
  std::optional<StepIndex> latest_cell_;
  std::list<Trigger> triggers_;
  HostLife last_life_;
  std::map<std::size_t, HostLife> lives_;
  /// Cells that their host has yet to give an id. It does so in the order of the calls.
  std::map<HostLife, std::list<StepIndex>> unnamed_;
  std::map<std::string, StepIndex> by_cell_id_;
};

} // namespace

History play(const Scenario& scenario, Arena& arena) {
  return Player(scenario, arena).play();
}

} // namespace holdfast::faults
