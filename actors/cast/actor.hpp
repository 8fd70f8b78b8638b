#pragma once

#include "actors/cast/stage.hpp"
#include "protocol/machines/backend_machine.hpp"
#include "protocol/machines/kernel/kernel_port.hpp"

#include <caf/actor_cast.hpp>
#include <caf/actor_system.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/send.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

// How a state machine becomes a typed CAF actor. With the coordinator, this is all that knows the
// ways of CAF 0.17.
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

/// Runs a machine: feeds it its mail, keeps its alarm, and quits when it has stopped.
template <class Inbox> class MachineActor : public Actor<Inbox>::base {
public:
  using Base = typename Actor<Inbox>::base;

  MachineActor(caf::actor_config& config, Stage& stage) : Base(config), stage_(stage) {}

protected:
  [[nodiscard]] Stage& stage() const { return stage_; }
  Actor<Inbox> self() { return caf::actor_cast<Actor<Inbox>>(this); }
  virtual std::unique_ptr<Machine<Inbox>> make_machine() = 0;
  /// Frees what the subclass holds of the world, which may end before the actor's last handle.
  virtual void let_go() = 0;

  typename Base::behavior_type make_behavior() override {
    stage_.members[this->id()] = {caf::actor_cast<caf::actor>(this),
                                  [this] { return machine_->waiting_for(); }};
    machine_ = make_machine();
    return {[this](Letter<Inbox>& letter) {
      receive(letter.content);
      // For `void`, CAF would build an empty answer and a promise, only to drop both.
      return caf::delegated<void>{};
    }};
  }

  void on_exit() override {
    if (!stage_.halted && !(machine_ && machine_->stopped())) {
      stage_.world.actor_failed((machine_ ? machine_->waiting_for() : std::string("an actor")) +
                                ": ended by " + caf::to_string(this->fail_state()));
    }
    alarm_.reset();
    machine_.reset();
    let_go();
    stage_.members.erase(this->id());
  }

  /// For the world's callbacks, which must not outlive the actor.
  template <class Content> void tell_self(Content content) {
    caf::anon_send(self(), Letter<Inbox>{std::move(content)});
  }

private:
  void receive(Inbox& message) {
    if (stage_.halted) {
      this->quit();
      return;
    }
    try {
      machine_->handle(std::move(message));
    } catch (const std::exception& error) {
      stage_.world.actor_failed(machine_->waiting_for() + ": " + error.what());
      this->quit();
      return;
    }
    if (machine_->stopped()) {
      this->quit();
    } else if (const auto wake = machine_->next_wake()) {
      wake_by(*wake);
    }
  }

  // An alarm is only ever made earlier: an early tick is harmless, and a warm cell sets no timer.
  void wake_by(Time time) {
    if (alarm_at_ && *alarm_at_ <= time) {
      return;
    }
    if (!alarm_) {
      alarm_ = stage_.world.make_alarm([this] {
        alarm_at_.reset();
        tell_self(Tick{});
      });
    }
    alarm_at_ = time;
    alarm_->set(time);
  }

  Stage& stage_;
  std::unique_ptr<Machine<Inbox>> machine_;
  std::unique_ptr<Alarm> alarm_;
  std::optional<Time> alarm_at_;
};

} // namespace holdfast
