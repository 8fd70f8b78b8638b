#include "faults/scenario/scenario_file.hpp"
#include "faults/scenario/whole_file.hpp"
#include "faults/sim/simulator.hpp"
#include "faults/trace/judged_trace.hpp"
#include "protocol/base/json_tree.hpp"
#include "tools/sim/commands.hpp"
#include "tools/sim/replay_report.hpp"
#include "tools/sim/targets.hpp"
#include "tools/sim/timeline_page.hpp"

#include <algorithm>
#include <iostream>
#include <mutex>

namespace holdfast::sim {
namespace {

using namespace faults;

/// Reads every file before anything is set up, so that a bad one fails at once.
std::vector<Scenario> read_files(const Options& options) {
  if (options.compare && options.target == "sim") {
    throw UsageError("--compare needs a real target: add --on local, ssh, docker, k8s or slurm");
  }
  if (options.trace && options.files.size() > 1) {
    throw UsageError("--trace takes the history of one scenario file, not of several");
  }
  std::vector<Scenario> scenarios;
  for (const std::string& file : options.files) {
    Scenario& scenario = scenarios.emplace_back(read_scenario(file));
    scenario.seed = options.seed.value_or(scenario.seed);
  }
  return scenarios;
}

Replay replay(const std::string& file, const Scenario& scenario, const RealTarget* target,
              bool compare) {
  if (target == nullptr) {
    Replay simulated{file, about_file(file, [&] { return simulate(scenario); })};
    simulated.violations = check(simulated.history);
    return simulated;
  }
  const RealRun run = play_on(*target, scenario);
  Replay real{file, run.history, check(run.history)};
  if (compare && run.history.skipped_calls.empty()) {
    std::ranges::copy(real.comparison.emplace(compare_with_simulator(run)).unmatched,
                      std::back_inserter(real.violations));
  }
  return real;
}

/// Reports the files in their order, whichever ends first.
class Report {
public:
  explicit Report(const Options& options) : options_(options) {}

  void add(std::size_t place, Replay replay) {
    const std::scoped_lock lock(mutex_);
    waiting_.emplace(place, std::move(replay));
    while (!waiting_.empty() && waiting_.begin()->first == verdicts_.size()) {
      tell(waiting_.extract(waiting_.begin()).mapped());
    }
  }

  [[nodiscard]] int finish() {
    if (options_.html) {
      write_file(*options_.html, page_.html());
    }
    if (options_.json) {
      std::cout << json_text({{"target", options_.target},
                              {"held", count("held")},
                              {"broke", count("broke")},
                              {"skipped", count("skipped")},
                              {"files", files_json_}})
                << '\n';
    } else if (verdicts_.size() > 1) {
      std::cout << verdicts_.size() << " scenarios on " << options_.target << ": " << count("held")
                << " held, " << count("broke") << " broke, " << count("skipped") << " skipped.\n";
    }
    if (count("broke") > 0) {
      return exit_code::broken;
    }
    if (count("skipped") > 0 && !options_.allow_skips) {
      std::cerr << "holdfast-sim: --on " << options_.target
                << " can't produce every fault or call; --allow-skips accepts that\n";
      return exit_code::unavailable;
    }
    return exit_code::held;
  }

private:
  void tell(const Replay& replay) {
    verdicts_.push_back(replay.verdict());
    if (options_.json) {
      files_json_.push_back(replay_json(replay));
    } else {
      std::cout << replay_text(replay) << std::flush;
    }
    if (options_.trace) {
      write_file(*options_.trace, judged_trace_text(replay.history, replay.violations));
    }
    if (options_.html) {
      page_.add(replay.file, replay.history, replay.violations);
    }
  }

  [[nodiscard]] std::size_t count(std::string_view verdict) const {
    return static_cast<std::size_t>(std::ranges::count(verdicts_, verdict));
  }

  const Options& options_;
  std::mutex mutex_;
  std::map<std::size_t, Replay> waiting_;
  std::vector<std::string_view> verdicts_;
  Json files_json_ = Json::array();
  TimelinePage page_;
};

} // namespace

int replay_command(const Options& options) {
  const std::vector<Scenario> scenarios = read_files(options);
  const auto target = options.target == "sim" ? nullptr : open_target(options.target);
  Report report(options);
  side_by_side(options.jobs, scenarios.size(), [&](std::uint64_t place) {
    report.add(place,
               replay(options.files[place], scenarios[place], target.get(), options.compare));
    return true;
  });
  return report.finish();
}

} // namespace holdfast::sim
