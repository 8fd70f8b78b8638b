#include "tools/holdfast/runtime/runtime.hpp"

#include "actors/platform/log.hpp"
#include "actors/platform/process/spawn.hpp"

namespace holdfast::cli {
namespace {

RealWorld::Options prepare_world(const AllSettings& settings) {
  prepare_host_process();
  set_log_level(settings.log_level);
  return {.state_dir = settings.state_dir.value_or(""), .trace_file = settings.trace};
}

} // namespace

Runtime::Runtime(const Config& config)
    : config_(config), world_(prepare_world(config.settings)), tool_servers_(world_, config),
      engine_(std::make_unique<Engine>(world_, config.settings)) {}

void Runtime::run() {
  try {
    world_.run();
  } catch (...) {
    engine_.reset();
    throw;
  }
  engine_.reset();
}

void Runtime::leave() {
  tool_servers_.drop_waits();
  engine_->shutdown([this] { world_.stop(); });
}

} // namespace holdfast::cli
