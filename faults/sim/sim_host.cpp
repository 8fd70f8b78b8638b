#include "faults/sim/sim_host.hpp"

#include "faults/sim/model_data.hpp"
#include "faults/sim/operation_order.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

// Neither clock starts at zero, which the actors may use for "never set".
constexpr Duration uptime = 1000s;
constexpr WallTime wall_start{1'800'000'000s};

constexpr std::string_view injected_failure = "thrown by the fault actor_throws";

/// The command that a crashed host gets from `start`. It does nothing.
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
    host_.arm(state_);
  }

  void cancel() override { state_.due.reset(); }

private:
  SimHost& host_;
  AlarmState& state_;
};

SimHost::SimHost(SimulationState& simulation, HostLife life, ModelDisk& disk, Machines machines,
                 BackendAddress local, Duration& date_error, std::size_t number)
    : simulation_(simulation), life_(life), disk_(disk), machines_(std::move(machines)),
      store_(disk, life, std::move(local)), lanes_(simulation, disk, life),
      date_error_(date_error) {
  engine_.emplace(*this, settings_of(*simulation.history, number));
}

Caller SimHost::caller_for(StepIndex step) {
  RunListener& run_listener = *simulation_.run_listener;
  Caller caller{[this, step](const Result& result) {
    if (!crashed_) {
      if (result.kernel.state_lost) {
        note_recorded_kernel(step);
      }
      simulation_.run_listener->on_result(step, result);
    }
  }};
  const bool whole = simulation_.history->steps[step].whole;
  if (whole) {
    const auto note_gap = [this, step](OutputStream stream, const StreamChanges& changes) {
      if (stream == OutputStream::out) {
        simulation_.truth.omitted[step] = changes.omitted;
      }
    };
    caller.whole_output =
        std::make_shared<const WholeOutput>(WholeOutput{.raw = true, .on_end = note_gap});
  }
  if (whole || simulation_.history->steps[step].stream) {
    caller.on_output = [&run_listener, step](OutputStream stream, std::string_view text) {
      run_listener.on_stdout(step, stream == OutputStream::out ? text : "");
    };
  }
  caller.on_tool_call = [this, step](const ToolCall& call, std::function<void(ToolReply)> answer) {
    if (!crashed_) {
      simulation_.run_listener->on_tool_call(step, call, std::move(answer));
    }
  };
  return caller;
}

OperationRequest SimHost::request_for(StepIndex index) {
  const History& history = *simulation_.history;
  const Step& step = history.steps[index];
  return {.target = history.calls.at(index).target,
          .kind = wire_kind(step),
          .arguments = model_arguments(history, index),
          .data = std::make_shared<ModelData>(simulation_, lanes_, index, crashed_),
          .has_input = step.has_input(),
          .sets_variables = step.kind == Step::Kind::set,
          .use = step.replaces_kernel()          ? VariableUse::replaces
                 : step.kind == Step::Kind::save ? VariableUse::saves
                 : step.kind == Step::Kind::get  ? VariableUse::reads
                                                 : VariableUse::none};
}

void SimHost::operate(StepIndex index) {
  const Step& step = simulation_.history->steps[index];
  OperationRequest request = request_for(index);
  if (step.kind == Step::Kind::fork) {
    auto load = std::make_shared<const OperationRequest>(std::move(request));
    request = request_for(simulation_.history->calls.at(index).source.value());
    request.next = std::move(load);
  }
  calls_[index] =
      engine_->operate(std::move(request), [this, index, &step](const OperationResult& result) {
        const std::string_view written = simulation_.truth.host_ends.at(index).written;
        const bool is_json = step.kind == Step::Kind::get || step.copies_variables();
        if (!crashed_) {
          simulation_.run_listener->on_operated(index, result, is_json ? written : "");
        }
      });
}

void SimHost::note_recorded_kernel(StepIndex step) {
  const Target& target = simulation_.history->calls.at(step).target;
  if (const auto address = disk_.recorded_kernel(target)) {
    if (const ModelKernel* kernel = machines_(target.backend).kernel_at(*address)) {
      simulation_.truth.recorded_at_loss[step] = kernel->space_number();
    }
  }
}

