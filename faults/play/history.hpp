#pragma once

#include "faults/scenario/scenario.hpp"
#include "protocol/model/event.hpp"
#include "protocol/model/serial.hpp"

#include <deque>
#include <map>

namespace holdfast::faults {

/// A place in `History::steps`. A cell's code and tool calls carry it, so it also names the cell.
using StepIndex = std::size_t;
/// One process of one host, from its start to its crash or exit. Zero stands for no host.
using HostLife = Serial<struct HostLifeTag>;

/// Time since the run began, and a count that orders what happens at the same time.
struct Instant {
  std::uint64_t order = 0;
  Duration time{};

  friend auto operator<=>(const Instant&, const Instant&) = default;
};

/// An event of a host's actors, or of the actors `machine` and `fault`.
struct Happening {
  Instant when;
  HostLife host;
  Event event;
};

/// What the caller saw of one cell, `wait`, interrupt or close.
struct Call {
  StepIndex step = 0;
  Target target;
  HostLife host;
  Instant made;
  std::vector<Instant> answers;
  /// Of the first answer: for a cell or a `wait`, and as JSON for the other two.
  std::optional<Result> result;
  std::string reply;
  /// A close could not reach a kernel, or change a record.
  bool had_problems = false;
  /// Stdout that came as notifications.
  std::string streamed;
  /// When the caller cancelled it or its host ended, so that no answer is owed.
  std::optional<Instant> excused;
  /// One of the healed phase, which every run ends with.
  bool healed = false;

  // From the host's events, for a cell.
  std::string cell_id;
  std::vector<Instant> turns;
  std::optional<Instant> settled;

  [[nodiscard]] bool open() const { return answers.empty() && !excused; }
};

struct Dispatch {
  /// Whose handler got the call.
  StepIndex step = 0;
  std::string tool;
  /// As `tool_mark` makes it.
  std::string mark;
  Instant when;
};

/// The argument of a cell's `number`th tool call, which `echo` gives back.
inline std::string tool_mark(StepIndex step, std::size_t number) {
  return std::to_string(step) + '.' + std::to_string(number);
}

struct Strike {
  Fault fault;
  StepIndex step = 0;
  Target target;
  Duration began{};
  Duration ended{};
  /// Why the target could not produce it.
  std::optional<std::string> skipped;
};

/// For this long after one kernel has run out of memory, a runner may take a `kill -9` of another
/// on the same machine for the same thing.
inline constexpr Duration oom_confusion = std::chrono::seconds{2};

/// What really happened on the machines, learnt without asking the host.
struct Truth {
  /// One kernel, or one throwaway process.
  struct Namespace {
    Target target;
    Duration born{};
    std::optional<Duration> died;
    /// A `Cause`, `closed` if Holdfast disposed of it, or empty where a real target can't tell.
    std::string cause;
    bool throwaway = false;
  };

  /// One execution of a cell.
  struct Run {
    StepIndex step = 0;
    std::size_t space = 0;
    Duration started{};
    std::optional<Duration> ended;
    /// It reached the end of its actions.
    bool completed = false;
    std::string printed;
    /// A tool's reply was not the one to its own call.
    bool got_foreign_reply = false;
  };

  std::vector<Namespace> namespaces;
  std::vector<Run> runs;
  /// Whatever should have been gone at the end, in words.
  std::vector<std::string> leftovers;
  /// How far the times above may be off.
  Duration tolerance{};
};

/// All that the checkers judge, on any target.
struct History {
  std::string name;
  std::uint64_t seed = 0;
  Settings settings;
  /// The scenario's, then those that its faults and the healed phase added.
  std::deque<Step> steps;
  std::size_t scenario_steps = 0;

  std::vector<Happening> events;
  std::map<StepIndex, Call> calls;
  std::vector<Dispatch> dispatches;
  std::vector<Strike> strikes;
  Truth truth;
  /// When the last call had ended.
  Duration duration{};

  /// If the run made no progress: who waited for what.
  std::vector<std::string> stuck;
  /// Actors or hosts that ended abnormally.
  std::vector<std::string> breakdowns;
};

/// The same for the same events, in any process.
std::uint64_t hash_of(const History& history);
/// The history as a trace file.
std::string trace_text(const History& history);
/// The first line in which two traces differ, from both; empty if they don't.
std::optional<std::string> first_difference(std::string_view trace, std::string_view other);

} // namespace holdfast::faults
