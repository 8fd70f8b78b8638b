#include "faults/checks/namespace_uses.hpp"

#include <set>

namespace holdfast::faults {
namespace {

/// A cell that is sent just before an answer may not have reached its session by then.
constexpr Duration time_to_queue = std::chrono::milliseconds{10};

using Names = std::set<std::string>;

/// The names of `whole` that `part` lacks. Empty if `part` has anything else.
std::optional<Names> lacking_in(const Variables& part, const std::optional<Variables>& whole) {
  Names names;
  if (whole && !std::ranges::includes(*whole, part)) {
    return std::nullopt;
  }
  for (const auto& [name, value] : whole.value_or(Variables{})) {
    if (!part.contains(name)) {
      names.insert(name);
    }
  }
  return names;
}

/// Follows one owner's variables from kernel to kernel.
class Lineage {
public:
  Lineage(Evidence& evidence, const Target& target, const OwnerHistory& owner)
      : evidence_(evidence), target_(target), owner_(owner), uses_(uses_of(evidence, owner)) {
    for (const NamespaceUse& use : uses_) {
      if (use.heard != nullptr) {
        first_heard_.try_emplace(use.space, use.heard);
      }
    }
  }

  void check() {
    const std::vector<FreshStart> starts = fresh_starts(evidence_, target_);
    auto start = starts.begin();
    for (const NamespaceUse& use : uses_) {
      for (; start != starts.end() && start->from <= use.at; ++start) {
        forget_before(start->before);
      }
      take(use);
    }
  }

private:
  /// What restores have left out since a time, which a result must tell.
  struct Debt {
    Duration since{};
    std::uint64_t cells = 0;
    std::uint64_t sets = 0;
    Names names;
  };

  void forget_before(Duration time) {
    fresh_since_ = std::max(fresh_since_, time);
    std::erase_if(changes_, [&](const NamespaceUse* change) { return change->at < time; });
    std::erase_if(debts_, [&](const Debt& debt) { return debt.since < time; });
  }

  /// What a dead host had sent may reach a restored kernel while a reset is on its way there.
  [[nodiscard]] bool began_before_fresh_start(const NamespaceUse& first) const {
    const Truth::Namespace& space = evidence_.truth().namespaces[first.space];
    return first.at < fresh_since_ ||
           (space.restored && space.born < fresh_since_ && end_of(*first.call) <= fresh_since_);
  }

  void take(const NamespaceUse& use) {
    const auto [entry, is_first] = first_uses_.try_emplace(use.space, &use);
    const NamespaceUse& first = *entry->second;
    const bool is_cell = use.kind == Step::Kind::cell;
    if (began_before_fresh_start(first)) {
      if (is_cell && use.call->turns.front().time > fresh_since_) {
        report(use, "it ran on variables from before a reset, a close or a `restore`");
      }
      return;
    }
    if (use.found == nullptr) {
      check_load(use);
    } else if (is_first) {
      check_origin(use);
    } else if (first.found == nullptr) {
      check_loaded_kernel(use, first);
    }
    if (is_cell || (use.known_done && !use.changes)) {
      check_debts(use);
    }
    if (use.changes) {
      changes_.push_back(&use);
    }
  }

  void check_load(const NamespaceUse& load) {
    const auto promised = load.known_done ? promised_by(evidence_, *load.call) : std::nullopt;
    if (promised && promised != load.left) {
      report(load, "it loaded something else than what was saved, less the names listed as lost");
    }
  }

  void check_loaded_kernel(const NamespaceUse& use, const NamespaceUse& load) {
    if (!used_loads_.insert(&load).second) {
      return;
    }
    const auto operation = std::ranges::find(owner_.operations, load.call, &OperationHistory::call);
    // A write that was given up on a slow disk may yet land.
    if (!operation->may_have_replaced() &&
        !evidence_.faults().struck({Fault::Kind::state_dir_slow}, load.at, end_of(*load.call))) {
      report(use, "it was done in the kernel of a `restore` or `fork` that had failed");
    } else if (load.left && *load.left != *use.found) {
      report(use, "it found something else than what was saved, less the names listed as lost");
    }
    forget_before(load.at);
  }

  /// What results have said of restores from `from` to `to`.
  [[nodiscard]] std::vector<const Call*> reports(Duration from, Duration to) const {
    std::vector<const Call*> found;
    const Duration tolerance = evidence_.truth().tolerance;
    for (auto call = std::ranges::lower_bound(owner_.results, from - tolerance, {},
                                              [](const Call* one) { return one->answers[0].time; });
         call != owner_.results.end() && (*call)->answers[0].time <= to; ++call) {
      if ((*call)->result->kernel.restored) {
        found.push_back(*call);
      }
    }
    return found;
  }

  /// Whether the caller threw away an answer about a restore, and no host could make up for that.
  [[nodiscard]] bool excused(Duration since, Duration until) const {
    return until >= owner_.forgotten ||
           (owner_.unread_warnings.overlaps(since, until) &&
            (owner_.cancel_overtaken <= until ||
             evidence_.faults().lost_host_writes(target_.owner, until)));
  }

  /// A kernel that has had only operations names the cell of its own restore.
  [[nodiscard]] bool is_named_by(const NamespaceUse& change, const Call& report) const {
    return change.count == report.result->kernel.restored->cell ||
           (change.count == 0 &&
            (!evidence_.exact() || evidence_.truth().namespaces[change.space].restored));
  }

