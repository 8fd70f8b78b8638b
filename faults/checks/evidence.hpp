#pragma once

#include "faults/checks/checks.hpp"

#include <algorithm>

namespace holdfast::faults {

/// One cell: what its caller was told, beside what really happened to it.
struct CellStory {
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

/// A history, sorted for the checkers, and the place for what they find.
class Evidence {
public:
  explicit Evidence(const History& history);

  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] const Truth& truth() const { return history_.truth; }
  [[nodiscard]] const Settings& settings() const { return history_.settings; }
  /// Each target's cells, in the order in which their turns came.
  [[nodiscard]] const std::map<Target, std::vector<CellStory>>& cells() const { return cells_; }
  [[nodiscard]] const CellStory& cell(StepIndex step) const { return *by_step_.at(step); }
  /// The cell that a result is about, if any.
  [[nodiscard]] const CellStory* subject_of(const Call& call) const;
  /// The calls with a result for this target, in the order answered.
  [[nodiscard]] const std::vector<const Call*>& results(const Target& target) const;
  /// The closes that cover this target.
  [[nodiscard]] std::vector<const Call*> closes(const Target& target) const;

  [[nodiscard]] Duration timeout(const CellStory& cell) const;
  /// Whether a fault that `matches` was at work at some time from `from` to `to`.
  template <class Matches> bool struck(Duration from, Duration to, Matches matches) const {
    return std::ranges::any_of(history_.strikes, [&](const Strike& strike) {
      return !strike.skipped && strike.began <= to + truth().tolerance &&
             strike.ended + truth().tolerance >= from && matches(strike);
    });
  }
  [[nodiscard]] bool link_hampered(const Target& target, Duration from, Duration to) const;

  void begin(std::string_view promise) { promise_ = promise; }
  void report(std::optional<StepIndex> step, const std::string& what);
  std::vector<Violation> take_violations() { return std::move(violations_); }

private:
  const History& history_;
  std::map<Target, std::vector<CellStory>> cells_;
  std::map<StepIndex, CellStory*> by_step_;
  std::map<std::string_view, CellStory*> by_cell_id_;
  std::map<Target, std::vector<const Call*>> results_;
  std::vector<const Call*> closes_;
  std::string_view promise_;
  std::vector<Violation> violations_;
};

/// False if a caller rightly gets another text: escapes stripped, a secret masked, a middle cut
/// out.
bool arrives_unchanged(const std::string& printed);

// One file each.
void check_no_hang(Evidence& evidence);
void check_no_silent_loss(Evidence& evidence);
void check_no_false_loss(Evidence& evidence);
void check_at_most_once(Evidence& evidence);
void check_isolation(Evidence& evidence);
void check_authority(Evidence& evidence);
void check_recovers(Evidence& evidence);
void check_no_leak(Evidence& evidence);
void check_expectations(Evidence& evidence);

} // namespace holdfast::faults
