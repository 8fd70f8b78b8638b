#include "faults/campaign/campaign.hpp"

#include "faults/play/interruption.hpp"
#include "faults/scenario/generator.hpp"
#include "faults/scenario/shrinker.hpp"
#include "faults/sim/simulator.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

namespace holdfast::faults {
namespace {

constexpr std::uint64_t seeds_in_a_batch = 10;
constexpr std::uint64_t repeat_one_in = 64;

void run_seed(std::uint64_t seed, Tally& tally) {
  const Scenario scenario = draw_scenario(seed);
  const History history = simulate(scenario);
  std::vector<Violation> found = check(history);
  if (seed % repeat_one_in == 0) {
    if (const History again = simulate(scenario); hash_of(again) != hash_of(history)) {
      found.push_back(
          {"determinism", first_difference(trace_text(history), trace_text(again)).value_or("")});
    }
  }
  tally.add(scenario, history, found);
}

} // namespace

void Tally::add(const Scenario& scenario, const History& history,
                const std::vector<Violation>& found) {
  ++runs;
  cells += static_cast<std::uint64_t>(std::ranges::count_if(history.calls, [&](const auto& call) {
    return history.steps[call.first].kind == Step::Kind::cell;
  }));
  simulated_seconds += to_seconds(history.duration);
  history_hash += hash_of(history);
  probes.add(history);
  if (!found.empty()) {
    ++violations;
    if (failures.size() < kept_failures) {
      failures.push_back({scenario, found.front()});
    }
  }
}

void Tally::add(const Tally& other) {
  runs += other.runs;
  violations += other.violations;
  cells += other.cells;
  simulated_seconds += other.simulated_seconds;
  history_hash += other.history_hash;
  probes.add(other.probes);
  failures.insert(failures.end(), other.failures.begin(), other.failures.end());
  std::ranges::sort(failures, {}, [](const Failure& failure) { return failure.scenario.seed; });
  failures.resize(std::min(failures.size(), kept_failures));
}

void in_parallel(std::size_t jobs, std::uint64_t count,
                 const std::function<bool(std::uint64_t)>& work) {
  std::atomic<std::uint64_t> next = 0;
  std::atomic<bool> wanted = true;
  const auto worker = [&] {
    while (wanted) {
      const std::uint64_t number = next++;
      if (number >= count || !work(number)) {
        wanted = false;
      }
    }
  };
  std::vector<std::jthread> helpers;
  for (std::uint64_t job = 1; job < std::min<std::uint64_t>(jobs, count); ++job) {
    helpers.emplace_back(worker);
  }
  worker();
}

Tally run_campaign(const Campaign& campaign) {
  Tally total;
  std::mutex total_mutex;
  const std::uint64_t batches = campaign.seeds / seeds_in_a_batch + 1;
  in_parallel(campaign.jobs, batches, [&](std::uint64_t batch) {
    Tally part;
    const std::uint64_t done = batch * seeds_in_a_batch;
    for (std::uint64_t run = 0; run < std::min(seeds_in_a_batch, campaign.seeds - done); ++run) {
      run_seed(campaign.first_seed + done + run, part);
    }
    const std::scoped_lock lock(total_mutex);
    total.add(part);
    return !interrupted() && (!campaign.carry_on || campaign.carry_on(total)) &&
           total.failures.size() < Tally::kept_failures;
  });
  return total;
}

std::optional<Violation> first_violation(const Scenario& scenario, std::string_view promise) {
  for (Violation& violation : check(simulate(scenario))) {
    if (promise.empty() || violation.promise == promise) {
      return std::move(violation);
    }
  }
  return std::nullopt;
}

Failure shrink_failure(Failure failure, const FindViolation& find_same) {
  failure.scenario = shrink(std::move(failure.scenario), [&](const Scenario& candidate) {
    try {
      const auto same = find_same(candidate);
      failure.violation = same.value_or(failure.violation);
      return same.has_value();
    } catch (const UsageError&) {
      // A cut can leave a cell running for longer than the simulator allows.
      return false;
    }
  });
  return failure;
}

Failure shrink_failure(Failure failure) {
  const std::string_view promise = failure.violation.promise;
  return shrink_failure(std::move(failure), [promise](const Scenario& candidate) {
    return first_violation(candidate, promise);
  });
}

} // namespace holdfast::faults
