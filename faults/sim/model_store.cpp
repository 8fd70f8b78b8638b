#include "faults/sim/model_store.hpp"

#include "protocol/record/record.hpp"

namespace holdfast::faults {

void ModelDisk::lose_recent_writes() {
  const auto kernel_in = [](const std::string& text) -> std::optional<KernelHandle> {
    const auto kernel = text.empty() ? std::nullopt : parse_record(text).kernel;
    return kernel ? std::optional(kernel->handle) : std::nullopt;
  };
  for (auto& [key, file] : files_) {
    if (kernel_in(file.text) && kernel_in(file.text) == kernel_in(file.earlier)) {
      file.text = file.earlier;
    }
  }
}

void ModelDisk::release_all(HostLife host) {
  for (const auto& entry : files_) {
    ModelStore(*this, host).unlock(entry.first);
  }
}

std::vector<std::string> ModelDisk::leftovers() const {
  std::vector<std::string> found;
  for (const auto& [key, file] : files_) {
    if (!file.text.empty()) {
      found.push_back("the record of " + parse_record(file.text).target.owner.name() +
                      " is left after its close");
    }
    if (file.holder != HostLife{} || file.next_in_line != HostLife{}) {
      found.push_back("the lock " + key + " is still held or waited for");
    }
  }
  return found;
}

bool ModelStore::try_lock(const std::string& key) {
  ModelDisk::File& file = disk_.files_[key];
  if (cut_off_ || file.holder == host_) {
    return !cut_off_;
  }
  if (file.next_in_line == HostLife{}) {
    file.next_in_line = host_;
  }
  if (file.holder != HostLife{} || file.next_in_line != host_) {
    return false;
  }
  file.holder = std::exchange(file.next_in_line, {});
  file.earlier = file.text;
  return true;
}

void ModelStore::unlock(const std::string& key) noexcept {
  if (const auto file = disk_.files_.find(key); file != disk_.files_.end()) {
    for (HostLife* place : {&file->second.holder, &file->second.next_in_line}) {
      *place = *place == host_ ? HostLife{} : *place;
    }
  }
}

std::string ModelStore::read(const std::string& key) {
  const auto file = disk_.files_.find(key);
  return file == disk_.files_.end() ? std::string{} : file->second.text;
}

void ModelStore::write(const std::string& key, std::string_view text) {
  ModelDisk::File& file = disk_.files_[key];
  if (cut_off_) {
    return;
  }
  if (file.holder != host_) {
    throw std::logic_error("a record was written without its lock");
  }
  if (!text.empty() && disk_.full_.holds(disk_.universe_.now())) {
    throw StoreError("can't write " + key + ": No space left on device");
  }
  file.text = text;
}

std::vector<std::string> ModelStore::keys(std::string_view prefix) {
  std::vector<std::string> keys;
  for (const auto& [key, file] : disk_.files_) {
    if (key.starts_with(prefix) && !file.text.empty()) {
      keys.push_back(key);
    }
  }
  return keys;
}

} // namespace holdfast::faults
