#pragma once

#include "actors/runtime/running_clock.hpp"
#include "actors/runtime/world.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/messages/to_host.hpp"
#include "protocol/messages/to_poller.hpp"
#include "protocol/messages/to_session.hpp"

#include <caf/actor.hpp>

#include <map>
#include <memory>

namespace holdfast {

/// What the actors of one engine share. They all run on the world's thread.
struct EngineState {
  struct Member {
    caf::actor handle;
    std::function<std::string()> waiting_for;
  };

  struct OpenCall {
    Target target;
    Caller caller;
    /// Set in place of `caller` for an operation.
    OperationHandler on_operated;
  };

  EngineState(World& its_world, Settings its_settings)
      : world(its_world), services(its_world), settings(std::move(its_settings)) {}

  void remember_told_loss(const Target& target, CallId call) {
    told_losses.emplace(call, target);
    if (told_losses.size() > limits::remembered_sessions) {
      told_losses.erase(told_losses.begin());
    }
  }

  World& world;
  RunningClock services;
  const Settings settings;
  /// Every actor that has not stopped.
  std::map<caf::actor_id, Member> members;
  /// Calls that are owed a result. Kept here so that a cancel counts at once: a result that its
  /// caller would throw away must not count as having told of a loss.
  std::map<CallId, OpenCall> calls;
  /// The latest answered calls that told of a lost, reset or throwaway namespace. A cancel can
  /// still take that back.
  std::map<CallId, Target> told_losses;
  CommandId last_command;
  /// The engine is going away, and no message has any effect.
  bool halted = false;
};

} // namespace holdfast
