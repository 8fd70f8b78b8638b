// holdfast-hunt [--shrink] FIRST LAST [FILE]... simulates the files and then that range of seeds.
// At the first violation it prints the check, the file or seed, and the number of steps, and exits
// with 1. `holdfast-sim` would go on and shrink five failures, which costs more than finding one.

#include "faults/campaign/campaign.hpp"
#include "faults/scenario/generator.hpp"
#include "faults/scenario/scenario_file.hpp"

#include <sys/time.h>

#include <iostream>
#include <span>

namespace holdfast::faults {
namespace {

/// Ends the process once it has used that much more processor time, so a busy machine is no hang.
void allow_seconds(time_t seconds) {
  const itimerval limit{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &limit, nullptr);
}

bool breaks(const Scenario& scenario, const std::string& label, bool shrinks) {
  // The slowest scenario takes a small part of this.
  allow_seconds(3);
  const auto violation = first_violation(scenario);
  if (!violation) {
    return false;
  }
  allow_seconds(0);
  const Failure found{scenario, *violation};
  std::cout << violation->promise << '\t' << label << '\t'
            << (shrinks ? shrink_failure(found) : found).scenario.steps.size() << '\n';
  return true;
}

int hunt(std::span<char*> arguments) {
  const bool shrinks = !arguments.empty() && std::string_view(arguments[0]) == "--shrink";
  arguments = arguments.subspan(shrinks ? 1 : 0);
  if (arguments.size() < 2) {
    throw UsageError("usage: holdfast-hunt [--shrink] FIRST LAST [FILE]...");
  }
  const std::uint64_t first = std::stoull(arguments[0]);
  const std::uint64_t last = std::stoull(arguments[1]);
  for (const char* file : arguments.subspan(2)) {
    if (breaks(read_scenario(file), file, shrinks)) {
      return 1;
    }
  }
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    if (breaks(draw_scenario(seed), std::to_string(seed), shrinks)) {
      return 1;
    }
  }
  return 0;
}

} // namespace
} // namespace holdfast::faults

int main(int argc, char** argv) {
  try {
    return holdfast::faults::hunt({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "holdfast-hunt: " << error.what() << '\n';
    return 2;
  }
}
