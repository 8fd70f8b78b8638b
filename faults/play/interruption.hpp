#pragma once

#include <stdexcept>

namespace holdfast::faults {

/// Thrown after Ctrl-C, so that unwinding takes down all that a run has set up.
class Interrupted : public std::runtime_error {
public:
  Interrupted() : std::runtime_error("interrupted") {}
};

/// After this call, SIGINT, SIGTERM and SIGHUP end campaigns early and make real runs throw
/// `Interrupted`. A second signal ends the process, and each rig's `CleanupGuard` cleans up after
/// it.
void stop_on_signals();
bool interrupted();
void throw_if_interrupted();

} // namespace holdfast::faults
