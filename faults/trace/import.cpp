#include "faults/trace/import.hpp"

#include "faults/scenario/scenario_file.hpp"
#include "faults/sim/simulator.hpp"
#include "faults/trace/cell_guess.hpp"
#include "faults/trace/moves.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

// Simulated events for all the tries together: a few seconds, and the same result on any machine.
constexpr std::size_t search_budget = 1'000'000;
// The seed decides how slow the simulator's links are, which the trace's were too in their way.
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

/// One explanation, and how it fared.
struct Attempt {
  Guesses guesses;
  Import import;
  /// For each step, its place in `Incident::calls`.
  std::vector<std::optional<std::size_t>> calls;

  void add(Step step, std::optional<std::size_t> call = {}) {
    leave_out_defaults(step, import.scenario.settings);
    import.scenario.steps.push_back(std::move(step));
    calls.push_back(call);
  }

  /// Turns times into waits, and calls that overlap into steps in the background.
  void add_moves(std::vector<Move> moves) {
    Duration clock = moves.front().time;
    Duration rest{};
    bool overlapping = false;
    Duration background_until{};
    Duration background_rest{};
    for (std::size_t index = 0; index < moves.size(); ++index) {
      Move& move = moves[index];
      if (overlapping && background_until <= move.time) {
        add({Step::Kind::join});
        clock = std::max(clock, background_until);
        rest = std::max(rest, std::exchange(background_rest, {}));
        overlapping = false;
      }
      const Duration pause = rounded(std::max(move.time - clock, rest));
      if (pause >= (overlapping ? Duration{1ms} : shortest_pause)) {
        add({.kind = Step::Kind::wait, .pause = pause});
      }
      const Duration done = move.done.value_or(Duration::max());
      move.step.background = index + 1 < moves.size() && moves[index + 1].time < done;
      if (move.step.background) {
        overlapping = true;
        background_until = std::max(background_until, done);
        background_rest = std::max(background_rest, move.rest);
      }
      // With calls in the background, time that was added is taken from the next pauses.
      clock = overlapping ? std::max(clock + pause, move.time) : move.time;
      clock = move.step.background ? clock : std::max(clock, done);
      rest = move.step.background ? Duration{} : move.rest;
      add(std::move(move.step), move.call);
    }
  }

  /// Fewer differences, or as many that begin later.
  [[nodiscard]] bool beats(const Attempt& other) const {
    const auto count = [](const Attempt& one) { return one.import.differences.size(); };
    return count(*this) != count(other) ? count(*this) < count(other)
                                        : count(*this) > 0 && first_wrong() > other.first_wrong();
  }

  [[nodiscard]] std::size_t first_wrong() const {
    return calls[import.differences.begin()->first].value_or(0);
  }
};

Guesses first_guesses(const Incident& incident) {
  return {.variants = std::vector<unsigned>(incident.calls.size())};
}

Attempt draft(const Incident& incident, const Guesses& guesses, std::uint64_t seed) {
  const Settings settings = common_settings(incident, guesses);
  Attempt attempt{guesses, {{"imported from a trace", seed, settings}}};
  attempt.add_moves(infer_moves(incident, guesses, settings));
  attempt.import.calls_left_out = incident.calls_left_out;
  return attempt;
}

class Search {
public:
  explicit Search(const Incident& incident)
      : incident_(incident), best_(attempt(first_guesses(incident), 1)) {}

  Import run() {
    for (bool improved = true; improved && !over();) {
      improved = try_seeds();
      improved |= try_variants();
    }
    return std::move(best_.import);
  }

private:
  Attempt attempt(const Guesses& guesses, std::uint64_t seed) {
    Attempt attempt = draft(incident_, guesses, seed);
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
      Attempt next = attempt(guesses, seed);
      if (next.beats(best_) && next.import.scenario.steps.size() <= scenario_limits::steps) {
        best_ = std::move(next);
        return true;
      }
    } catch (const UsageError&) {
      // Too long to simulate, which has used up the time for guessing.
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

  const Incident& incident_;
  std::size_t spent_ = 0;
  Attempt best_;
};

} // namespace

Import import_trace(const TraceFile& trace) {
  // Each call may bring waits and faults with it.
  for (std::size_t most_calls = scenario_limits::steps / 2;; most_calls /= 2) {
    const Incident incident = read_incident(trace, most_calls);
    if (std::ranges::none_of(incident.calls, &TracedCall::is_cell)) {
      throw UsageError("the trace holds no cell, so there is nothing to import");
    }
    // Better guesses add a few steps.
    const Scenario first = draft(incident, first_guesses(incident), 1).import.scenario;
    if (first.steps.size() <= scenario_limits::steps / 10 * 9 &&
        scenario_text(first).size() <= scenario_limits::file_bytes / 10 * 9) {
      return Search(incident).run();
    }
  }
}

} // namespace holdfast::faults
