#pragma once

#include "actors/platform/operations/operations.hpp"
#include "tools/holdfast/cli/console.hpp"
#include "tools/holdfast/runtime/runtime.hpp"
#include "tools/holdfast/terminal/cell_exit_code.hpp"
#include "tools/holdfast/terminal/progress_bar.hpp"

namespace holdfast::cli {

/// One operation at a terminal, from starting it to the exit code. A signal stops it.
class SingleOperation {
public:
  /// With `progress`, a terminal shows a bar.
  SingleOperation(const Config& config, std::shared_ptr<const TransferProgress> progress);

  /// Those that bear on an operation, for a command's help.
  static std::vector<std::string_view> settings();

  /// Calls `show` with the answer of a success, or tells of the failure. Returns the exit code.
  template <class Value, class Show> int run(Operation<Value> operation, bool as_json, Show show) {
    return carry_out(std::move(operation), as_json, [&](const OperationAnswer<Value>& answer) {
      as_json ? print(to_json(answer) + '\n') : show(answer);
    });
  }

  /// The same, but only a failure is ever printed as JSON.
  template <class Value, class Show>
  int carry_out(Operation<Value> operation, bool as_json, Show show) {
    std::optional<OperationAnswer<Value>> answer;
    place_kernel(operation.request);
    call_ = start(runtime_.engine(), std::move(operation), [&](OperationAnswer<Value> given) {
      answer = std::move(given);
      leave();
    });
    runtime_.run();
    if (!answer) {
      return stopped_code_;
    }
    if (answer->failure) {
      return tell_failure(*answer->failure, answer->loss, as_json);
    }
    show(*answer);
    return exit_code::success;
  }

private:
  void place_kernel(OperationRequest& request) const;
  void on_signal(int signal);
  void leave();
  static int tell_failure(const OperationFailure& failure, const std::optional<PendingLoss>& loss,
                          bool as_json);

  Runtime runtime_;
  ProgressBar bar_;
  std::unique_ptr<Activity> signals_;
  /// Empty once it is leaving.
  std::optional<CallId> call_;
  int stopped_code_ = exit_code::failure;
};

/// Says on stderr what a save, a restore or a fork has left out.
void tell_what_is_missing(const std::optional<PendingLoss>& loss,
                          const std::vector<LostName>& lost);

} // namespace holdfast::cli
