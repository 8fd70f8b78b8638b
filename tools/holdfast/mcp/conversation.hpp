#pragma once

#include "tools/holdfast/mcp/tool_result.hpp"
#include "tools/holdfast/runtime/runtime.hpp"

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

  /// Each call is answered after about `patience` at the latest.
  Conversation(Runtime& runtime, Target target, Duration patience);

  void execute(Call call, CellRequest request);
  void wait(Call call);
  void interrupt(Call call);
  /// Does nothing for a key that is not one of its own.
  void cancel(std::string_view key);

private:
  struct OpenCall : Call {
    Time deadline;
    /// For `execute`.
    CellRequest request;
    /// Set while the engine owes it a result.
    std::optional<CallId> asked;
  };
  using Calls = std::list<OpenCall>;
  struct ToldLoss {
    std::string key;
    KernelReport report;
  };

  void serve_next_cell();
  void after_earlier_cell(const Result& result);
  void watch(Call call, Duration patience, std::function<Report(const Result&)> report);
  void conclude(Calls& calls, Calls::iterator call, Report report);
  bool withdraw(Calls& calls, std::string_view key);
  void take_note(const Result& result);

  Runtime& runtime_;
  Target target_;
  Duration patience_;
  Calls cells_;
  Calls watchers_;
  /// The latest cell was last reported as `running`.
  bool unfinished_ = false;
  /// What the engine has told and the model has not heard yet.
  std::optional<Result> earlier_;
  std::optional<KernelReport> untold_loss_;
  /// A cancellation can cross the answer that told this, and the client then ignores that answer.
  std::optional<ToldLoss> told_loss_;
};

} // namespace holdfast::cli
