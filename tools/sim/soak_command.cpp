#include "faults/real/real_target.hpp"
#include "faults/rigs/programs.hpp"
#include "faults/soak/soak.hpp"
#include "tools/sim/commands.hpp"

#include <algorithm>
#include <iostream>

namespace holdfast::sim {
namespace {

constexpr double default_fault_seconds = 600;

/// Runs one part, and returns the exit code for it.
int run_part(const soak::Part& part, const soak::Plan& plan) {
  std::cout << part.name << std::endl;
  soak::Findings findings(std::cout, plan);
  try {
    part.run(plan, findings);
  } catch (const rigs::Unavailable& reason) {
    faults::throw_if_interrupted();
    std::cerr << "skipped: " << part.name << " can't run here: " << reason.what() << std::endl;
    return findings.all_held() ? exit_code::unavailable : exit_code::broken;
  } catch (const std::exception& error) {
    faults::throw_if_interrupted();
    findings.check(false, error.what());
  }
  return findings.all_held() ? exit_code::held : exit_code::broken;
}

} // namespace

int soak_command(const Options& options) {
  faults::stop_on_signals();
  const soak::Plan plan{
      options.brief,
      from_seconds(options.seconds.value_or(options.brief ? 0 : default_fault_seconds)),
      options.seed.value_or(1), options.out};
  std::map<int, std::size_t> counts;
  for (const soak::Part& part : soak::parts()) {
    if (options.parts.empty() || std::ranges::count(options.parts, part.name) > 0) {
      ++counts[run_part(part, plan)];
    }
  }
  std::cout << counts[exit_code::held] << " held, " << counts[exit_code::broken] << " failed, "
            << counts[exit_code::unavailable] << " skipped.\n";
  if (counts[exit_code::broken] > 0) {
    return exit_code::broken;
  }
  return counts[exit_code::unavailable] > 0 ? exit_code::unavailable : exit_code::held;
}

} // namespace holdfast::sim
