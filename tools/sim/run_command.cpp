#include "faults/play/interruption.hpp"
#include "protocol/base/json_tree.hpp"
#include "tools/sim/commands.hpp"
#include "tools/sim/progress.hpp"
#include "tools/sim/tally_report.hpp"

#include <iomanip>
#include <iostream>

namespace holdfast::sim {

int run_command(const Options& options) {
  constexpr std::uint64_t default_seeds = 10'000;
  faults::stop_on_signals();
  Progress progress;
  faults::Campaign campaign{options.seed.value_or(1),
                            options.seconds ? UINT64_MAX : options.seeds.value_or(default_seeds),
                            options.jobs};
  campaign.carry_on = [&](const faults::Tally& so_far) {
    // Show the failing seeds at once, so that they can be looked at while a long campaign goes on.
    std::string seeds;
    for (const faults::Failure& failure : so_far.failures) {
      seeds += (seeds.empty() ? ": seed " : ", ") + std::to_string(failure.scenario.seed);
    }
    progress.show(std::to_string(so_far.runs) +
                  (options.seconds ? "" : " of " + std::to_string(campaign.seeds)) + " runs, " +
                  std::to_string(so_far.violations) + " violations" + seeds);
    return !options.seconds || progress.seconds() < *options.seconds;
  };
  const faults::Tally tally = faults::run_campaign(campaign);
  const double wall_seconds = progress.seconds();
  progress.clear();
  const auto failures = save_failures(tally, options.out);
  if (options.json) {
    std::cout << json_text(tally_json(tally, failures, wall_seconds)) << '\n';
  } else {
    for (const auto& [name, count] : tally.probes.counts()) {
      std::cout << std::setw(10) << count << "  " << name
                << (count == 0 ? " (never reached)\n" : "\n");
    }
    std::cout << '\n' << tally_text(tally, failures, wall_seconds);
  }
  faults::throw_if_interrupted();
  return tally.violations == 0 ? exit_code::held : exit_code::broken;
}

} // namespace holdfast::sim
