#include "faults/play/call_tracker.hpp"
#include "faults/play/harness_tools.hpp"
#include "faults/play/healed_phase.hpp"
#include "faults/play/test_target.hpp"
#include "faults/scenario/fault_traits.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>
#include <list>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// How long an operation's data may take on the slowest link, with others on it.
Duration time_to_move(const Step& step) {
  return step.kind == Step::Kind::get ? Duration{1h}
                                      : Duration{4ms} * static_cast<int>(step.cargo.bytes);
}

/// How long a call's restores may take, in all the kernels that it may start.
Duration time_to_restore(const History& history) {
  const Settings& settings = history.settings;
  return history.keeps_variables ? 8 * (settings.connect_timeout + settings.timeout + 10s)
                                 : Duration{};
}

class Player final : public RunListener {
public:
  Player(const Scenario& scenario, TestTarget& test_target)
      : test_target_(test_target), history_{scenario.name,
                                            scenario.seed,
                                            scenario.settings,
                                            {scenario.steps.begin(), scenario.steps.end()},
                                            scenario.steps.size(),
                                            scenario.separate_machines,
                                            scenario.hosts_without_checkpoints} {
    history_.keeps_variables = scenario.settings.checkpoint != Checkpoint::off ||
                               std::ranges::any_of(scenario.steps, &Step::copies_variables);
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
    } else if (step.kind == Step::Kind::restore && !latest_save_) {
      if (!step.expect.empty()) {
        history_.skipped_calls.emplace(index, "no `save` has succeeded before it");
      }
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
    for (const Step& step : healed_steps(history_)) {
      const Call* call = take_added(step);
      // A caller who is told that the variables are stale sends the cell again.
      if (call != nullptr && call->result &&
          call->result->error_code == ErrorCode::restored_stale) {
        take_added(step);
      }
    }
  }

  StepIndex add(Step step) {
    history_.steps.push_back(std::move(step));
    return history_.steps.size() - 1;
  }

  const Call* take_added(Step step) {
    if (!history_.stuck.empty()) {
      return nullptr;
    }
    const StepIndex index = add(std::move(step));
    take(index);
    const auto call = history_.calls.find(index);
    return call != history_.calls.end() ? &call->second : nullptr;
  }

  HostLife life_of(std::size_t host) {
    const auto [entry, added] = lives_.try_emplace(host, last_life_.next());
    return added ? last_life_.advance() : entry->second;
  }

  Call& open_call(StepIndex index) {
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
    patience_ = std::min<Duration>(patience_ + time_to_move(step) + time_to_restore(history_),
                                   limits::longest_time);
    return call;
  }

  Call& make_call(StepIndex index) {
    const Step& step = history_.steps[index];
    std::optional<StepIndex> source =
        step.kind == Step::Kind::restore ? latest_save_ : std::nullopt;
    if (step.kind == Step::Kind::fork) {
      source = add({Step::Kind::save, step.host, {{step.place.owner.session}, step.place.backend}});
      open_call(*source);
    }
    Call& call = open_call(index);
    call.source = source;
    call.awaits_source = step.kind == Step::Kind::fork;
    if (step.needs_kernel()) {
      tracker_.expect(call);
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
      if (call->second.awaits_source) {
        excuse(history_.calls.at(*call->second.source));
      }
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

  void on_event(HostLife host, Event event) override {
    const Instant when = instant();
    if (const Call* fork = tracker_.follow(host, event, when)) {
      // The host goes on to the child only after the parent's variables have been saved.
      Call& save = history_.calls.at(*fork->source);
      if (save.open()) {
        note_answer(save, {}, {});
        close_call(save);
      }
    }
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
    if (call.awaits_source && history_.calls.at(*call.source).open()) {
      note_answer(history_.calls.at(*call.source), result, value);
      close_call(history_.calls.at(*call.source));
    }
    note_answer(call, result, value);
    close_call(call);
    if (history_.steps[step].kind == Step::Kind::save && !result.failure) {
      latest_save_ = step;
    }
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
    answer_tool_call(history_, test_target_, call.tool, mark, std::move(answer));
  }

  void on_breakdown(std::string what) override { history_.breakdowns.push_back(std::move(what)); }

  TestTarget& test_target_;
  History history_;
  std::uint64_t order_ = 0;
  std::size_t open_calls_ = 0;
  Duration patience_{};
  bool healed_ = false;
  std::optional<StepIndex> latest_cell_;
  std::optional<StepIndex> latest_save_;
  std::list<Trigger> triggers_;
  /// Calls whose answer a `late_cancel` is waiting to cross.
  std::map<StepIndex, const Fault*> crossed_;
  HostLife last_life_;
  std::map<std::size_t, HostLife> lives_;
  CallTracker tracker_{history_};
};

} // namespace

History play(const Scenario& scenario, TestTarget& test_target) {
  return Player(scenario, test_target).play();
}

} // namespace holdfast::faults
