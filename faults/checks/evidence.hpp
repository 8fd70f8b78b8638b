#pragma once

#include "faults/checks/checks.hpp"
#include "faults/checks/fault_times.hpp"

#include <algorithm>
#include <span>

namespace holdfast::faults {

/// Later than anything in a history, with room to add to it.
inline constexpr Duration never = Duration::max() / 2;

/// One cell: what its caller was told, beside what really happened to it.
struct CellHistory {
  const Call* call = nullptr;
  const Step* step = nullptr;
  std::vector<const Truth::Run*> runs;
  /// The calls whose result is about this cell: its own, and any `wait`. In the order answered.
  std::vector<const Call*> reports;

  [[nodiscard]] const Truth::Run* run() const { return runs.empty() ? nullptr : runs.front(); }
  [[nodiscard]] Instant turn() const {
    return call->turns.empty() ? call->made : call->turns.front();
  }
};

/// One operation: what its caller was told, beside what really happened to it.
struct OperationHistory {
  const Call* call = nullptr;
  const Step* step = nullptr;
  /// Null on a real target, where there are no `works` either.
  const Truth::HostEnd* host_end = nullptr;
  /// Each time that a worker began it.
  std::vector<const Truth::Work*> works;

  [[nodiscard]] const Truth::Work* work() const { return works.empty() ? nullptr : works.back(); }
  [[nodiscard]] Instant turn() const {
    return call->turns.empty() ? call->made : call->turns.front();
  }
  [[nodiscard]] bool succeeded() const { return call->operated && !call->operated->failure; }
  /// Whether it is a `restore` or a `fork` that is not known to have failed.
  [[nodiscard]] bool may_have_replaced() const {
    return step->replaces_kernel() && (!call->operated || succeeded() || failed_with("internal"));
  }
  [[nodiscard]] bool failed_with(std::string_view code) const {
    return call->operated && call->operated->failure && call->operated->failure->code == code;
  }
};

/// Everything that happened to one owner on one backend. Each list is sorted, so that a checker can
/// use binary search.
struct OwnerHistory {
  /// Its cells, in the order in which their turns came.
  std::vector<CellHistory> cells;
  /// Its operations, likewise.
  std::vector<OperationHistory> operations;
  /// Its cells, waits, operations and interrupts, in the order made.
  std::vector<const Call*> calls;
  /// The calls with a result, in the order answered.
  std::vector<const Call*> results;
  /// Its namespaces, in the order in which they were created.
  std::vector<const Truth::Namespace*> namespaces;
  /// When a fault destroyed the owner's record for good. From then on no host can find its kernel,
  /// end it, or report its loss.
  Duration forgotten = never;
  /// The times at which a cancel crossed an answer that warned of lost state, so that the caller
  /// never read the warning.
  Spans unread_warnings;
  /// The first of those times at which another call could reach the record before the cancel did: a
  /// call that was already open, or one from another host.
  Duration cancel_overtaken = never;

  /// The machines that were made for its session, in the order requested.
  std::vector<const Truth::Machine*> machines;

  /// The times at which a `restore` or a `fork` may have replaced its kernel.
  Spans replacements;

  [[nodiscard]] std::span<const Call* const> results_between(Instant from, Instant to) const;
  [[nodiscard]] std::span<const Call* const> calls_between(Instant from, Instant to) const;
  [[nodiscard]] std::size_t namespaces_born_by(Duration time) const;
};

/// A history, indexed for the checkers, and the violations that they report. No query takes more
/// than a binary search, which keeps the checkers fast on long histories.
class Evidence {
public:
  explicit Evidence(const History& history);

  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] const Truth& truth() const { return history_.truth; }
  [[nodiscard]] const Settings& settings() const { return history_.settings; }
  /// False on a real target, which sees less, and late.
  [[nodiscard]] bool exact() const { return truth().tolerance == Duration{}; }
  [[nodiscard]] const FaultTimes& faults() const { return faults_; }
  [[nodiscard]] const std::map<Target, OwnerHistory>& owners() const { return owners_; }
  [[nodiscard]] const CellHistory& cell(StepIndex step) const { return *by_step_.at(step); }
  /// The last run in each namespace that had one, by index in `Truth::namespaces`.
  [[nodiscard]] const std::map<std::size_t, const Truth::Run*>& last_runs() const {
    return last_runs_;
  }
  /// The cell that a result is about, if any.
  [[nodiscard]] const CellHistory* subject_of(const Call& call) const;
  /// Whether a close that covers `owner` was under way at some time from `from` to `to`. One that
  /// got no answer may take effect at any later time.
  [[nodiscard]] bool closing(const Owner& owner, Duration from, Duration to) const;
  /// The closes that cover `target` and were answered with no problem.
  [[nodiscard]] std::vector<const Call*> clean_closes_of(const Target& target) const;
  /// When the machine that was made for `space` began to end, or `never`.
  [[nodiscard]] Duration machine_end(const Truth::Namespace& space) const;
  /// Whether more owners have needed a kernel than one host may keep kernels for.
  [[nodiscard]] bool short_of_slots() const {
    return owners_with_kernels_ > settings().max_kernels;
  }
  [[nodiscard]] Duration timeout(const CellHistory& cell) const;

  void begin(std::string_view promise) { promise_ = promise; }
  void report(std::optional<StepIndex> step, const std::string& what);
  std::vector<Violation> take_violations() { return std::move(violations_); }

private:
  void add_call(const Call& call);
  void link_cells();
  void link_operations();
  void note_replacements(OwnerHistory& owner) const;

  const History& history_;
  FaultTimes faults_;
  std::map<Target, OwnerHistory> owners_;
  std::size_t owners_with_kernels_ = 0;
  std::map<StepIndex, CellHistory*> by_step_;
  std::map<std::string_view, CellHistory*> by_cell_id_;
  std::map<std::size_t, const Truth::Run*> last_runs_;
  std::map<Owner, Spans> closes_;
  std::vector<const Call*> clean_closes_;
  std::string_view promise_;
  std::vector<Violation> violations_;
};

/// What a caller should get for `printed`, if no limit cuts it.
std::string as_delivered(const std::string& printed);
/// Whether the cell ran to its end or raised, so that the result holds all that it printed.
bool is_whole(const Result& result);
/// False if a caller rightly gets another text: escapes stripped, a secret masked, a middle cut
/// out.
bool arrives_unchanged(const std::string& printed);
/// When the caller stopped waiting: at the answer, a cancel, or the end of its host.
Duration end_of(const Call& call);

// Each checker is in a file of its own name.
void check_no_hang(Evidence& evidence);
void check_no_silent_loss(Evidence& evidence);
void check_no_false_loss(Evidence& evidence);
void check_at_most_once(Evidence& evidence);
void check_isolation(Evidence& evidence);
void check_authority(Evidence& evidence);
void check_recovers(Evidence& evidence);
void check_no_leak(Evidence& evidence);
/// The part of `no_leak` that is about machines.
void check_machines_go(Evidence& evidence);
void check_honest_restore(Evidence& evidence);
void check_no_unasked_kill(Evidence& evidence);
void check_orderly_end(Evidence& evidence);
void check_last_output(Evidence& evidence);
void check_orphan_output(Evidence& evidence);
void check_own_result(Evidence& evidence);
void check_silent_link(Evidence& evidence);
void check_working_link(Evidence& evidence);
void check_max_kernels(Evidence& evidence);
void check_masking(Evidence& evidence);
void check_directory(Evidence& evidence);
void check_whole_or_absent(Evidence& evidence);
void check_whole_output(Evidence& evidence);
void check_expectations(Evidence& evidence);

} // namespace holdfast::faults
