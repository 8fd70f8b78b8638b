#pragma once

#include "tools/holdfast/config/config.hpp"

namespace holdfast::cli {

/// The configured backend, for a front end that has no caller to run commands. Throws `UsageError`.
inline const BackendAddress& direct_backend(const Config& config) {
  if (traits_of(config.settings.backend).run_by_caller) {
    throw UsageError("a 'client' backend needs a caller to run its commands; use 'holdfast serve'");
  }
  return config.settings.backend;
}

} // namespace holdfast::cli
