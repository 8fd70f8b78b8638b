#pragma once

#include "actors/platform/real_world.hpp"
#include "tools/holdfast/config/config.hpp"

#include <list>
#include <map>

namespace holdfast::cli {

class ToolServer;

/// The config's `[[mcp_server]]` entries. All sessions of a host share them, and none is started
/// before a cell needs it.
class ToolServers {
public:
  /// The functions that one cell was offered, and its unanswered calls of them.
  class CellCalls {
  public:
    [[nodiscard]] bool has(const std::string& function) const { return routes_.contains(function); }
    void add(const ToolCall& call, std::function<void(ToolReply)> answer);
    /// Cancels the calls, as destroying this does.
    void end_all() { calls_.clear(); }

  private:
    friend class ToolServers;
    struct Route {
      ToolServer* server;
      std::string tool;
    };

    std::map<std::string, Route> routes_;
    std::list<std::unique_ptr<Activity>> calls_;
  };

  ToolServers(RealWorld& world, const Config& config);
  ~ToolServers();

  /// Starts the servers that the cell imports from, as its functions are made from their lists.
  /// Returns null if there is nothing to wait for. Otherwise `ready` follows, with or without the
  /// lists, once the wait has been taken off the times in `cell`. That must outlive the activity.
  [[nodiscard]] std::unique_ptr<Activity> wait_for_lists(CellRequest& cell,
                                                         std::function<void()> ready);
  /// No `ready` is called after this, since a host that is leaving sends no cell.
  void drop_waits() { leaving_ = true; }

  /// Adds the servers' functions to the cell's tools.
  CellCalls offer(CellRequest& cell);

private:
  class ListWait;

  RealWorld& world_;
  const Config& config_;
  std::vector<std::unique_ptr<ToolServer>> servers_;
  bool leaving_ = false;
};

} // namespace holdfast::cli
