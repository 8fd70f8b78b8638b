#include "faults/campaign/sweep.hpp"

#include "faults/play/interruption.hpp"
#include "faults/scenario/generator.hpp"
#include "faults/sim/simulator.hpp"

#include <algorithm>
#include <mutex>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

constexpr std::array wires{Wire::stream, Wire::files};
constexpr Duration grace = 3s;

// The protocol steps that a cell passes when nothing goes wrong.
std::vector<std::string_view> plain_moments() {
  const auto all = moment_names();
  return {all.begin(), std::ranges::find(all, "cell_settled") + 1};
}

Fault fault_at(const SweepPoint& point, Duration lasts) {
  Fault fault{point.fault, point.moment};
  if (duration_of(fault) != Duration{} || point.fault == Fault::Kind::ssh_drop) {
    fault.lasts = lasts;
  }
  return fault;
}

/// The second cell starts a kernel while it has an old one to kill, so it passes every step.
Scenario short_session(Wire wire, std::vector<Fault> faults, std::uint64_t seed) {
  using enum Action::Kind;
  const Place place{{"a"}};
  const std::vector<Action> work{
      {set, "x", "2"}, {tool, "echo"}, {.kind = sleep, .duration = 100ms}, {print, "done"}};
  Scenario scenario{"sweep", seed};
  scenario.settings.wire = wire;
  scenario.settings.timeout = 2s;
  scenario.settings.connect_timeout = 4s;
  scenario.settings.reconnect_grace = grace;
  scenario.steps = {{.place = place, .actions = {{set, "x", "1"}}},
                    {.place = place,
                     .request = {.reset = true, .tools = tools_called_by(work)},
                     .actions = work,
                     .during = std::move(faults)},
                    {.place = place, .actions = {{get, "x"}}}};
  return scenario;
}

std::string sweep_outcome(const History& history) {
  const auto& result = history.calls.at(1).result;
  std::string outcome = !result              ? "no_answer"
                        : result->error_code ? std::string(name_of(*result->error_code))
                        : result->kernel.mode == KernelMode::per_call ? "per_call"
                                                                      : "success";
  const bool lost = std::ranges::any_of(history.calls, [](const auto& call) {
    return call.second.result && call.second.result->kernel.state_lost;
  });
  return lost ? outcome + "+lost" : outcome;
}

/// Runs one point alone, and in each pair that it begins.
class PointRunner {
public:
  PointRunner(const std::vector<SweepPoint>& points, std::size_t index)
      : points_(points), index_(index), seed_(index * points.size() * wires.size()) {}

  void run_singles() {
    for (const Wire wire : wires) {
      // Try a fault that ends within the reconnect grace, and one that outlasts it.
      for (const Duration lasts : {grace / 3, 4 * grace}) {
        ++outcomes[sweep_outcome(run(wire, {fault_at(points_[index_], lasts)}, index_))];
      }
    }
  }

  void run_pairs() {
    for (std::size_t other = index_; other < points_.size(); ++other) {
      for (const Wire wire : wires) {
        const auto lasts = [&](std::uint64_t bit) {
          return (seed_ & bit) == 0 ? grace / 3 : 4 * grace;
        };
        run(wire, {fault_at(points_[index_], lasts(2)), fault_at(points_[other], lasts(4))}, other);
      }
    }
  }

  Tally tally;
  std::map<std::string, std::uint64_t> outcomes;
  /// For each run that failed, the index of the other point in its pair.
  std::vector<std::size_t> failed_with;

private:
  History run(Wire wire, std::vector<Fault> faults, std::size_t partner) {
    const Scenario scenario = short_session(wire, std::move(faults), ++seed_);
    History history = simulate(scenario);
    const auto found = check(history);
    tally.add(scenario, history, found);
    if (!found.empty()) {
      failed_with.push_back(partner);
    }
    return history;
  }

  const std::vector<SweepPoint>& points_;
  std::size_t index_;
  std::uint64_t seed_;
};

} // namespace

Sweep run_sweep(std::size_t jobs, bool pairs,
                const std::function<void(std::uint64_t, std::uint64_t)>& progress) {
  Sweep sweep{plain_moments()};
  for (const Fault::Kind fault : promised_faults()) {
    for (const std::string_view moment : sweep.moments) {
      sweep.points.push_back({fault, moment});
    }
  }
  std::mutex sweep_mutex;
  std::uint64_t done = 0;
  in_parallel(jobs, sweep.points.size(), [&](std::uint64_t index) {
    PointRunner runner(sweep.points, index);
    runner.run_singles();
    const std::uint64_t singles = runner.tally.runs;
    if (pairs) {
      runner.run_pairs();
    }
    const std::scoped_lock lock(sweep_mutex);
    sweep.single_runs += singles;
    sweep.tally.add(runner.tally);
    sweep.points[index].outcomes = std::move(runner.outcomes);
    for (const std::size_t partner : runner.failed_with) {
      ++sweep.points[index].violations;
      sweep.points[partner].violations += partner != index ? 1 : 0;
    }
    if (progress) {
      progress(++done, sweep.points.size());
    }
    return !interrupted();
  });
  return sweep;
}

} // namespace holdfast::faults