  void check_origin(const NamespaceUse& use) {
    const Truth::Namespace& space = evidence_.truth().namespaces[use.space];
    const auto heard = first_heard_.find(use.space);
    const Duration told_by = heard != first_heard_.end() ? heard->second->answers[0].time : never;
    const bool must_tell = told_by != never && !excused(space.born, told_by);
    if (use.found->empty() && !space.restored) {
      // A real kernel may have restored a checkpoint with no variables.
      if (evidence_.exact()) {
        changes_.clear();
      }
      debts_.clear();
      return;
    }
    const auto told = must_tell ? reports(space.born, told_by) : std::vector<const Call*>{};
    if (must_tell && told.empty()) {
      report(use, "its kernel had restored variables, and no result said so");
      return;
    }
    // Several changes may fit. The caller is owed only what is missing from all of them.
    std::optional<std::size_t> origin;
    Debt debt{space.born};
    for (std::size_t place = 0; place < changes_.size(); ++place) {
      const NamespaceUse& change = *changes_[place];
      const auto lacking = lacking_in(*use.found, change.left);
      if (lacking && (!must_tell || std::ranges::any_of(told, [&](const Call* call) {
            return is_named_by(change, *call);
          }))) {
        debt.names = origin ? debt.names : *lacking;
        std::erase_if(debt.names,
                      [&](const std::string& name) { return !lacking->contains(name); });
        debt.since = change.at;
        origin = place;
      }
    }
    if (!origin) {
      report(use, "it found variables that its owner did not have after the cell that was named, "
                  "or since its last reset, close or `restore`");
      return;
    }
    for (; changes_.size() > *origin + 1; changes_.pop_back()) {
      add_missed(debt, *changes_.back(), use.at);
    }
    debts_.push_back(std::move(debt));
  }

  // Only the folder counts work whose end no host has written down.
  void add_missed(Debt& debt, const NamespaceUse& change, Duration until) const {
    using enum Fault::Kind;
    const FaultTimes& faults = evidence_.faults();
    const bool in_folder =
        (evidence_.exact() || change.known_done) &&
        !faults.struck(target_, {container_restart, disk_full, read_only_disk}, change.at, until);
    const bool in_record = change.known_done && !faults.lost_host_writes(target_.owner, until);
    debt.cells += change.kind == Step::Kind::cell && (in_folder || in_record) ? 1 : 0;
    debt.sets += change.kind == Step::Kind::set && (in_folder || in_record) ? 1 : 0;
  }

  void check_debts(const NamespaceUse& use) {
    for (Debt& debt : debts_) {
      if (!excused(debt.since, use.heard != nullptr ? use.heard->answers[0].time : use.at)) {
        check_missed_work(use, debt);
        check_lost_names(use, debt);
      }
      debt.cells = debt.sets = 0;
    }
    if (use.heard != nullptr) {
      debts_.clear();
    }
  }

  void check_missed_work(const NamespaceUse& use, const Debt& debt) {
    Restored told;
    for (const Call* call : reports(debt.since, use.at)) {
      // A cell that was already waiting at that host was sent without the knowledge.
      if (use.kind != Step::Kind::cell || call->host != use.call->host ||
          call->answers[0].time <=
              use.call->made.time + time_to_queue + evidence_.truth().tolerance) {
        told.cells_missed += call->result->kernel.restored->cells_missed;
        told.values_missed += call->result->kernel.restored->values_missed;
      }
    }
    if (told.cells_missed < debt.cells || told.values_missed < debt.sets) {
      report(use, "it used restored variables that lack more work than its caller had been told");
    }
  }

  void check_lost_names(const NamespaceUse& use, Debt& debt) {
    if (use.heard == nullptr) {
      return;
    }
    for (const Call* call : reports(debt.since, use.heard->answers[0].time)) {
      for (const LostName& lost : call->result->kernel.restored->lost) {
        debt.names.erase(lost.name);
      }
    }
    if (std::ranges::any_of(debt.names,
                            [&](const std::string& name) { return !use.found->contains(name); })) {
      report(use, "a restore had left out a name that no result lists as lost");
    }
  }

  void report(const NamespaceUse& use, const std::string& what) {
    evidence_.report(use.call->step, what);
  }

  Evidence& evidence_;
  const Target& target_;
  const OwnerHistory& owner_;
  const std::vector<NamespaceUse> uses_;
  /// For each namespace, the first result of a cell that ran in it.
  std::map<std::size_t, const Call*> first_heard_;
  std::map<std::size_t, const NamespaceUse*> first_uses_;
  std::set<const NamespaceUse*> used_loads_;
  /// What a checkpoint may go back to, oldest first.
  std::vector<const NamespaceUse*> changes_;
  std::vector<Debt> debts_;
  Duration fresh_since_{};
};

/// A cell's own result must not say that its kernel got variables which it did not get.
void check_claims(Evidence& evidence, const OwnerHistory& owner) {
  std::set<std::size_t> seen;
  for (const CellHistory& cell : owner.cells) {
    const Truth::Run* run = cell.run();
    const auto& result = cell.call->result;
    if (run != nullptr && seen.insert(run->space).second && result && result->kernel.restored &&
        end_of(*cell.call) < owner.forgotten &&
        result->kernel.restored->names > run->found.size()) {
      evidence.report(cell.call->step, "it says that more names were restored than its cell found");
    }
  }
}

} // namespace

/// A restored or forked namespace holds what the named owner had after the named cell, less the
/// names listed as lost. That no cell is run again to rebuild it is left to `at_most_once`.
void check_honest_restore(Evidence& evidence) {
  if (!evidence.history().keeps_variables) {
    return;
  }
  for (const auto& [target, owner] : evidence.owners()) {
    Lineage(evidence, target, owner).check();
    check_claims(evidence, owner);
  }
}

} // namespace holdfast::faults
