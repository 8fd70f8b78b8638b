#include "tools/holdfast/runtime/runtime.hpp"

#include "actors/platform/host_settings.hpp"
#include "actors/platform/log.hpp"
#include "actors/platform/process/spawn.hpp"

namespace holdfast::cli {
namespace {

bool may_keep_ssh() {
  const std::string value = environment("HOLDFAST_KEEP_SSH").value_or("");
  if (!value.empty() && value != "0" && value != "1") {
    throw UsageError("HOLDFAST_KEEP_SSH must be 0 or 1");
  }
  return value != "0";
}

RealWorld::Options prepare_world(const AllSettings& settings, SshKeeping::Mode keeping) {
  prepare_host_process();
  set_log_level(settings.log_level);
  return {.state_dir = settings.state_dir.value_or(""),
          .trace_file = settings.trace,
          .ssh_keeping = {.mode = may_keep_ssh() ? keeping : SshKeeping::Mode::none}};
}

} // namespace

Runtime::Runtime(const Config& config, SshKeeping::Mode keeping)
    : config_(config), world_(prepare_world(config.settings, keeping)),
      tool_servers_(world_, config), engine_(std::make_unique<Engine>(world_, config.settings)) {}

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
