#include "faults/campaign/sweep.hpp"
#include "faults/play/interruption.hpp"
#include "protocol/base/json_tree.hpp"
#include "tools/sim/commands.hpp"
#include "tools/sim/progress.hpp"
#include "tools/sim/tally_report.hpp"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <set>

namespace holdfast::sim {
namespace {

using faults::Sweep;
using faults::SweepPoint;

constexpr int name_width = 20;
constexpr int column_width = 5;

struct Symbol {
  char letter;
  std::string_view outcome;
};

constexpr auto symbols = std::to_array<Symbol>({{'s', "success"},
                                                {'p', "per_call"},
                                                {'e', "exception"},
                                                {'t', "timeout"},
                                                {'i', "interrupted"},
                                                {'d', "kernel_died"},
                                                {'u', "unreachable"},
                                                {'f', "start_failed"},
                                                {'n', "no_answer"}});

std::string letters_of(const SweepPoint& point) {
  std::set<char> letters;
  for (const auto& entry : point.outcomes) {
    const std::string_view outcome = entry.first;
    const auto* symbol =
        std::ranges::find(symbols, outcome.substr(0, outcome.find('+')), &Symbol::outcome);
    const char letter = symbol == symbols.end() ? '?' : symbol->letter;
    letters.insert(outcome.ends_with("+lost") ? static_cast<char>(std::toupper(letter)) : letter);
  }
  return (point.violations > 0 ? "!" : "") + std::string(letters.rbegin(), letters.rend());
}

void print_table(const Sweep& sweep) {
  std::cout << std::left;
  for (std::size_t column = 0; column < sweep.moments.size(); ++column) {
    std::cout << std::setw(name_width) << "";
    for (std::size_t earlier = 0; earlier < column; ++earlier) {
      std::cout << std::setw(column_width) << '|';
    }
    std::cout << sweep.moments[column] << '\n';
  }
  for (const SweepPoint& point : sweep.points) {
    if (point.moment == sweep.moments.front()) {
      std::cout << std::setw(name_width) << name_of(point.fault);
    }
    const bool last = point.moment == sweep.moments.back();
    std::cout << std::setw(last ? 0 : column_width) << letters_of(point) << (last ? "\n" : "");
  }
  std::cout << "\nHow the cell ended with that fault alone, short or long, on either wire:\n ";
  for (const auto& [letter, outcome] : symbols) {
    std::cout << ' ' << letter << ' ' << outcome << (letter == 'i' ? "\n " : "");
  }
  std::cout << "\nA capital: a loss was told. '!': a promise broke, alone or in a pair.\n\n"
            << sweep.single_runs << " runs with one fault, " << sweep.tally.runs - sweep.single_runs
            << " with two.\n";
}

Json point_json(const SweepPoint& point) {
  Json outcomes = Json::object();
  for (const auto& [outcome, count] : point.outcomes) {
    outcomes[outcome] = count;
  }
  return {{"fault", name_of(point.fault)},
          {"at", point.moment},
          {"outcomes", std::move(outcomes)},
          {"violations", point.violations}};
}

} // namespace

int sweep_command(const Options& options) {
  faults::stop_on_signals();
  Progress progress;
  const Sweep sweep = faults::run_sweep(
      options.jobs, !options.singles_only, [&](std::uint64_t done, std::uint64_t all) {
        progress.show(std::to_string(done) + " of " + std::to_string(all) + " points");
      });
  const double wall_seconds = progress.seconds();
  progress.clear();
  const auto failures = save_failures(sweep.tally, options.out);
  if (options.json) {
    Json json = tally_json(sweep.tally, failures, wall_seconds);
    json["single_runs"] = sweep.single_runs;
    json["pair_runs"] = sweep.tally.runs - sweep.single_runs;
    Json& table = json["table"] = Json::array();
    std::ranges::transform(sweep.points, std::back_inserter(table), point_json);
    std::cout << json_text(json) << '\n';
  } else {
    print_table(sweep);
    std::cout << tally_text(sweep.tally, failures, wall_seconds);
  }
  faults::throw_if_interrupted();
  return sweep.tally.violations == 0 ? exit_code::held : exit_code::broken;
}

} // namespace holdfast::sim
