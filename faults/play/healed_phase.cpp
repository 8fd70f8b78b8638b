#include "faults/play/healed_phase.hpp"

namespace holdfast::faults {

std::vector<Step> healed_steps(const History& history) {
  // Each target and session, with the number of a host that can reach it.
  std::map<Target, std::size_t> targets;
  std::set<std::pair<std::string, std::size_t>> sessions;
  std::set<Target> operated;
  for (const auto& [index, call] : history.calls) {
    const Step& step = history.steps[index];
    if (step.is_operation() && !step.copies_variables()) {
      operated.insert(call.target);
    }
    if (step.needs_kernel()) {
      const std::size_t host = history.separate_machines ? step.host : 1;
      targets.emplace(call.target, host);
      sessions.emplace(call.target.owner.session, host);
    }
  }
  std::vector<Step> steps;
  // Wait for orphaned cells first, since they could be holding every kernel slot.
  if (history.settings.max_kernels < targets.size()) {
    for (const auto& [target, host] : targets) {
      steps.push_back({Step::Kind::result, host, {target.owner, target.backend}});
    }
  }
  for (const auto& [target, host] : targets) {
    steps.push_back({.host = host,
                     .place = {target.owner, target.backend},
                     .request = {.timeout = std::chrono::seconds{10}},
                     .actions = {{Action::Kind::print, "healed"}}});
    if (operated.contains(target)) {
      steps.push_back({.kind = Step::Kind::upload,
                       .host = host,
                       .place = {target.owner, target.backend},
                       .cargo = {.bytes = 1}});
    }
  }
  for (const auto& [session, host] : sessions) {
    steps.push_back({Step::Kind::close, host, {{session}}});
  }
  return steps;
}

} // namespace holdfast::faults
