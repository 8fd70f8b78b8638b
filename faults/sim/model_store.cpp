#include "faults/sim/model_store.hpp"

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

std::optional<KernelAddress> kernel_in(const std::string& text) {
  const auto kernel = text.empty() ? std::nullopt : parse_record(text).kernel;
  return kernel ? std::optional(kernel->handle.address) : std::nullopt;
}

} // namespace

void ModelDisk::slow_down(Duration access_time, Duration until) {
  slow_access_ = access_time;
  slow_until_ = std::max(slow_until_, until);
}

void ModelDisk::heal() {
  full_ = {};
  slow_until_ = {};
}

Duration ModelDisk::access_time() {
  return std::clamp(slow_until_ - simulation_.now(), {}, slow_access_) +
         simulation_.prng.up_to(100us);
}

void ModelDisk::lose_unsynced_writes() {
  Prng& prng = simulation_.prng;
  for (auto& [key, file] : files_) {
    if (file->earlier.empty()) {
      continue;
    }
    file->text = std::move(file->earlier[prng.one_in(2) ? 0 : prng.below(file->earlier.size())]);
    file->earlier.clear();
  }
}

void ModelDisk::remove_all() {
  ++generation_;
  for (const auto& [key, file] : std::exchange(files_, {})) {
    if (const auto target = simulation_.targets.find(key);
        target != simulation_.targets.end() &&
        (!file->text.empty() || file->holder != HostLife{})) {
      // If another host holds the lock, both will act on the record, and each without the other.
      const bool overtaken = file->holder != HostLife{} && file->holder != file->known_to;
      deleted_.try_emplace(key, Deleted{target->second, overtaken ? HostLife{} : file->known_to});
    }
  }
  for (const auto& [key, record] : deleted_) {
    if (record.known_to == HostLife{}) {
      note_forgotten(record.target);
    }
  }
}

void ModelDisk::release_all(HostLife host) {
  for (const auto& [key, file] : files_) {
    for (HostLife* place : {&file->holder, &file->next_in_line}) {
      *place = *place == host ? HostLife{} : *place;
    }
  }
}

void ModelDisk::forget(HostLife host, const std::optional<std::string>& owner) {
  for (const auto& [key, target] : simulation_.targets) {
    if (owner && target.owner.name() != owner) {
      continue;
    }
    if (File& file = *file_at(key); file.known_to == host) {
      file.known_to = {};
    }
    if (const auto lost = deleted_.find(key);
        lost != deleted_.end() && lost->second.known_to == host) {
      note_forgotten(target);
    }
  }
}

void ModelDisk::note_new_holder(const std::string& key, const File& file, HostLife host) {
  if (const auto lost = deleted_.find(key);
      lost != deleted_.end() && lost->second.known_to != host) {
    note_forgotten(lost->second.target);
  }
  if (file.known_to == host) {
    return;
  }
  if (const auto shared = shared_.find(key);
      shared != shared_.end() && shared->second && generation_ > 1) {
    note_forgotten(simulation_.targets.at(key));
  } else if (file.known_to != HostLife{}) {
    shared_.try_emplace(key, false);
  }
}

void ModelDisk::note_forgotten(const Target& target) {
  simulation_.truth.forgotten.try_emplace(target, simulation_.now());
}

std::shared_ptr<ModelDisk::File>& ModelDisk::file_at(const std::string& key) {
  auto& file = files_[key];
  if (!file) {
    file = std::make_shared<File>();
  }
  return file;
}

std::optional<KernelAddress> ModelDisk::recorded_kernel(const Target& target) const {
  const auto file = files_.find(record_key(target));
  return file == files_.end() ? std::nullopt : kernel_in(file->second->text);
}

std::vector<std::string> ModelDisk::leftovers() const {
  std::vector<std::string> found;
  for (const auto& [key, file] : files_) {
    if (!file->text.empty() && !simulation_.truth.forgotten.contains(simulation_.targets.at(key))) {
      found.push_back("the record of " + parse_record(file->text).target.owner.name() +
                      " is left after its close");
    }
    if (file->holder != HostLife{} || file->next_in_line != HostLife{}) {
      found.push_back("the lock " + key + " is still held or waited for");
    }
  }
  return found;
}

bool ModelStore::try_lock(const std::string& key) {
  auto& file = open_[key];
  if (cut_off_ || (file && file->holder == host_)) {
    return !cut_off_;
  }
  file = disk_.file_at(key);
  if (file->next_in_line == HostLife{}) {
    file->next_in_line = host_;
  }
  if (file->holder != HostLife{} || file->next_in_line != host_) {
    return false;
  }
  disk_.note_new_holder(key, *file, host_);
  file->holder = std::exchange(file->next_in_line, {});
  return true;
}

void ModelStore::unlock(const std::string& key) noexcept {
  if (const auto file = open_.find(key); file != open_.end() && file->second) {
    for (HostLife* place : {&file->second->holder, &file->second->next_in_line}) {
      *place = *place == host_ ? HostLife{} : *place;
    }
  }
}

std::string ModelStore::read(const std::string& key) {
  if (const auto own = open_.find(key);
      own != open_.end() && own->second && own->second->holder == host_) {
    return own->second->text;
  }
  const auto file = disk_.files_.find(key);
  return file == disk_.files_.end() ? std::string{} : file->second->text;
}

ModelDisk::File& ModelStore::locked_file(const std::string& key) {
  const auto& file = open_[key];
  if (!file || file->holder != host_) {
    throw std::logic_error("a record was written without its lock");
  }
  return *file;
}

void ModelStore::write(const std::string& key, std::string_view text) {
  if (cut_off_) {
    return;
  }
  ModelDisk::File& file = locked_file(key);
  if (!text.empty() && disk_.full_.holds(disk_.simulation_.now())) {
    throw StoreError("can't write " + key + ": No space left on device");
  }
  if (const auto shared = disk_.shared_.find(key); shared != disk_.shared_.end()) {
    shared->second |= text.empty() || text.find(R"("closed":true)") != std::string_view::npos;
  }
  file.known_to = host_;
  file.earlier.push_back(std::exchange(file.text, text));
  if (const auto lost = disk_.deleted_.find(key); lost != disk_.deleted_.end()) {
    lost->second.known_to = host_;
    if (disk_.file_at(key).get() == &file) {
      disk_.deleted_.erase(lost);
    }
  }
}

void ModelStore::sync(const std::string& key) {
  if (!cut_off_) {
    locked_file(key).earlier.clear();
  }
}

std::vector<std::string> ModelStore::keys(std::string_view prefix) {
  std::vector<std::string> keys;
  // As the real store does, it leaves out the `local` sessions of other machines.
  const auto is_elsewhere = [this](const std::string& key) {
    const BackendAddress& backend = disk_.simulation_.targets.at(key).backend;
    return backend.kind == BackendKind::local && backend != local_;
  };
  for (const auto& [key, file] : disk_.files_) {
    if (key.starts_with(prefix) && !file->text.empty() && !is_elsewhere(key)) {
      keys.push_back(key);
    }
  }
  for (const auto& [key, lost] : disk_.deleted_) {
    if (key.starts_with(prefix) && lost.known_to != host_) {
      disk_.note_forgotten(lost.target);
    }
  }
  return keys;
}

} // namespace holdfast::faults
