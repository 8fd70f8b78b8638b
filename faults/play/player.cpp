#include "faults/play/test_target.hpp"
#include "faults/scenario/fault_traits.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>
#include <list>
#include <set>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// How long an operation's data may take on the slowest link, with others on it.
Duration time_to_move(const Step& step) {
  return step.kind == Step::Kind::get ? Duration{1h}
                                      : Duration{4ms} * static_cast<int>(step.cargo.bytes);
}

std::string operation_reply(const OperationResult& result, std::string_view value) {
  constexpr std::size_t longest_value = 200;
  Json reply = json_object();
  if (result.failure) {
    reply["error_code"] = result.failure->code;
  } else if (!value.empty() && value.size() <= longest_value) {
    reply["value"] = Json::parse(value, nullptr, false);
  }
  reply["state_lost"] = result.lost.has_value();
  return json_text(reply);
}

class Player final : public RunListener {
public:
  Player(const Scenario& scenario, TestTarget& test_target)
      : test_target_(test_target), history_{scenario.name,
                                            scenario.seed,
                                            scenario.settings,
                                            {scenario.steps.begin(), scenario.steps.end()},
                                            scenario.steps.size(),
                                            scenario.separate_machines} {
    history_.events.reserve(256);
  }

  History play() {
    test_target_.open(history_, *this);
    for (StepIndex step = 0; step < history_.scenario_steps && history_.stuck.empty(); ++step) {
      take(step);
    }
    join();
    heal_and_close();
    history_.duration = test_target_.now();
    history_.truth = test_target_.finish();
    return std::move(history_);
  }

private:
  struct Trigger {
    StepIndex step;
    const Fault* fault;
  };

  Instant instant() { return {++order_, test_target_.now()}; }

  void take(StepIndex index) {
    const Step& step = history_.steps[index];
    if (auto reason = test_target_.cannot_call(step)) {
      history_.skipped_calls.emplace(index, std::move(*reason));
    } else if (step.is_call()) {
      const Call& call = make_call(index);
      if (!step.background) {
        await([&] { return !call.open(); });
      }
    } else if (step.kind == Step::Kind::fault) {
      inject(step.fault, index);
      // Give a process that the fault killed a moment to be seen as dead.
      pause(1ms);
    } else if (step.kind == Step::Kind::wait) {
      pause(step.pause);
    } else {
      join();
    }
  }

  void pause(Duration duration) {
    test_target_.run_until([] { return false; }, test_target_.now() + duration);
  }

  void join() {
    await([this] { return open_calls_ == 0; });
  }

  void await(const std::function<bool()>& done) {
    const Duration began = test_target_.now();
    // A fault that is injected meanwhile may extend `patience_`, so wait until that stops growing.
    for (Duration granted{-1}; history_.stuck.empty();) {
      if (std::exchange(granted, patience_) == patience_) {
        history_.stuck = test_target_.describe_waits();
        history_.stuck.emplace_back("the caller: " + std::to_string(open_calls_) + " answers");
      } else if (test_target_.run_until(done, began + granted)) {
        return;
      }
    }
  }

