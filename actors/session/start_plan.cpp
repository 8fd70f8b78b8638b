#include "actors/session/start_plan.hpp"

#include "actors/common/services.hpp"
#include "protocol/base/limits.hpp"

namespace holdfast {

SpawnOptions StartPlan::spawn_options(Services& services) const {
  return {to_hex(services.random()), cwd ? cwd : caller_cwd, settings.remote_dir, settings.pass_env,
          settings.connect_timeout + settings.reconnect_grace + limits::claim_slack};
}

LiveKernel StartPlan::new_kernel(Hello hello) const {
  LiveKernel kernel{.handle = {std::move(hello.address), python},
                    .cwd = cwd,
                    .pid = hello.pid,
                    .python_version = std::move(hello.python_version),
                    .capabilities = std::move(hello.capabilities),
                    .start_directory = std::move(hello.start_directory)};
  for (const auto& variable : settings.pass_env) {
    kernel.pass_env.push_back(variable.first);
  }
  return kernel;
}

IdleLimit settle_idle_limit(LiveKernel& kernel, const Settings& settings) {
  if (settings.idle_timeout_given || !kernel.idle_limit) {
    kernel.idle_limit = settings.idle_timeout;
  }
  return *kernel.idle_limit;
}

} // namespace holdfast
