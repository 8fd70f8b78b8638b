#pragma once

#include "actors/world.hpp"
#include "protocol/machines/messages.hpp"

#include <caf/actor.hpp>

#include <map>
#include <memory>

namespace holdfast {

/// What the actors of one engine share. They all run on the world's thread.
struct Stage {
  struct Member {
    caf::actor handle;
    std::function<std::string()> waiting_for;
  };

  struct OpenCall {
    Target target;
    Caller caller;
  };

  Stage(World& its_world, Settings its_settings)
      : world(its_world), settings(std::move(its_settings)) {}

  World& world;
  const Settings settings;
  /// Every actor that has not stopped.
  std::map<caf::actor_id, Member> members;
  /// Calls that are owed a result. Kept here so that a cancel counts at once: a result that its
  /// caller would throw away must not count as having told of a loss.
  std::map<CallId, OpenCall> calls;
  CommandId last_command;
  /// The engine is going away, and no message has any effect.
  bool halted = false;
};

} // namespace holdfast
