#include "tools/sim/progress.hpp"

#include <unistd.h>

#include <iostream>
#include <utility>

namespace holdfast::sim {

Progress::Progress() : terminal_(::isatty(STDERR_FILENO) == 1) {}

void Progress::show(const std::string& line) {
  if (seconds() < shown_at_ + (terminal_ ? 0.2 : shown_at_ == 0 ? 1.0 : 10.0)) {
    return;
  }
  shown_at_ = seconds();
  clear();
  std::cerr << line << (terminal_ ? "" : "\n");
  on_screen_ = terminal_;
}

void Progress::clear() {
  if (std::exchange(on_screen_, false)) {
    std::cerr << "\r\033[K";
  }
}

double Progress::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
}

} // namespace holdfast::sim
