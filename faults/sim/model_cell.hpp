#pragma once

#include "faults/sim/universe.hpp"
#include "protocol/wire/frame.hpp"

#include <map>

namespace holdfast::faults {

/// A `cell` document, as far as the model needs it.
struct CellOrder {
  StepIndex step = 0;
  std::string token;
  Duration timeout{};
  bool interrupts_on_timeout = false;
  std::optional<Duration> idle_timeout;
};

/// The code that stands for a step in the simulator.
std::string model_code(const History& history, StepIndex step);

/// What a cell needs of the kernel around it.
class CellHost {
public:
  virtual ~CellHost() = default;
  /// Far-side time stands still for jobs while the machine is paused.
  virtual void later(Duration delay, std::function<void()> job) = 0;
  virtual void report(std::string_view what, std::optional<StepIndex> step) = 0;
  virtual void log_grew() = 0;
  virtual void cell_ended() = 0;
  virtual void die(std::string_view cause) = 0;
};

/// Interprets one cell's actions, and keeps its log of events. It checks no tool list or budget:
/// the host must hold against a far side that doesn't.
class ModelCell {
public:
  using Variables = std::map<std::string, std::string>;

  ModelCell(Universe& universe, CellHost& host, Variables& variables, CellNumber number,
            CellOrder order, std::size_t space);

  void start(std::uint64_t execution_count);
  void interrupt() { ask_to_stop("interrupt"); }
  void orphan();
  void take_reply(ToolCallId id, std::string_view reply);
  /// The kernel has ended under it. Returns the cause to give.
  std::string_view end_by_death(std::string_view cause);
  /// The supervisor went too, before it could write the log down.
  void lose_log();

  [[nodiscard]] CellNumber number() const { return number_; }
  [[nodiscard]] const CellOrder& order() const { return order_; }
  [[nodiscard]] bool running() const { return running_; }
  [[nodiscard]] Duration remaining() const;
  /// Encoded frames.
  [[nodiscard]] const std::vector<std::string>& log() const { return log_; }
  /// A `files` command returns at once while it has not sent this many events.
  [[nodiscard]] std::size_t urgent_events() const { return urgent_events_; }

private:
  struct WaitingCall {
    std::size_t event;
    std::string mark;
  };

  Truth::Run& run() { return universe_.truth.runs[run_]; }
  void proceed();
  /// Returns whether the next action follows at once.
  bool perform(const Action& action);
  void call_tools(const Action& action);
  void print(std::string_view text);
  void raise(const std::string& error);
  void ask_to_stop(std::string_view reason);
  void append(Verb verb, std::string_view payload, std::uint64_t offset = 0,
              std::uint64_t total = 0);
  void finish(std::string_view status, std::string_view error = {}, std::string_view death = {});
  /// Runs `job` later, if the cell is still running then.
  template <class Job> void while_running(Duration delay, Job job);

  Universe& universe_;
  CellHost& host_;
  Variables& variables_;
  CellNumber number_;
  CellOrder order_;
  std::size_t run_;
  std::vector<std::string> log_;
  std::size_t urgent_events_ = 0;
  std::size_t next_action_ = 0;
  ToolCallId last_call_;
  std::map<ToolCallId, WaitingCall> waiting_;
  std::optional<std::string> tool_error_;
  Duration deadline_{};
  std::string_view stopping_;
  bool running_ = true;
  bool stubborn_ = false;
  bool orphaned_ = false;
};

std::string death_json(std::string_view cause, std::optional<CellNumber> started = {});

} // namespace holdfast::faults
