#pragma once

#include "tools/holdfast/tool_servers/tool_servers.hpp"

#include <list>

namespace holdfast::cli {

/// Keeps an owner's requests in order while one of its cells waits for the lists of MCP servers.
class HeldRequests {
public:
  explicit HeldRequests(ToolServers& servers) : servers_(servers) {}

  /// Runs `send`, which hands the request `id` to the engine, at once if nothing holds it up.
  /// `cell` is given if the request gets the config's tools, and `send` must keep it alive.
  void add(const Owner& owner, std::string id, std::function<void()> send,
           CellRequest* cell = nullptr);

  // These send without waiting any longer, for a request that must find the others in the engine.

  /// For an owner without a child, also those of the session's children.
  void release_session(const Owner& owner);
  void release_request(std::string_view id);

private:
  struct Held {
    std::string id;
    std::function<void()> send;
    CellRequest* cell;
    std::unique_ptr<Activity> wait;
  };
  using Queues = std::map<Owner, std::list<Held>>;

  void advance(Queues::iterator queue);
  void release_if(const std::function<bool(const Queues::value_type&)>& wanted);

  ToolServers& servers_;
  Queues queues_;
};

} // namespace holdfast::cli
