#include "faults/trace/import.hpp"

#include "faults/scenario/scenario_file.hpp"
#include "faults/sim/simulator.hpp"
#include "faults/trace/cell_guess.hpp"
#include "faults/trace/timed_steps.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

// How many events all the tries together may simulate. It takes a few seconds, and unlike a time
// limit gives the same result on any machine.
constexpr std::size_t search_budget = 1'000'000;
// The seed decides the latency of the simulator's links, so several are tried to match the trace.
constexpr std::uint64_t seeds_to_try = 24;
// Between calls that don't overlap, a shorter pause would only clutter the file.
constexpr Duration shortest_pause = 20ms;

template <class Value> void leave_out(std::optional<Value>& value, const Value& usual) {
  if (value == usual) {
    value.reset();
  }
}

void leave_out_defaults(Step& step, const Settings& settings) {
  leave_out(step.place.backend, step.kind == Step::Kind::close
                                    ? target_of(step.place, settings).backend
                                    : settings.backend);
  leave_out(step.request.timeout, settings.timeout);
  leave_out(step.request.on_timeout, settings.on_timeout);
  leave_out(step.request.on_unreachable, settings.on_unreachable);
  const auto tidy = [&](Fault& fault) {
    if (fault.place) {
      leave_out(fault.place->backend, settings.backend);
    }
  };
  tidy(step.fault);
  std::ranges::for_each(step.during, tidy);
}

/// One scenario that might explain the trace, and how well it did in the simulator.
struct Candidate {
  Guesses guesses;
  Import import;
  /// For each step, its index in `TracedRun::calls`.
  std::vector<std::optional<std::size_t>> calls;

  void add(Step step, std::optional<std::size_t> call = {}) {
    leave_out_defaults(step, import.scenario.settings);
    import.scenario.steps.push_back(std::move(step));
    calls.push_back(call);
  }

  /// Turns times into waits, and calls that overlap into steps in the background.
  void add_timed_steps(std::vector<TimedStep> timed_steps) {
    Duration clock = timed_steps.front().time;
    Duration rest{};
    bool overlapping = false;
    Duration background_until{};
    Duration background_rest{};
    for (std::size_t index = 0; index < timed_steps.size(); ++index) {
      TimedStep& timed = timed_steps[index];
      if (overlapping && background_until <= timed.time) {
        add({Step::Kind::join});
        clock = std::max(clock, background_until);
        rest = std::max(rest, std::exchange(background_rest, {}));
        overlapping = false;
      }
      const Duration pause = rounded(std::max(timed.time - clock, rest));
      if (pause >= (overlapping ? Duration{1ms} : shortest_pause)) {
        add({.kind = Step::Kind::wait, .pause = pause});
      }
      const Duration done = timed.done.value_or(Duration::max());
      timed.step.background = index + 1 < timed_steps.size() && timed_steps[index + 1].time < done;
      if (timed.step.background) {
        overlapping = true;
        background_until = std::max(background_until, done);
        background_rest = std::max(background_rest, timed.rest);
      }
      // With calls in the background, time that was added is taken from the next pauses.
      clock = overlapping ? std::max(clock + pause, timed.time) : timed.time;
      clock = timed.step.background ? clock : std::max(clock, done);
      rest = timed.step.background ? Duration{} : timed.rest;
      add(std::move(timed.step), timed.call);
    }
  }

  /// Whether this has fewer differences than `other`, or as many that begin later.
  [[nodiscard]] bool beats(const Candidate& other) const {
    const auto count = [](const Candidate& one) { return one.import.differences.size(); };
    return count(*this) != count(other) ? count(*this) < count(other)
                                        : count(*this) > 0 && first_wrong() > other.first_wrong();
  }

  [[nodiscard]] std::size_t first_wrong() const {
    return calls[import.differences.begin()->first].value_or(0);
  }
};

Guesses first_guesses(const TracedRun& run) {
  return {.variants = std::vector<unsigned>(run.calls.size())};
}

