#include "faults/sim/sim_host.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

// Neither clock starts at zero, which the actors may use for "never set".
constexpr Duration uptime = 1000s;
constexpr WallTime wall_start{1'800'000'000s};

/// What a host that has crashed gets for a command.
class NoProcess final : public Process {
  void write(std::string /*bytes*/) override {}
  void distrust() override {}
};

} // namespace

class SimHost::SimAlarm final : public Alarm {
public:
  SimAlarm(SimHost& host, AlarmState& state) : host_(host), state_(state) {}
  SimAlarm(const SimAlarm&) = delete;
  SimAlarm& operator=(const SimAlarm&) = delete;
  ~SimAlarm() override { state_ = {}; }

  void set(Time when) override {
    state_.due = when;
    host_.universe_.scheduler.after(when - host_.now(), [&host = host_, &state = state_] {
      if (state.due && *state.due <= host.now()) {
        state.due.reset();
        state.ring();
      }
    });
  }

  void cancel() override { state_.due.reset(); }

private:
  SimHost& host_;
  AlarmState& state_;
};

SimHost::SimHost(Universe& universe, HostLife life, ModelDisk& disk, Machines machines)
    : universe_(universe), life_(life), disk_(disk), machines_(std::move(machines)),
      store_(disk, life) {
  engine_.emplace(*this, universe.history->settings);
}

Caller SimHost::caller_for(StepIndex step) {
  Audience& audience = *universe_.audience;
  Caller caller{[this, step](const Result& result) {
    if (!crashed_) {
      universe_.audience->on_result(step, result);
    }
  }};
  if (universe_.history->steps[step].stream) {
    caller.on_output = [&audience, step](OutputStream stream, std::string_view text) {
      audience.on_stdout(step, stream == OutputStream::out ? text : "");
    };
  }
  caller.on_tool_call = [this, step](const ToolCall& call, std::function<void(ToolReply)> answer) {
    if (!crashed_) {
      universe_.audience->on_tool_call(step, call, std::move(answer));
    }
  };
  return caller;
}

void SimHost::call(StepIndex index) {
  const History& history = *universe_.history;
  const Step& step = history.steps[index];
  const Target target = target_of(step.place, history.settings);
  const auto reply = [this, index](std::string json, bool had_problems) {
    if (!crashed_) {
      universe_.audience->on_reply(index, std::move(json), had_problems);
    }
  };
  if (step.kind == Step::Kind::cell) {
    CellRequest request = step.request;
    request.target = target;
    request.code = model_code(history, index);
    calls_[index] = engine_->execute(std::move(request), caller_for(index));
  } else if (step.kind == Step::Kind::result) {
    calls_[index] = engine_->wait(target, step.request.wait, caller_for(index));
  } else if (step.kind == Step::Kind::interrupt) {
    engine_->interrupt(target, [reply](bool interrupted) {
      reply(interrupted ? R"({"interrupted":true})" : R"({"interrupted":false})", false);
    });
  } else {
    engine_->close(target.owner, [reply](const CloseOutcome& outcome) {
      reply(R"({"closed":)" + std::to_string(outcome.closed) + "}", !outcome.problems.empty());
    });
  }
}

void SimHost::cancel(StepIndex step) {
  engine_->cancel(calls_.at(step));
}

void SimHost::crash() {
  crashed_ = true;
  store_.cut_off();
  universe_.scheduler.urgently([this] {
    engine_.reset();
    disk_.release_all(life_);
  });
}

void SimHost::leave() {
  if (!crashed_ && !std::exchange(leaving_, true)) {
    engine_->shutdown(
        [this] { universe_.scheduler.urgently([this] { check_nothing_is_left(); }); });
  }
}

void SimHost::check_nothing_is_left() {
  drain();
  for (const std::string& actor : describe_waits()) {
    universe_.truth.leftovers.push_back("an actor outlived its host's shutdown: " + actor);
  }
  if (std::ranges::any_of(alarms_, [](const AlarmState& alarm) { return alarm.due.has_value(); })) {
    universe_.truth.leftovers.emplace_back("a timer outlived its host's shutdown");
  }
  engine_.reset();
}

std::vector<std::string> SimHost::describe_waits() const {
  return engine_ ? engine_->describe_actors() : std::vector<std::string>{};
}

Time SimHost::now() const {
  return Time(uptime + universe_.now());
}

WallTime SimHost::wall_time() const {
  return wall_start + std::chrono::floor<std::chrono::milliseconds>(universe_.now());
}

std::unique_ptr<Alarm> SimHost::make_alarm(std::function<void()> ring) {
  return std::make_unique<SimAlarm>(*this, alarms_.emplace_back(AlarmState{std::move(ring)}));
}

std::unique_ptr<Process> SimHost::start(Command command, ProcessListener listener) {
  if (crashed_) {
    return std::make_unique<NoProcess>();
  }
  ModelLink& link = machines_(command.target.backend).link();
  return link.start(life_, std::move(command), std::move(listener));
}

std::string SimHost::save_spill(std::string_view cell_id, std::string_view /*text*/) {
  return "spill/" + std::string(cell_id);
}

void SimHost::record(Event event) {
  if (!crashed_) {
    universe_.audience->on_event(life_, std::move(event));
  }
}

void SimHost::actor_failed(std::string_view reason) {
  universe_.audience->on_breakdown(std::string(reason));
}

} // namespace holdfast::faults
