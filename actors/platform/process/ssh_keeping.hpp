#pragma once

#include "protocol/base/time.hpp"

namespace holdfast {

/// Whether a host shares its ssh connections with the hosts that come before and after it.
struct SshKeeping {
  enum class Mode {
    /// Its connections are its own, and end with it.
    none,
    /// It uses a connection that was kept, and keeps one that it opens.
    keep,
    /// It uses a connection that was kept, which then ends.
    use_up,
  };

  Mode mode = Mode::none;
  /// A kept connection is looked at this often, and ends if nobody has used it since the last look.
  /// That outlasts most pauses of an agent.
  std::chrono::seconds period = std::chrono::minutes{5};
};

} // namespace holdfast
