#pragma once

#include "faults/sim/cell_order.hpp"
#include "faults/sim/model_flow.hpp"
#include "faults/sim/simulation_state.hpp"

#include <map>
#include <set>

namespace holdfast::faults {

/// The most that a `files` command prints, and the smaller limit after a reply was cut. Both match
/// the runner.
inline constexpr std::size_t files_reply_bytes = 254 * 1024UL;
inline std::size_t halved_reply(std::size_t bytes) {
  return std::max(bytes / 2, 5 * 1024UL);
}

/// What a cell needs of the kernel around it.
class CellHost {
public:
  virtual ~CellHost() = default;
  /// Runs `job` after `delay`, or later if the machine is paused then.
  virtual void later(Duration delay, std::function<void()> job) = 0;
  virtual void report(std::string_view what, std::optional<StepIndex> step) = 0;
  /// There is something new for the links to send.
  virtual void log_grew() = 0;
  /// When a frame last came from any host.
  [[nodiscard]] virtual Duration heard_at() const = 0;
  /// The cell's code has ended. The kernel calls `publish_result` when the host may know.
  virtual void cell_ended() = 0;
  virtual void start_job(const Action& job) = 0;
  virtual bool misbehaves(Fault::Kind kind) = 0;
  virtual void die(std::string_view cause) = 0;
};

/// Interprets one cell's actions, and keeps its log of events. It checks no tool list or budget:
/// the host must hold against a far side that doesn't. As a flow, it is its stdout.
class ModelCell final : public ModelFlow {
public:
  ModelCell(SimulationState& simulation, CellHost& host, Variables& variables, CellNumber number,
            CellOrder order, std::size_t space, Wire wire);

  /// `background` is what was printed since the last cell, and `directory` where the kernel is.
  void start(std::uint64_t execution_count, std::string_view background,
             const std::string& directory);
  /// `serial` tells a new interrupt from a repeated frame. With no `grace` the cell is only asked.
  void interrupt(std::uint64_t serial, std::optional<Duration> grace);
  void write_error(std::string_view text);
  /// Logs an event of a kind that only a later release knows.
  void log_unknown_event() { append(Verb::unknown, "progress"); }
  /// Stops the cell because its kernel has begun to end. Returns true if the cell ignores that, and
  /// so keeps the worker busy until it is killed.
  bool halt();
  void publish_result();
  void orphan();
  void take_reply(ToolCallId id, std::string_view reply);
  /// Ends the cell because its kernel has died. Returns the cause to report.
  std::string_view end_by_death(std::string_view cause);
  /// Drops the log, because the supervisor died before it could save it.
  void lose_log();
  /// Notes that a `files` command asked for the log from `index`. If the host keeps asking for
  /// events that were already sent, its replies are being cut, so they are made smaller.
  void note_asked_from(std::uint64_t index);
  void note_replied_until(std::uint64_t index) { replied_until_ = index; }
  [[nodiscard]] std::size_t reply_bytes() const { return reply_bytes_; }

  [[nodiscard]] std::string_view output_from(std::uint64_t offset) const override;
  void confirm(std::uint64_t offset) override;

  [[nodiscard]] CellNumber number() const { return number_; }
  [[nodiscard]] const CellOrder& order() const { return order_; }
  [[nodiscard]] bool running() const { return running_; }
  [[nodiscard]] Duration remaining() const;
  /// The cell's events, as encoded frames.
  [[nodiscard]] const std::vector<std::string>& log() const { return log_; }
  /// A `files` command returns at once while it has not sent this many events.
  [[nodiscard]] std::size_t urgent_events() const { return urgent_events_; }

private:
  struct WaitingCall {
    std::size_t event;
    std::string mark;
  };

  Truth::Run& run() { return simulation_.truth.runs[run_.value()]; }
  void stop_acting();
  void proceed();
  /// Returns whether the next action follows at once.
  bool perform(const Action& action);
  void call_tools(const Action& action);
  void log_call(ToolCallId id, std::string_view token, const std::string& tool,
                const std::string& mark);
  /// Takes a call out of the log, so that no later reader dispatches it.
  void skip_event(std::size_t index);
  void print(std::string_view text);
  [[nodiscard]] std::string_view printed() const;
  /// Logs stdout from `from` up to `to`.
  void log_stdout(std::size_t from, std::size_t to);
  /// Where the part of stdout begins that is kept beside its head.
  [[nodiscard]] std::size_t tail_start() const;
  [[nodiscard]] bool must_wait_for_host() const;
  void watch_patience();
  void go_on_if_pulled();
  void raise(const std::string& error);
  void ask_to_stop(std::string_view reason, std::optional<Duration> grace);
  void append(Verb verb, std::string_view payload, std::uint64_t offset = 0,
              std::uint64_t total = 0);
  void finish(std::string_view status, std::string_view error = {}, std::string_view death = {});
  /// Runs `job` later, if the cell is still acting then.
  template <class Job> void while_running(Duration delay, Job job);

  SimulationState& simulation_;
  CellHost& host_;
  Variables& variables_;
  CellNumber number_;
  CellOrder order_;
  std::size_t space_;
  /// The cell's index in `Truth::runs`. Empty if its code never began.
  std::optional<std::size_t> run_;
  Duration started_{};
  std::vector<std::string> log_;
  std::size_t payload_bytes_;
  std::size_t reply_bytes_ = files_reply_bytes;
  std::uint64_t replied_until_ = 0;
  std::size_t misses_ = 0;
  std::size_t urgent_events_ = 0;
  std::size_t next_action_ = 0;
  ToolCallId last_call_;
  std::map<ToolCallId, WaitingCall> waiting_;
  std::optional<std::string> tool_error_;
  Duration deadline_{};
  std::string_view stopping_;
  std::set<std::uint64_t> interrupts_;
  std::uint64_t error_bytes_ = 0;
  /// The `finished` document, from the end of the code until it is published.
  std::string result_;
  /// True until the `finished` event is logged, which may be after the code has ended.
  bool running_ = true;
  bool acting_ = true;
  bool stubborn_ = false;
  bool orphaned_ = false;
  /// How much of stdout the host is known to have, or will get with the head.
  std::size_t confirmed_;
  /// All that is not confirmed is kept.
  bool keeps_output_;
  bool waits_for_host_ = false;
};

std::string death_json(std::string_view cause, std::optional<CellNumber> started = {});

} // namespace holdfast::faults
