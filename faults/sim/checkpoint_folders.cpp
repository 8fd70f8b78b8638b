#include "faults/sim/checkpoint_folders.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"

#include <algorithm>

namespace holdfast::faults {

Snapshot Snapshot::of(Variables variables) {
  Snapshot snapshot;
  for (const auto& [name, value] : variables) {
    if (value == unsavable_value) {
      snapshot.lost.insert(name);
    }
  }
  std::erase_if(variables, [&](const auto& entry) { return snapshot.lost.contains(entry.first); });
  snapshot.variables = std::move(variables);
  return snapshot;
}

Snapshot Snapshot::parse(std::string_view file) {
  const Json json = Json::parse(file);
  Snapshot snapshot{json.at("variables").get<Variables>()};
  for (const Json& entry : json.at("lost")) {
    snapshot.lost.insert(entry.at("name").get<std::string>());
  }
  return snapshot;
}

std::string Snapshot::file() const {
  return with_member(summary(), "variables", json_text(Json(variables)));
}

std::string Snapshot::summary() const {
  Json names = Json::array();
  for (const std::string& name : lost) {
    names.push_back({{"name", name}, {"reason", "simulated"}});
  }
  return json_text({{"names", variables.size()}, {"lost", std::move(names)}});
}

CheckpointFolder* CheckpointFolders::find(const std::string& id) {
  const auto folder = folders_.find(id);
  return folder != folders_.end() ? &folder->second : nullptr;
}

CheckpointFolder& CheckpointFolders::open(const std::string& id, const std::string& kernel,
                                          std::size_t space) {
  auto& truth = simulation_.truth.checkpoints;
  const auto [folder, added] = folders_.try_emplace(id);
  if (added) {
    folder->second = {truth.size(), kernel};
    truth.push_back({space});
  }
  return folder->second;
}

Truth::Checkpoint& CheckpointFolders::truth_of(const CheckpointFolder& folder) {
  return simulation_.truth.checkpoints[folder.truth];
}

void CheckpointFolders::remove(const std::string& id) {
  if (const auto folder = folders_.extract(id)) {
    truth_of(folder.mapped()).removed = simulation_.now();
  }
}

void CheckpointFolders::remove_store(const std::vector<std::size_t>& machines) {
  std::erase_if(folders_, [&](const auto& entry) {
    Truth::Checkpoint& truth = truth_of(entry.second);
    const std::size_t machine = simulation_.truth.namespaces[truth.space].machine.value();
    if (std::ranges::count(machines, machine) == 0) {
      return false;
    }
    truth.removed = simulation_.now();
    truth.destroyed = truth.destroyed.value_or(simulation_.now());
    return true;
  });
}

bool CheckpointFolders::is_saving(const std::string& kernel) const {
  return std::ranges::any_of(folders_, [&](const auto& entry) {
    return entry.second.saving && entry.second.saving->kernel == kernel;
  });
}

void CheckpointFolders::stop_saving(const std::string& kernel) {
  for (auto& [id, folder] : folders_) {
    if (folder.saving && folder.saving->kernel == kernel) {
      folder.saving.reset();
    }
  }
}

void CheckpointFolders::reboot(bool wipe) {
  for (auto& [id, folder] : folders_) {
    folder.saving.reset();
    if (simulation_.prng.one_in(2)) {
      folder.counts.clear();
    }
    if (wipe) {
      Truth::Checkpoint& truth = truth_of(folder);
      truth.removed = simulation_.now();
      truth.destroyed = truth.destroyed.value_or(simulation_.now());
    }
  }
  if (wipe) {
    folders_.clear();
  }
}

void CheckpointFolders::add_leftovers(std::vector<std::string>& found) const {
  const Truth& truth = simulation_.truth;
  for (const auto& [id, folder] : folders_) {
    const Target& target = truth.namespaces[truth.checkpoints[folder.truth].space].target;
    if (!truth.forgotten.contains(target)) {
      found.push_back("a checkpoint of " + target.owner.name() + " is still there");
    }
  }
}

} // namespace holdfast::faults