  void heal_and_close() {
    healed_ = true;
    test_target_.heal();
    for (Injection& injection : history_.injections) {
      injection.ended = std::min(injection.ended, test_target_.now());
    }
    // A cell sent into a link that died a moment ago still counts as sent during the fault.
    pause(history_.injections.empty() ? Duration{} : limits::trusted_quiet + 100ms);
    // Each target and session, with the number of a host that can reach it.
    std::map<Target, std::size_t> targets;
    std::set<std::pair<std::string, std::size_t>> sessions;
    std::set<Target> operated;
    for (const auto& [step, call] : history_.calls) {
      if (history_.steps[step].is_operation()) {
        operated.insert(call.target);
      }
      if (history_.steps[step].needs_kernel()) {
        const std::size_t host = history_.separate_machines ? history_.steps[step].host : 1;
        targets.emplace(call.target, host);
        sessions.emplace(call.target.owner.session, host);
      }
    }
    // Wait for orphaned cells first, since they could be holding every kernel slot.
    if (history_.settings.max_kernels < targets.size()) {
      for (const auto& [target, host] : targets) {
        take_added(
            {.kind = Step::Kind::result, .host = host, .place = {target.owner, target.backend}});
      }
    }
    for (const auto& [target, host] : targets) {
      take_added({.host = host,
                  .place = {target.owner, target.backend},
                  .request = {.timeout = 10s},
                  .actions = {{Action::Kind::print, "healed"}}});
      if (operated.contains(target)) {
        take_added({.kind = Step::Kind::upload,
                    .host = host,
                    .place = {target.owner, target.backend},
                    .cargo = {.bytes = 1}});
      }
    }
    for (const auto& [session, host] : sessions) {
      take_added({.kind = Step::Kind::close, .host = host, .place = {{session}}});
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
                                          .target = target_for(history_, step.place, step.host),
                                          .host = life_of(step.host),
                                          .made = instant(),
                                          .healed = healed_};
    ++open_calls_;
    // Any call may have to wait for all those before it.
    patience_ +=
        3 * settings.connect_timeout + timeout_of(step, settings) + 3 * limits::deadline_slack;
    patience_ = std::min<Duration>(patience_ + time_to_move(step), limits::longest_time);
    if (step.needs_kernel()) {
      unnamed_[call.host].push_back(index);
      latest_cell_ = index;
    }
    for (const Fault& fault : step.during) {
      if (fault.at.empty()) {
        inject_later(fault, index);
      } else {
        triggers_.push_back({index, &fault});
      }
    }
    test_target_.call(call.host, index);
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

  void inject_later(const Fault& fault, StepIndex step) {
    test_target_.after(fault.after, [this, &fault, step] { inject(fault, step); });
  }

  void inject(const Fault& fault, StepIndex index) {
    using enum Fault::Kind;
    if (healed_) {
      return;
    }
    const Step& step = history_.steps[index];
    const StepIndex about = step.is_call() ? index : latest_cell_.value_or(index);
    const Place place = fault.place.value_or(history_.steps[about].place);
    const Target target = target_for(history_, place, step.host);
    Injection done{fault, index, target, test_target_.now(),
                   test_target_.now() + duration_of(fault)};
    Facts facts{{"fault", std::string(name_of(fault.kind))},
                {"for", to_seconds(duration_of(fault))}};
    history_.events.push_back(
        {instant(), {}, {"fault", "fault_struck", target.owner.name(), {}, std::move(facts)}});
    if (fault.kind == host_suspend || fault.kind == state_dir_slow) {
      patience_ = std::min<Duration>(patience_ + duration_of(fault), limits::longest_time);
    }
    if (auto reason = test_target_.cannot(fault)) {
      done.skipped = std::move(reason);
      if (interrupt_stands_in(fault) && !place.owner.session.empty()) {
        make_call(add({Step::Kind::interrupt, step.host, place}));
      }
    } else if (fault.kind == interrupt || fault.kind == close) {
      if (!place.owner.session.empty()) {
        make_call(add({.kind = fault.kind == close ? Step::Kind::close : Step::Kind::interrupt,
                       .host = step.host,
                       .place = place,
                       .force = fault.force}));
      }
    } else if (fault.kind == cancel) {
      done.skipped = cancel_call(fault, about);
    } else if (fault.kind == late_cancel) {
      crossed_.emplace(about, &fault);
    } else if (fault.kind == power_cut) {
      // A power cut ends every host, as they all run on the machine with the state directory.
      for (const auto& [host, life] : std::map(lives_)) {
        inject_into_host(done, host);
      }
    } else if (ends_a_host(fault.kind) || affects_one_host(fault)) {
      inject_into_host(done, step.host);
    } else if (fault.kind != tool_slow && fault.kind != tool_silent) {
      done.skipped = test_target_.inject(fault, target, {}, index);
    }
    history_.injections.push_back(std::move(done));
  }

  std::optional<std::string> cancel_call(const Fault& fault, StepIndex step) {
    const auto call = history_.calls.find(step);
    if (call == history_.calls.end() || !call->second.open() ||
        !(history_.steps[step].gets_result() || history_.steps[step].is_operation())) {
      return std::nullopt;
    }
    auto skipped = test_target_.inject(fault, call->second.target, call->second.host, step);
    if (!skipped) {
      excuse(call->second);
    }
    return skipped;
  }

  void inject_into_host(Injection& injection, std::size_t host) {
    const auto life = lives_.find(host);
    if (life == lives_.end()) {
      return;
    }
    injection.host = life->second;
    injection.skipped =
        test_target_.inject(injection.fault, injection.target, injection.host, injection.step);
    if (!injection.skipped && ends_a_host(injection.fault.kind)) {
      for (auto& [index, call] : history_.calls) {
        if (call.host == life->second) {
          excuse(call);
        }
      }
      lives_.erase(life);
    }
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
          host == call->host && test_target_.crashes_in_mid_step()) {
        inject(*fault, step);
      } else {
        inject_later(*fault, step);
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

  void follow_operation(HostLife host, const Event& event, Instant when) {
    const auto id = [&] {
      return std::pair(host, std::get<std::int64_t>(event.facts.front().second));
    };
    if (event.what == "operation_received") {
      by_operation_id_[id()] = unnamed_[host].front();
      unnamed_[host].pop_front();
    } else if (event.what == "operation_began") {
      history_.calls.at(by_operation_id_.at(id())).turns.push_back(when);
    }
  }

  void on_event(HostLife host, Event event) override {
    const Instant when = instant();
    follow_operation(host, event, when);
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
    if (const auto cancel = crossed_.extract(step); cancel && call.open()) {
      call.unread = result;
      test_target_.after({}, [this, &call, fault = cancel.mapped()] {
        if (call.open()) {
          test_target_.inject(*fault, call.target, call.host, call.step);
          excuse(call);
        }
      });
      return;
    }
    call.result = call.result.value_or(result);
    close_call(call);
  }

  void on_reply(StepIndex step, std::string reply, bool had_problems) override {
    Call& call = history_.calls.at(step);
    call.reply = std::move(reply);
    call.had_problems = had_problems;
    close_call(call);
  }

  void on_operated(StepIndex step, const OperationResult& result, std::string_view value) override {
    Call& call = history_.calls.at(step);
    if (!call.operated) {
      call.operated = result;
      call.reply = operation_reply(result, value);
    }
    close_call(call);
    // An operation's answer takes no loss with it, so a cancel that crosses it must change nothing.
    if (const auto cancel = crossed_.extract(step)) {
      test_target_.after({}, [this, &call, fault = cancel.mapped()] {
        if (std::ranges::count(lives_, call.host, &decltype(lives_)::value_type::second) > 0) {
          test_target_.inject(*fault, call.target, call.host, call.step);
        }
      });
    }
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
    test_target_.after(delay, [this, reply = std::move(reply), answer = std::move(answer)] {
      const auto hindrance =
          std::ranges::find_if(history_.injections, [&](const Injection& injection) {
            return !injection.skipped && injection.ended > test_target_.now() &&
                   (injection.fault.kind == Fault::Kind::tool_slow ||
                    injection.fault.kind == Fault::Kind::tool_silent);
          });
      if (hindrance == history_.injections.end()) {
        answer(reply);
      } else if (hindrance->fault.kind == Fault::Kind::tool_slow) {
        answer_tool(hindrance->ended - test_target_.now(), reply, answer);
      }
    });
  }

  void on_breakdown(std::string what) override { history_.breakdowns.push_back(std::move(what)); }

  TestTarget& test_target_;
  History history_;
  std::uint64_t order_ = 0;
  std::size_t open_calls_ = 0;
  Duration patience_{};
  bool healed_ = false;
  std::optional<StepIndex> latest_cell_;
  std::list<Trigger> triggers_;
  /// Calls whose answer a `late_cancel` is waiting to cross.
  std::map<StepIndex, const Fault*> crossed_;
  HostLife last_life_;
  std::map<std::size_t, HostLife> lives_;
  /// Cells and operations that their host has yet to give an id. It does so in the order of the
  /// calls.
  std::map<HostLife, std::list<StepIndex>> unnamed_;
  std::map<std::string, StepIndex> by_cell_id_;
  std::map<std::pair<HostLife, std::int64_t>, StepIndex> by_operation_id_;
};

} // namespace

History play(const Scenario& scenario, TestTarget& test_target) {
  return Player(scenario, test_target).play();
}

} // namespace holdfast::faults
