#include "faults/scenario/checkpoint_draws.hpp"

#include "protocol/base/json_text.hpp"

#include <algorithm>

namespace holdfast::faults {

void allow_checkpoints(Prng& prng, ScenarioProfile& profile,
                       const std::optional<Restrictions>& restrictions) {
  using enum Fault::Kind;
  const bool saves = prng.one_in(3) && !profile.floods;
  profile.settings.checkpoint = saves ? Checkpoint::automatic : Checkpoint::off;
  profile.copies = prng.one_in(saves ? 3 : 16);
  if (!profile.keeps_variables()) {
    return;
  }
  if (saves && profile.hosts > 1 && prng.one_in(2)) {
    profile.hosts_without_checkpoints.insert(1 + prng.below(profile.hosts));
  }
  profile.operates |= !restrictions && prng.one_in(4);
  // Nothing is restored unless kernels die.
  for (const Fault::Kind kind : {kill, kill, oom, container_restart}) {
    if (prng.one_in(2) && (!restrictions || std::ranges::count(restrictions->faults, kind) > 0)) {
      profile.faults.insert(profile.faults.end(), 1 + profile.faults.size() / 8, kind);
    }
  }
  for (const std::string_view value :
       {unsavable_value, slowly_saved_value, killing_value, hanging_value}) {
    if (prng.one_in(3) && (!restrictions || value != hanging_value)) {
      profile.awkward_values.push_back(value);
    }
  }
}

Action draw_assignment(Prng& prng, const ScenarioProfile& profile) {
  const bool awkward = !profile.awkward_values.empty() && prng.one_in(4);
  return {Action::Kind::set, std::string(prng.pick<std::string_view>({"x", "y", "z"})),
          awkward ? json_string(prng.pick(profile.awkward_values))
                  : std::to_string(prng.below(1000000))};
}

void draw_copy(Prng& prng, const ScenarioProfile& profile, Step& step) {
  using enum Step::Kind;
  step.kind = prng.pick({save, restore, fork});
  if (step.kind == fork && !step.place.owner.child) {
    step.place.owner.child = "x";
  }
  if (profile.operates && prng.one_in(8)) {
    step.cargo.disk = static_cast<Cargo::Disk>(prng.below(disk_names().size()));
  }
}

} // namespace holdfast::faults
