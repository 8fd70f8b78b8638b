#pragma once

#include "protocol/schema/result.hpp"

#include <filesystem>
#include <ostream>
#include <span>

/// Real hosts under load. docs/performance.md says what each part does.
namespace holdfast::soak {

struct Plan {
  /// A short run, with small numbers and no check on time or memory.
  bool brief = false;
  /// How long the parts with faults go on, and the seed of their first round.
  Duration fault_time{};
  std::uint64_t seed = 1;
  /// Where a round that broke a promise is written.
  std::filesystem::path failures;
};

/// Prints what a part finds, as it goes.
class Findings {
public:
  Findings(std::ostream& out, const Plan& plan) : out_(out), judges_figures_(!plan.brief) {}

  void note(const std::string& text);
  void check(bool held, const std::string& claim);
  /// For a claim on time or memory, which a short run is too small and too noisy to judge.
  void check_figure(bool held, const std::string& claim, const std::string& figure);
  [[nodiscard]] bool all_held() const { return all_held_; }

private:
  std::ostream& out_;
  bool judges_figures_;
  bool all_held_ = true;
};

/// Counts the answers of one kind, and keeps the first that was wrong.
class Answers {
public:
  void add(bool right, const Result& result);
  /// Reports that `claim` held if there was at least one answer and none was wrong.
  void report(Findings& findings, const std::string& claim) const;

private:
  std::size_t count_ = 0;
  std::size_t wrong_ = 0;
  std::string first_wrong_;
};

/// Formats a number with its unit, such as "12.5 ms".
std::string amount(double number, std::string_view unit);

struct Part {
  std::string_view name;
  /// Throws `rigs::Unavailable` if this machine can't run it.
  void (*run)(const Plan& plan, Findings& findings);
};

std::span<const Part> parts();

} // namespace holdfast::soak
