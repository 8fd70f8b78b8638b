#include "faults/checks/namespace_uses.hpp"

namespace holdfast::faults {
namespace {

NamespaceUse use_by(const Evidence& evidence, const CellHistory& cell) {
  const Truth::Run& run = *cell.run();
  NamespaceUse use{cell.call, Step::Kind::cell, run.space, run.started, &run.found};
  use.left = run.left;
  use.count = run.count;
  for (const Call* report : cell.reports) {
    const Result& result = *report->result;
    if (result.ran == Ran::yes && use.heard == nullptr) {
      use.heard = report;
      use.count = evidence.exact() ? use.count : result.kernel.execution_count;
    }
    use.known_done |= result.ran == Ran::yes && !result.kernel.ended &&
                      (is_whole(result) || result.status == Status::interrupted ||
                       result.status == Status::timeout);
  }
  use.changes = run.left || (!evidence.exact() && use.known_done);
  return use;
}

void add_uses_by(const Evidence& evidence, const OwnerHistory& owner,
                 const OperationHistory& operation, std::vector<NamespaceUse>& uses) {
  const Step& step = *operation.step;
  const bool loads = step.replaces_kernel();
  NamespaceUse use{.call = operation.call,
                   .kind = step.kind,
                   .changes = loads || step.kind == Step::Kind::set,
                   .known_done = operation.succeeded()};
  for (const Truth::Work* work : operation.works) {
    if (work->done && (step.names_variable() || step.copies_variables())) {
      use.space = work->space;
      use.at = work->ended.value();
      use.found = loads ? nullptr : &work->found;
      use.left = work->left;
      uses.push_back(use);
    }
  }
  // A real load leaves no trace. It ran in the owner's newest kernel.
  use.at = std::min(end_of(*operation.call), evidence.history().duration);
  if (const std::size_t born = owner.namespaces_born_by(use.at);
      loads && !evidence.exact() && operation.may_have_replaced() && born > 0 &&
      owner.namespaces[born - 1]->born >= operation.turn().time) {
    use.space =
        static_cast<std::size_t>(owner.namespaces[born - 1] - evidence.truth().namespaces.data());
    use.left = operation.succeeded() ? promised_by(evidence, *operation.call) : std::nullopt;
    uses.push_back(use);
  }
}

/// What the owner had when the `save` was done, if that is known.
std::optional<Variables> saved_by(const Evidence& evidence, const Call& save) {
  const OwnerHistory& owner = evidence.owners().at(save.target);
  const auto operation = std::ranges::find(owner.operations, &save, &OperationHistory::call);
  if (evidence.exact()) {
    return operation->work() != nullptr ? std::optional(operation->work()->found) : std::nullopt;
  }
  const auto later =
      std::ranges::lower_bound(owner.cells, operation->turn(), {}, &CellHistory::turn);
  const Truth::Run* run = later != owner.cells.begin() ? std::prev(later)->run() : nullptr;
  const bool same_kernel =
      run != nullptr &&
      evidence.truth().namespaces[run->space].died.value_or(never) > end_of(save) &&
      owner.namespaces_born_by(end_of(save)) == owner.namespaces_born_by(run->started);
  return same_kernel ? run->left : std::nullopt;
}

} // namespace

std::optional<Variables> promised_by(const Evidence& evidence, const Call& load) {
  auto variables = saved_by(evidence, evidence.history().calls.at(load.source.value()));
  if (variables) {
    std::erase_if(*variables,
                  [&](const auto& entry) { return load.lost_names.contains(entry.first); });
  }
  return variables;
}

std::vector<NamespaceUse> uses_of(const Evidence& evidence, const OwnerHistory& owner) {
  std::vector<NamespaceUse> uses;
  for (const CellHistory& cell : owner.cells) {
    if (cell.run() != nullptr && !evidence.truth().namespaces[cell.run()->space].throwaway) {
      uses.push_back(use_by(evidence, cell));
    }
  }
  for (const OperationHistory& operation : owner.operations) {
    add_uses_by(evidence, owner, operation, uses);
  }
  std::erase_if(uses, [&](const NamespaceUse& use) { return use.at >= owner.forgotten; });
  std::ranges::stable_sort(uses, {}, &NamespaceUse::at);
  std::map<std::size_t, std::uint64_t> counts;
  for (NamespaceUse& use : uses) {
    use.count = counts[use.space] = use.kind == Step::Kind::cell ? use.count : counts[use.space];
  }
  return uses;
}

std::vector<FreshStart> fresh_starts(const Evidence& evidence, const Target& target) {
  const OwnerHistory& owner = evidence.owners().at(target);
  std::vector<FreshStart> starts;
  for (const CellHistory& cell : owner.cells) {
    if (cell.step->request.reset && cell.run() != nullptr) {
      starts.push_back({cell.turn().time, cell.turn().time});
    } else if (const auto& result = cell.call->result; cell.step->request.reset && result &&
                                                       result->kernel.state_reset &&
                                                       !cell.call->turns.empty()) {
      starts.push_back({cell.turn().time, end_of(*cell.call)});
    }
  }
  for (const OperationHistory& operation : owner.operations) {
    if (operation.step->replaces_kernel() && operation.succeeded()) {
      starts.push_back({operation.turn().time, end_of(*operation.call)});
    }
  }
  for (const Call* close : evidence.clean_closes_of(target)) {
    starts.push_back({close->made.time, close->answers[0].time});
  }
  std::ranges::sort(starts, {}, &FreshStart::from);
  return starts;
}

} // namespace holdfast::faults
