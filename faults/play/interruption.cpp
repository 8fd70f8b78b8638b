#include "faults/play/interruption.hpp"

#include <atomic>
#include <csignal>

namespace holdfast::faults {
namespace {

std::atomic<bool> signalled = false; // NOLINT(*-avoid-non-const-global-variables): for a signal

} // namespace

void stop_on_signals() {
  struct sigaction action {};
  action.sa_handler = [](int /*number*/) { signalled = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that is already ignored, as under `nohup`, stays ignored.
    if (std::signal(number, SIG_IGN) != SIG_IGN) {
      ::sigaction(number, &action, nullptr);
    }
  }
}

bool interrupted() {
  return signalled;
}

void throw_if_interrupted() {
  if (interrupted()) {
    throw Interrupted();
  }
}

} // namespace holdfast::faults
