#include "actors/session/cell_verdict.hpp"

#include "actors/session/notes.hpp"
#include "protocol/base/limits.hpp"

namespace holdfast {
namespace {

constexpr std::string_view closed_message = "The session was closed while the cell ran";

/// Fills in a verdict, with one overload for each outcome.
struct OutcomeJudge {
  const CellSituation& cell;
  const Record& record;
  const Secrets& secrets;
  CellVerdict& verdict;

  void operator()(const Finished& finished) const {
    using Ending = Finished::Status;
    const bool killed = finished.death || cell.throwaway;
    verdict.result.duration = finished.duration;
    if (finished.status == Ending::success) {
      verdict.result.status = Status::success;
    } else if (finished.status == Ending::error) {
      fail(ErrorCode::exception, finished.error);
    } else if (finished.status == Ending::unstarted) {
      fail(ErrorCode::start_failed, finished.error + ". The cell did not run");
    } else if (finished.death && finished.death->closed) {
      fail(ErrorCode::interrupted, closed_message);
    } else if (finished.status == Ending::timeout) {
      fail(ErrorCode::timeout, notes::timeout(cell.own_timeout, killed));
    } else if (finished.status == Ending::interrupted) {
      fail(ErrorCode::interrupted, notes::interrupted(killed));
    } else {
      fail(ErrorCode::kernel_died, notes::death(*finished.death));
    }
    if (finished.death) {
      lose_kernel(*finished.death, Ran::yes);
    }
    // An orphan whose result nobody takes still owes its output to the next cell.
    verdict.cell_is_over = cell.own_timeout || cell.awaited;
  }

  void operator()(const Gone& gone) const {
    if (gone.death.closed) {
      fail(ErrorCode::interrupted, closed_message);
    } else if (record.pending) {
      fail(ErrorCode::kernel_died, notes::death(gone.death));
    } else {
      fail(ErrorCode::no_cell, "The latest cell's result went with its kernel");
    }
    lose_kernel(gone.death, cell.ran);
  }

  void operator()(const Unreached& unreached) const {
    const TransportFailure& failure = unreached.failure;
    // Once the cell may have started, the reason why later commands fail is beside the point.
    fail(cell.ran == Ran::no ? failure.code : ErrorCode::unreachable, failure.message);
    if (failure.outlook == TransportFailure::Outlook::machine_gone) {
      lose_kernel({.cause = failure.cause}, record.pending ? Ran::unknown : Ran::no);
    } else if (record.kernel && cell.ran != Ran::no && cell.own_timeout) {
      verdict.abandon = cell.abandons;
      notes::append(verdict.result.kernel.note, cell.abandons ? "" : notes::kept(false));
    }
  }

  void operator()(Overdue /*outcome*/) const {
    fail(ErrorCode::unreachable, "The link was too slow, or down for too long");
    notes::append(verdict.result.kernel.note, cell.ran == Ran::no ? "" : notes::kept(true));
  }

  void operator()(const Superseded& /*outcome*/) const {
    fail(ErrorCode::unreachable,
         "The kernel has run a later cell, so this one's result is lost. Its state is kept");
  }

  void operator()(Withdrawn /*outcome*/) const {
    verdict.cell_is_over = true;
    fail(ErrorCode::interrupted, cell.called_off.value_or("The cell never started"));
  }

  void operator()(Aborted /*outcome*/) const {
    if (cell.ran == Ran::no) {
      (*this)(Withdrawn{});
    } else if (cell.throwaway) {
      fail(ErrorCode::interrupted,
           "The cell was interrupted by hanging up on its process, which may still be running");
    } else {
      fail(ErrorCode::interrupted, closed_message);
      lose_kernel({.closed = true}, cell.ran);
    }
  }

  void fail(ErrorCode code, std::string_view message) const {
    set_error(verdict.result, code, message, secrets);
  }

  void lose_kernel(const Death& death, Ran ran) const {
    if (record.kernel) {
      verdict.loss = {death, ran};
    }
  }
};

} // namespace

CellVerdict judge_cell(const CellOutcome& outcome, const CellSituation& situation,
                       const Record& record, const Secrets& secrets, Result so_far) {
  CellVerdict verdict{std::move(so_far)};
  KernelReport& kernel = verdict.result.kernel;
  verdict.result.ran = situation.ran;
  if (situation.ran == Ran::yes && !situation.saw_events && situation.own_timeout &&
      record.kernel) {
    // The kernel said that the cell started, but the event with its count never arrived.
    kernel.execution_count = record.kernel->executions + 1;
    kernel.reused = kernel.execution_count > 1;
  }
  std::visit(OutcomeJudge{situation, record, secrets, verdict}, outcome);
  kernel.ended = situation.throwaway || (verdict.loss && situation.ran != Ran::no);
  // A caller may simply repeat a cell that did not run, so older changes wait for one that does.
  verdict.reports_changes = situation.ran != Ran::no || verdict.loss;
  return verdict;
}

void set_error(Result& result, ErrorCode code, std::string_view message, const Secrets& secrets) {
  result.status = code == ErrorCode::timeout       ? Status::timeout
                  : code == ErrorCode::interrupted ? Status::interrupted
                                                   : Status::error;
  result.error_code = code;
  std::size_t masked = 0;
  result.error = clean_text(message, secrets, limits::message_bytes, &masked);
  result.masked += masked;
}

} // namespace holdfast
