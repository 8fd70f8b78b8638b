#pragma once

#include "actors/platform/real_world.hpp"
#include "actors/runtime/engine.hpp"
#include "tools/holdfast/config/config.hpp"
#include "tools/holdfast/tool_servers/tool_servers.hpp"

namespace holdfast::cli {

/// An engine in the real world, set up as the config says. Every front end stands on one.
class Runtime {
public:
  /// `config` must outlive it. Throws `UsageError`.
  explicit Runtime(const Config& config, SshKeeping::Mode keeping = SshKeeping::Mode::none);

  [[nodiscard]] const Config& config() const { return config_; }
  RealWorld& world() { return world_; }
  ToolServers& tool_servers() { return tool_servers_; }
  /// Not after `run` has returned.
  Engine& engine() { return *engine_; }

  /// Runs the loop until `world().stop()`, then destroys the engine, and with it every callback
  /// that points into the front end.
  void run();
  /// Shuts the engine down, and then stops the loop.
  void leave();

private:
  const Config& config_;
  RealWorld world_;
  ToolServers tool_servers_;
  std::unique_ptr<Engine> engine_;
};

} // namespace holdfast::cli
