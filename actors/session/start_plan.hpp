#pragma once

#include "protocol/schema/record.hpp"

namespace holdfast {

class Services;

/// How a kernel is started for a cell or an operation that finds none.
struct StartPlan {
  const Settings& settings;
  std::string python;
  std::optional<std::string> cwd;
  std::optional<std::string> caller_cwd;

  /// What a cell's or an operation's request says goes before the settings.
  template <class Request> static StartPlan of(const Request& request, const Settings& settings) {
    return {settings, request.python.value_or(settings.python.value_or("python3")),
            request.cwd ? request.cwd : settings.cwd, request.caller_cwd};
  }

  [[nodiscard]] SpawnOptions spawn_options(Services& services) const;
  /// The record's entry for the kernel that was started.
  [[nodiscard]] LiveKernel new_kernel(Hello hello) const;
};

/// The idle limit that a call gives the kernel, which is then also written down in `kernel`.
IdleLimit settle_idle_limit(LiveKernel& kernel, const Settings& settings);

} // namespace holdfast