void SimHost::call(StepIndex index) {
  const History& history = *simulation_.history;
  const Step& step = history.steps[index];
  const Target& target = history.calls.at(index).target;
  const auto reply = [this, index](std::string json, bool had_problems) {
    if (!crashed_) {
      simulation_.run_listener->on_reply(index, std::move(json), had_problems);
    }
  };
  if (step.kind == Step::Kind::cell) {
    CellRequest request = step.request;
    request.target = target;
    request.code = model_code(history, index);
    calls_[index] = engine_->execute(std::move(request), caller_for(index));
  } else if (step.is_operation()) {
    operate(index);
  } else if (step.kind == Step::Kind::result) {
    calls_[index] = engine_->wait(target, step.request.wait, caller_for(index));
  } else if (step.kind == Step::Kind::interrupt) {
    engine_->interrupt(
        target,
        [reply](bool interrupted) {
          reply(interrupted ? R"({"interrupted":true})" : R"({"interrupted":false})", false);
        },
        step.force);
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
  simulation_.scheduler.urgently([this] {
    resume();
    engine_.reset();
    disk_.release_all(life_);
    disk_.forget(life_);
  });
}

void SimHost::leave() {
  if (!crashed_ && !std::exchange(leaving_, true)) {
    engine_->shutdown(
        [this] { simulation_.scheduler.urgently([this] { check_nothing_is_left(); }); });
  }
}

void SimHost::inject(const Fault& fault, const Target& target) {
  if (fault.kind == Fault::Kind::host_suspend) {
    suspend(fault);
  } else if (fault.kind == Fault::Kind::clock_jump) {
    date_error_ += fault.by;
  } else {
    pending_throws_.push_back({actor_names()[static_cast<std::size_t>(fault.actor)], target,
                               simulation_.now() + duration_of(fault)});
  }
}

void SimHost::heal() {
  pending_throws_.clear();
  resume();
  lanes_.heal();
}

void SimHost::suspend(const Fault& fault) {
  suspended_.extend_to(simulation_.now() + duration_of(fault));
  if (fault.asleep && !asleep_since_) {
    asleep_since_ = simulation_.now();
  }
  simulation_.scheduler.hold(life_);
  simulation_.scheduler.after(duration_of(fault), [this] {
    if (!suspended_.holds(simulation_.now())) {
      resume();
    }
  });
}

void SimHost::resume() {
  if (!simulation_.scheduler.is_held(life_)) {
    return;
  }
  slept_ += simulation_.now() - asleep_since_.value_or(simulation_.now());
  asleep_since_.reset();
  simulation_.scheduler.release(life_);
  lanes_.restart();
  for (AlarmState& alarm : alarms_) {
    if (alarm.due) {
      arm(alarm);
    }
  }
  // Timers that are overdue may well ring before the waiting input has been read.
  for (const auto& [address, link] : links_) {
    simulation_.scheduler.after(simulation_.prng.up_to(1ms), [link = link] { link->pump_all(); });
  }
}

void SimHost::arm(AlarmState& alarm) {
  simulation_.scheduler.after(*alarm.due - now(), [this, &alarm] {
    if (alarm.due && *alarm.due <= now() && !simulation_.scheduler.is_held(life_)) {
      alarm.due.reset();
      alarm.ring();
    }
  });
}

void SimHost::check_nothing_is_left() {
  drain();
  for (const std::string& actor : describe_waits()) {
    simulation_.truth.leftovers.push_back("an actor outlived its host's shutdown: " + actor);
  }
  if (std::ranges::any_of(alarms_, [](const AlarmState& alarm) { return alarm.due.has_value(); })) {
    simulation_.truth.leftovers.emplace_back("a timer outlived its host's shutdown");
  }
  engine_.reset();
  // The process has exited, so the store jobs that a slow disk had not reached are lost.
  store_.cut_off();
  if (lanes_.busy()) {
    disk_.release_all(life_);
  }
  disk_.forget(life_);
}

std::vector<std::string> SimHost::describe_waits() const {
  return engine_ ? engine_->describe_actors() : std::vector<std::string>{};
}

Time SimHost::now() const {
  return Time(uptime + asleep_since_.value_or(simulation_.now()) - slept_);
}

Time SimHost::boot_time() const {
  return Time(uptime + simulation_.now());
}

WallTime SimHost::wall_time() const {
  return wall_start +
         std::chrono::floor<std::chrono::milliseconds>(simulation_.now() + date_error_);
}

std::unique_ptr<Alarm> SimHost::make_alarm(std::function<void()> ring) {
  return std::make_unique<SimAlarm>(*this, alarms_.emplace_back(AlarmState{std::move(ring)}));
}

std::unique_ptr<Process> SimHost::start(Command command, ProcessListener listener) {
  if (crashed_) {
    return std::make_unique<NoProcess>();
  }
  ModelLink& link = machines_(command.target.backend).link();
  links_.try_emplace(command.target.backend, &link);
  return link.start(life_, std::move(command), std::move(listener));
}

void SimHost::run_store_job(const std::string& lane, std::function<void()> job,
                            std::function<void()> done) {
  lanes_.add(lane, std::move(job), std::move(done));
}

void SimHost::record(Event event) {
  if (!crashed_) {
    throw_if_pending(event);
    simulation_.run_listener->on_event(life_, std::move(event));
  }
}

void SimHost::throw_if_pending(const Event& event) {
  const auto pending = std::ranges::find_if(pending_throws_, [&](const PendingThrow& one) {
    return one.actor == event.actor && simulation_.now() < one.until &&
           one.target.owner.name() == event.owner;
  });
  if (pending == pending_throws_.end()) {
    return;
  }
  simulation_.truth.actor_failures.push_back({pending->target, life_, simulation_.now()});
  pending_throws_.erase(pending);
  disk_.forget(life_, event.owner);
  throw std::runtime_error(std::string(injected_failure));
}

void SimHost::actor_failed(std::string_view reason, bool contained) {
  if (!contained || !reason.ends_with(injected_failure)) {
    simulation_.run_listener->on_breakdown(std::string(reason));
  }
}

} // namespace holdfast::faults
