#include "faults/real/conformance.hpp"
#include "faults/scenario/whole_file.hpp"
#include "faults/trace/judged_trace.hpp"
#include "protocol/base/json_tree.hpp"
#include "tools/sim/commands.hpp"
#include "tools/sim/progress.hpp"
#include "tools/sim/tally_report.hpp"
#include "tools/sim/targets.hpp"

#include <algorithm>
#include <iostream>
#include <mutex>

namespace holdfast::sim {
namespace {

using namespace faults;

/// The default is small, because each real run takes seconds.
constexpr std::uint64_t default_seeds = 20;

/// What the real runs of one command add up to.
class RealTally {
public:
  explicit RealTally(const Options& options) : options_(options) {}

  void add(const RealRun& run, const Comparison& comparison) {
    std::vector<Violation> found = check(run.history);
    tally_.add(run.scenario, run.history, found);
    outcomes_ += comparison.outcomes;
    as_written_ += comparison.as_written;
    unmatched_ += comparison.unmatched.size();
    for (const Injection& injection : run.history.injections) {
      ++faults_[name_of(injection.fault.kind)];
    }
    std::ranges::copy(comparison.unmatched, std::back_inserter(found));
    if (!found.empty()) {
      save(run, found);
    }
  }

  [[nodiscard]] bool all_held() const { return failures_.empty(); }

  [[nodiscard]] std::string line() const {
    return std::to_string(tally_.runs) + " runs on " + options_.target + ", " +
           std::to_string(tally_.violations) + " broke a promise; the simulator gives " +
           std::to_string(outcomes_ - unmatched_) + " of " + std::to_string(outcomes_) +
           " outcomes";
  }

  [[nodiscard]] std::string text() const {
    std::string text;
    for (const auto& [failure, file, replay] : failures_) {
      text += std::string(failure.violation.promise) + " broke in " + failure.scenario.name +
              "\n  " + failure.violation.what + "\n  " + replay + '\n';
    }
    return text + line() + " (" + std::to_string(as_written_) + " without added delays).\n";
  }

  [[nodiscard]] std::string json(double wall_seconds) const {
    Json json = tally_json(tally_, failures_, wall_seconds);
    json["target"] = options_.target;
    Json& faults = json["faults"] = Json::object();
    for (const auto& [name, count] : faults_) {
      faults[name] = count;
    }
    json["outcomes"] = outcomes_;
    json["matched"] = outcomes_ - unmatched_;
    json["matched_as_written"] = as_written_;
    return json_text(json);
  }

private:
  // A real run can't be repeated exactly, so it is not shrunk, and its history is kept.
  void save(const RealRun& run, const std::vector<Violation>& found) {
    Failure failure{run.scenario, found.front()};
    failure.scenario.name += " on " + options_.target;
    SavedFailure& saved = failures_.emplace_back(save_failure(std::move(failure), options_.out));
    saved.replay += " --on " + options_.target + " --compare";
    write_file(saved.file.native() + "l", judged_trace_text(run.history, found));
  }

  const Options& options_;
  Tally tally_;
  std::size_t outcomes_ = 0;
  std::size_t as_written_ = 0;
  std::size_t unmatched_ = 0;
  std::map<std::string_view, std::size_t> faults_;
  std::vector<SavedFailure> failures_;
};

} // namespace

int real_run_command(const Options& options) {
  const auto target = open_target(options.target);
  Progress progress;
  RealTally tally(options);
  std::mutex mutex;
  const auto report = [&] {
    progress.clear();
    std::cout << (options.json ? tally.json(progress.seconds()) + '\n' : tally.text());
  };
  const auto run_one = [&](std::uint64_t number) {
    const RealRun run = play_on(*target, target->draw(options.seed.value_or(1) + number));
    const Comparison comparison = compare_with_simulator(run);
    const std::scoped_lock lock(mutex);
    tally.add(run, comparison);
    progress.show(tally.line());
    return !options.seconds || progress.seconds() < *options.seconds;
  };
  try {
    side_by_side(options.jobs, options.seconds ? UINT64_MAX : options.seeds.value_or(default_seeds),
                 run_one);
  } catch (const std::exception&) {
    report(); // Minutes of runs are worth having, even if the rest can't be had.
    throw;
  }
  report();
  return tally.all_held() ? exit_code::held : exit_code::broken;
}

} // namespace holdfast::sim
