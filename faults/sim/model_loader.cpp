#include "faults/sim/model_loader.hpp"

#include "faults/sim/model_machine.hpp"
#include "protocol/base/json_text.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

constexpr Duration blank_interval = 250ms;

Variables::const_iterator first_harmful(const Variables& variables) {
  return std::ranges::find_if(variables, [](const auto& entry) {
    return entry.second == killing_value || entry.second == hanging_value;
  });
}

/// The members of a restore's answer that say which cell it goes back to.
std::string with_counts(std::string json, const CheckpointFolder& folder,
                        const OperationOrder::Holder& holder) {
  const CheckpointFolder::Saved& saved = folder.saved.value();
  const WorkCount held = saved.kernel == holder.kernel ? saved.count : WorkCount{};
  const auto known = folder.counts.find(holder.kernel);
  const WorkCount done = known != folder.counts.end() ? known->second : WorkCount{};
  const auto add = [&](std::string_view key, std::uint64_t count) {
    json = with_member(std::move(json), key, std::to_string(count));
  };
  add("cell", saved.count.cells);
  add("cells_missed", std::max({holder.ended, done.cells, held.cells}) - held.cells);
  add("values_missed", std::max({holder.values, done.sets, held.sets}) - held.sets);
  return json;
}

} // namespace

Truth::Namespace& ModelLoader::space() {
  return machine_.simulation().truth.namespaces[space_];
}

bool ModelLoader::hung() const {
  return machine_.simulation().truth.namespaces[space_].hung;
}

void ModelLoader::work_for(Duration time, const std::function<void()>& then) {
  host_.later(std::min(time, blank_interval), [this, time, then, round = round_] {
    if (round != round_ || space().died) {
      return;
    }
    space().load_moved = machine_.simulation().now();
    if (time >= blank_interval) {
      output_(" ", false);
      work_for(time - blank_interval, then);
    } else {
      then();
    }
  });
}

void ModelLoader::restore(const OperationOrder::Holder& holder, Output output) {
  output_ = std::move(output);
  if (answer_.empty()) {
    open_checkpoint(holder);
  } else {
    host_.report("restore_repeated", std::nullopt);
    output_(answer_, true);
  }
}

void ModelLoader::open_checkpoint(const OperationOrder::Holder& holder) {
  CheckpointFolder& folder = saver_.folder();
  if (folder.saving) {
    host_.report("restore_waited_for_save", std::nullopt);
    work_for(blank_interval, [this, holder] { open_checkpoint(holder); });
    return;
  }
  folder.writer = saver_.kernel();
  if (folder.saved && (holder.clean || folder.failed_loads >= 2)) {
    host_.report(holder.clean ? "checkpoint_set_aside" : "checkpoint_given_up", std::nullopt);
    auto& destroyed = machine_.checkpoints().truth_of(folder).destroyed;
    destroyed = destroyed.value_or(machine_.simulation().now());
    folder.saved.reset();
    answer(R"({"reason":"it was not loaded","kept":"/kept"})");
    return;
  }
  if (!folder.saved) {
    answer(R"({"reason":"there is no checkpoint"})");
    return;
  }
  Snapshot snapshot = folder.saved->snapshot;
  if (folder.failed_loads++ > 0 && snapshot.variables.erase(folder.suspect) > 0) {
    host_.report("suspect_left_out", std::nullopt);
    snapshot.lost.insert(folder.suspect);
  }
  in_checkpoint_ = true;
  // An innocent name is blamed if something else kills the kernel meanwhile.
  const auto harmful = first_harmful(snapshot.variables);
  const auto suspect = harmful != snapshot.variables.end() ? harmful : snapshot.variables.begin();
  folder.suspect = suspect != snapshot.variables.end() ? suspect->first : "";
  unpickle(snapshot, [this, text = with_counts(snapshot.summary(), folder, holder)] {
    in_checkpoint_ = false;
    saver_.folder().failed_loads = 0;
    space().restored = true;
    answer(text);
  });
}

void ModelLoader::load(std::string_view file, Output output) {
  output_ = std::move(output);
  const Snapshot snapshot = Snapshot::parse(file);
  unpickle(snapshot, [this, text = snapshot.summary()] {
    saver_.value_set();
    output_(text, true);
  });
}

void ModelLoader::unpickle(const Snapshot& snapshot, const std::function<void()>& then) {
  Prng& prng = machine_.simulation().prng;
  // One load in eight takes longer than many a cell's timeout.
  work_for(prng.up_to(prng.one_in(8) ? Duration{5s} : 5ms), [this, snapshot, then] {
    const auto harmful = first_harmful(snapshot.variables);
    if (harmful == snapshot.variables.end()) {
      variables_ = snapshot.variables;
      then();
    } else if (harmful->second == killing_value) {
      host_.report("loader_killed", std::nullopt);
      host_.die("exit");
    } else {
      host_.report("loader_hung", std::nullopt);
      space().hung = true;
    }
  });
}

void ModelLoader::answer(std::string text) {
  answer_ = std::move(text);
  output_(answer_, true);
}

void ModelLoader::abandon() {
  ++round_;
  if (!hung() && !space().died && std::exchange(in_checkpoint_, false)) {
    std::size_t& failed = saver_.folder().failed_loads;
    failed -= std::min<std::size_t>(failed, 1);
  }
}

} // namespace holdfast::faults
