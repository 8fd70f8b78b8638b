#pragma once

#include "actors/common/machine.hpp"
#include "actors/runtime/engine_state.hpp"

#include <caf/actor_cast.hpp>
#include <caf/actor_system.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/sec.hpp>
#include <caf/send.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

// How a state machine becomes a typed CAF actor. With the coordinator, this is all that depends
// on the details of CAF 0.17.
namespace holdfast {

/// One message of an inbox. It never leaves the process, so it needs no serialiser. The variant
/// travels whole, because CAF would find an alternative's handler by comparing type names in turn.
template <class Inbox> struct Letter { Inbox content; };

/// The typed handle of an actor that takes each alternative of `Inbox`, and nothing else.
template <class Inbox> using Actor = caf::typed_actor<caf::reacts_to<Letter<Inbox>>>;

} // namespace holdfast

template <class Inbox>
struct caf::allowed_unsafe_message_type<holdfast::Letter<Inbox>> : std::true_type {};

namespace holdfast {

template <class Inbox> void send_inbox(const Actor<Inbox>& receiver, Inbox message) {
  caf::anon_send(receiver, Letter<Inbox>{std::move(message)});
}

/// A session, its kernels and their pollers fail as one. They share this flag, so that none acts
/// on a message that is ahead of the monitor's notice in its mailbox.
using Failed = std::shared_ptr<bool>;

/// Runs a machine: feeds it its mail, keeps its alarm, and quits when it has stopped.
template <class Inbox> class MachineActor : public Actor<Inbox>::base {
public:
  using Base = typename Actor<Inbox>::base;

  /// Without `failed`, a failure of this actor is one of the whole host.
  MachineActor(caf::actor_config& config, EngineState& engine, Failed failed = {})
      : Base(config), engine_(engine), failed_(std::move(failed)) {}

protected:
  [[nodiscard]] EngineState& engine() const { return engine_; }
  [[nodiscard]] const Failed& failed() const { return failed_; }
  Actor<Inbox> self() { return caf::actor_cast<Actor<Inbox>>(this); }
  virtual std::unique_ptr<Machine<Inbox>> make_machine() = 0;
  /// Frees what the subclass holds of the world, which may end before the actor's last handle.
  virtual void let_go() = 0;

  /// Sees each message before the machine does.
  virtual void on_message(const Inbox& /*message*/) {}
  virtual void on_monitored_failure(const caf::actor_addr& /*actor*/) {}

  typename Base::behavior_type make_behavior() override {
    engine_.members[this->id()] = {caf::actor_cast<caf::actor>(this),
                                   [this] { return machine_->waiting_for(); }};
    machine_ = make_machine();
    this->set_down_handler([this](caf::down_msg& down) {
      if (failed_ && *failed_) {
        this->quit(caf::sec::runtime_error);
      } else if (down.reason) {
        on_monitored_failure(down.source);
      }
    });
    return {[this](Letter<Inbox>& letter) {
      receive(letter.content);
      // For `void`, CAF would build an empty answer and a promise, only to drop both.
      return caf::delegated<void>{};
    }};
  }

  void on_exit() override {
    if (!engine_.halted && !(machine_ && machine_->stopped()) && !(failed_ && *failed_)) {
      report_failure("ended by " + caf::to_string(this->fail_state()));
    }
    set_waiting(false);
    alive_.reset();
    alarm_.reset();
    machine_.reset();
    let_go();
    engine_.members.erase(this->id());
    if (engine_.members.empty()) {
      engine_.services.stop_heartbeat();
    }
  }

  /// For the world's callbacks, which must not outlive the actor.
  template <class Content> void tell_self(Content content) {
    caf::anon_send(self(), Letter<Inbox>{std::move(content)});
  }

  /// For the world's callbacks that may outlive the actor.
  template <class Content> std::function<void(Content)> later_tell_self() {
    return [alive = std::weak_ptr(alive_)](Content content) {
      if (const auto actor = alive.lock()) {
        (*actor)->tell_self(std::move(content));
      }
    };
  }

  void run_in_store(
      const std::string& lane, std::function<void()> job,
      std::optional<StoreJobDone> report) requires std::is_constructible_v<Inbox, StoreJobDone> {
    std::function<void()> done;
    if (report) {
      done = std::bind_front(later_tell_self<StoreJobDone>(), *report);
    }
    engine_.world.run_store_job(lane, std::move(job), std::move(done));
  }

private:
  void receive(Inbox& message) {
    if (engine_.halted || (failed_ && *failed_)) {
      this->quit(caf::sec::runtime_error);
      return;
    }
    try {
      on_message(message);
      machine_->handle(std::move(message));
    } catch (const std::exception& error) {
      report_failure(error.what());
      this->quit(caf::sec::runtime_error);
      return;
    }
    if (machine_->stopped()) {
      this->quit();
      return;
    }
    const auto wake = machine_->next_wake();
    set_waiting(wake && !machine_->resting());
    if (wake) {
      wake_by(*wake);
    }
  }

  void report_failure(const std::string& reason) {
    if (failed_) {
      *failed_ = true;
    }
    engine_.world.actor_failed((machine_ ? machine_->waiting_for() : "an actor") + ": " + reason,
                               failed_ != nullptr);
  }

  void set_waiting(bool waiting) {
    if (std::exchange(waiting_, waiting) == waiting) {
      return;
    }
    if (waiting) {
      engine_.services.begin_waiting();
    } else {
      engine_.services.end_waiting();
    }
  }

  // An alarm is only ever made earlier: an early tick is harmless, and a warm cell sets no timer.
  void wake_by(Time time) {
    if (alarm_at_ && *alarm_at_ <= time) {
      return;
    }
    if (!alarm_) {
      alarm_ = engine_.world.make_alarm([this] {
        alarm_at_.reset();
        tell_self(Tick{});
      });
    }
    alarm_at_ = time;
    alarm_->set(engine_.services.in_world_time(time));
  }

  EngineState& engine_;
  Failed failed_;
  std::shared_ptr<MachineActor*> alive_ = std::make_shared<MachineActor*>(this);
  bool waiting_ = false;
  std::unique_ptr<Machine<Inbox>> machine_;
  std::unique_ptr<Alarm> alarm_;
  std::optional<Time> alarm_at_;
};

} // namespace holdfast