Candidate draft(const TracedRun& run, const Guesses& guesses, std::uint64_t seed) {
  const Settings settings = common_settings(run, guesses);
  Candidate attempt{guesses, {{"imported from a trace", seed, settings}}};
  attempt.add_timed_steps(infer_steps(run, guesses, settings));
  attempt.import.calls_left_out = run.calls_left_out;
  return attempt;
}

class Search {
public:
  explicit Search(const TracedRun& run) : run_(run), best_(attempt(first_guesses(run), 1)) {}

  Import run() {
    for (bool improved = true; improved && !over();) {
      improved = try_seeds();
      improved |= try_variants();
    }
    return std::move(best_.import);
  }

private:
  Candidate attempt(const Guesses& guesses, std::uint64_t seed) {
    Candidate attempt = draft(run_, guesses, seed);
    Import& import = attempt.import;
    const History history = simulate(import.scenario);
    spent_ += history.events.size() + static_cast<std::size_t>(history.duration / 10s);
    for (StepIndex index = 0; index < import.scenario.steps.size(); ++index) {
      if (const std::string& observed = import.scenario.steps[index].observed; !observed.empty()) {
        ++import.outcomes;
        const auto call = history.calls.find(index);
        auto found = mismatches(call == history.calls.end() ? Call{} : call->second, observed);
        if (!found.empty()) {
          import.differences[index] = std::move(found);
        }
      }
    }
    return attempt;
  }

  [[nodiscard]] bool over() const {
    return best_.import.differences.empty() || spent_ > search_budget;
  }

  bool improves(const Guesses& guesses, std::uint64_t seed) {
    if (over()) {
      return false;
    }
    try {
      Candidate next = attempt(guesses, seed);
      if (next.beats(best_) && next.import.scenario.steps.size() <= scenario_limits::steps) {
        best_ = std::move(next);
        return true;
      }
    } catch (const UsageError&) {
      // The scenario was too long to simulate, so stop searching.
      spent_ += search_budget;
    }
    return false;
  }

  bool try_seeds() {
    bool improved = false;
    for (const bool idle_by_fault : {false, true}) {
      for (std::uint64_t seed = 1; seed <= seeds_to_try; ++seed) {
        improved |= improves({idle_by_fault, best_.guesses.variants}, seed);
      }
    }
    return improved;
  }

  // What went wrong at a cell may lie with that cell, or with one shortly before.
  bool try_variants() {
    constexpr std::size_t suspects = 3;
    std::set<std::size_t> calls;
    for (const auto& [step, differences] : best_.import.differences) {
      const std::size_t call = best_.calls[step].value_or(0);
      for (std::size_t back = 0; back < std::min(suspects, call + 1); ++back) {
        calls.insert(call - back);
      }
    }
    bool improved = false;
    for (const std::size_t call : calls) {
      for (unsigned bits = 1; bits < variant::count && !over(); ++bits) {
        Guesses guesses = best_.guesses;
        guesses.variants[call] ^= bits;
        improved |= improves(guesses, best_.import.scenario.seed);
      }
    }
    return improved;
  }

  const TracedRun& run_;
  std::size_t spent_ = 0;
  Candidate best_;
};

} // namespace

Import import_trace(const TraceFile& trace) {
  // Each call may add waits and faults, so take fewer calls until the scenario fits its limits.
  for (std::size_t most_calls = scenario_limits::steps / 2;; most_calls /= 2) {
    const TracedRun run = read_traced_run(trace, most_calls);
    if (std::ranges::none_of(run.calls, &TracedCall::is_cell)) {
      throw UsageError("the trace holds no cell, so there is nothing to import");
    }
    // Leave a tenth of the limits free, because better guesses add a few steps.
    const Scenario first = draft(run, first_guesses(run), 1).import.scenario;
    if (first.steps.size() <= scenario_limits::steps / 10 * 9 &&
        scenario_text(first).size() <= scenario_limits::file_bytes / 10 * 9) {
      return Search(run).run();
    }
  }
}

} // namespace holdfast::faults
