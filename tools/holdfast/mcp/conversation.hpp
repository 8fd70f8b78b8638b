#pragma once

#include "protocol/render/shown_part.hpp"
#include "tools/holdfast/mcp/session_copy.hpp"
#include "tools/holdfast/mcp/tool_result.hpp"
#include "tools/holdfast/runtime/runtime.hpp"
#include "tools/holdfast/runtime/told_losses.hpp"

#include <list>

namespace holdfast::cli {

/// A model's dealings with one session. The engine keeps only an owner's latest result, so a cell
/// is handed over only once the one before has ended and its result has been fetched.
class Conversation {
public:
  /// One tool call.
  struct Call {
    /// Names the request, for `cancel`.
    std::string key;
    std::function<void(Report)> answer;
    std::function<void()> drop;
  };

  /// Each call is answered after about `patience` at the latest. With `only_new`, an answer leaves
  /// out what earlier ones have shown of the same cell.
  Conversation(Runtime& runtime, Target target, Duration patience, bool only_new);

  /// With `copy`, the cell runs only once that has succeeded.
  void execute(Call call, CellRequest request, std::shared_ptr<SessionCopy> copy);
  void wait(Call call);
  void interrupt(Call call, bool force);
  /// Runs `step` once each cell that was asked for so far has ended, or will never run.
  void after_earlier_cells(std::function<void()> step);
  /// Does nothing for a key that is not one of its own.
  void cancel(std::string_view key);

private:
  struct OpenCall : Call {
    Time deadline;
    /// For `execute`.
    CellRequest request;
    std::shared_ptr<SessionCopy> copy;
    /// Set while the engine owes it a result.
    std::optional<CallId> asked;
    /// True once the engine has its cell, and not just a wait for the cell before.
    bool sent = false;
    /// The steps of `after_earlier_cells` that came next.
    std::vector<std::function<void()>> followers;
    /// Set while the cell waits for the lists of MCP servers, which it does only once.
    std::shared_ptr<Activity> lists_wait;
    bool lists_awaited = false;
  };
  using Calls = std::list<OpenCall>;

  /// A client that cancels a call drops its answer, even one that was already on its way.
  struct LatestAnswer {
    std::string key;
    /// What the model has been shown if it never gets that answer.
    ShownPart shown_without;
    std::string copy_note;
  };

  /// Runs `step` now, or in its order once it is known whether an earlier server left a cell.
  void when_ready(std::function<void()> step);
  void when_no_cell_runs(std::function<void()> step);
  void queue_cell(Call call, CellRequest request, std::shared_ptr<SessionCopy> copy);
  void interrupt_and_watch(Call call, bool force);
  void serve_next_cell();
  void send_first_cell();
  /// Whether the first cell can be sent. If not, it has been answered, or will be served again.
  bool settle_copy();
  void drop_copy();
  /// Whether the first cell can be sent. If not, it will be served again.
  bool settle_tool_lists();
  /// Lets the first cell go now, so that a request about the running cell finds it.
  void stop_waiting_for_tool_lists();
  void turn_away_first_cell(ErrorCode code, std::string error);
  void wait_for_earlier_cell(Duration patience, void (Conversation::*then)(const Result&));
  void after_earlier_cell(const Result& result);
  void after_asking_for_reset(const Result& result);
  void after_forcing_for_reset(const Result& result);
  void hear_of_earlier_cell(const Result& result);
  void stop_cell(bool force);
  [[nodiscard]] Duration stopping_patience() const;
  void watch(Call call, Duration patience, std::function<Report(const Result&)> report);
  void conclude(Calls& calls, Calls::iterator call, Report report);
  void leave_out_shown(const std::string& key, Report& report);
  void forget_key(std::string_view key);
  bool withdraw(Calls& calls, std::string_view key);
  void remove(Calls& calls, Calls::iterator call);
  void take_note(const Result& result);

  Runtime& runtime_;
  Target target_;
  Duration patience_;
  bool only_new_;
  Calls cells_;
  Calls watchers_;
  /// The latest cell was last reported as `running`.
  bool unfinished_ = false;
  /// The latest cell was interrupted or cancelled, and is not known to have ended.
  bool stopping_ = false;
  /// The previous cell's result, which the engine has given and the model has not seen yet.
  std::optional<Result> earlier_;
  /// The steps of `after_earlier_cells` that wait for the end of a long cell.
  std::vector<std::function<void()>> after_long_cell_;
  /// A copy into this session that no answer has told of. Cells wait for it.
  std::shared_ptr<SessionCopy> copy_;
  std::unique_ptr<Alarm> copy_alarm_;
  /// What the latest copy brought, for the next answer.
  std::string copy_note_;
  ToldLosses told_losses_;
  ShownPart shown_;
  std::optional<LatestAnswer> latest_answer_;
  /// Empty once the record has been looked at.
  std::optional<std::vector<std::function<void()>>> held_steps_{std::in_place};
};

} // namespace holdfast::cli
