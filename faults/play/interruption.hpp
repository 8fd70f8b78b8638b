#pragma once

#include <stdexcept>

namespace holdfast::faults {

/// Ctrl-C came. All that a run set up is taken down as this passes through it.
class Interrupted : public std::runtime_error {
public:
  Interrupted() : std::runtime_error("interrupted") {}
};

/// From now on, SIGINT, SIGTERM and SIGHUP end campaigns early and make real runs throw
/// `Interrupted`. A second signal ends the process, and the rigs' janitors clean up behind it.
void stop_on_signals();
bool interrupted();
void throw_if_interrupted();

} // namespace holdfast::faults
