#pragma once

#include "protocol/messages/to_session.hpp"
#include "protocol/schema/record.hpp"
#include "protocol/text/captured_text.hpp"

// From the outcome of a cell's job to its result. These functions only compute.
namespace holdfast {

/// What the meaning of an outcome depends on, besides the record.
struct CellSituation {
  Ran ran = Ran::no;
  /// Empty for a `wait`, which follows a cell that it did not send.
  std::optional<Duration> own_timeout;
  /// Some of the cell's events have arrived.
  bool saw_events = false;
  /// Some caller still waits for the result.
  bool awaited = true;
  bool throwaway = false;
  /// The caller would rather lose a kernel that is out of reach than keep it.
  bool abandons = false;
  /// The error for a cell that was stopped before it started.
  std::optional<std::string> called_off;
};

/// The result, and what the session has to do before it hands that over.
struct CellVerdict {
  struct KernelLoss {
    Death death;
    Ran ran = Ran::no;
  };

  Result result;
  /// The record's kernel is gone.
  std::optional<KernelLoss> loss;
  /// The record need not list the cell as pending any more.
  bool cell_is_over = false;
  /// The kernel is to be given up, provided that this can be written down.
  bool abandon = false;
  /// The result is to report the record's unreported changes.
  bool reports_changes = false;
};

/// `so_far` holds what the cell has printed.
CellVerdict judge_cell(const CellOutcome& outcome, const CellSituation& situation,
                       const Record& record, const Secrets& secrets, Result so_far);

/// Sets the code, the status that goes with it, and the message with its secrets masked.
void set_error(Result& result, ErrorCode code, std::string_view message, const Secrets& secrets);

} // namespace holdfast
