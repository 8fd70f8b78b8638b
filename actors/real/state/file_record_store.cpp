#include "actors/real/state/file_record_store.hpp"

#include "protocol/model/limits.hpp"

#include <algorithm>

namespace holdfast {
namespace {

constexpr const char* folder = "records";

bool is_key(std::string_view name) {
  return name.find_first_not_of("0123456789abcdefABCDEF-") == std::string_view::npos;
}

} // namespace

FileRecordStore::~FileRecordStore() {
  for (auto& [key, file] : files_) {
    file.unlock();
  }
}

bool FileRecordStore::try_lock(const std::string& key) {
  const auto now = std::chrono::steady_clock::now();
  try {
    try {
      return file_of(key).try_lock(now);
    } catch (const std::system_error& error) {
      if (error.code().value() != ENOENT) {
        throw;
      }
      directory_.make(folder); // Somebody has cleared the state directory under a running host.
      return file_of(key).try_lock(now);
    }
  } catch (const std::system_error& error) {
    files_.erase(key);
    throw_store_error("lock", location(key), error.code());
  }
}

void FileRecordStore::unlock(const std::string& key) noexcept {
  if (const auto found = files_.find(key); found != files_.end()) {
    found->second.unlock();
    if (!found->second.is_open()) {
      files_.erase(found);
    }
  }
}

std::string FileRecordStore::read(const std::string& key) {
  try {
    if (const auto* file = locked_file(key)) {
      return file->read();
    }
    directory_.check_format();
    return RecordFile::peek(location(key));
  } catch (const std::system_error& error) {
    throw_store_error("read", location(key), error.code());
  }
}

void FileRecordStore::write(const std::string& key, std::string_view text) {
  auto* const file = locked_file(key);
  if (file == nullptr) {
    throw StoreError("can't write " + location(key) + " without its lock");
  }
  try {
    file->write(text);
  } catch (const std::system_error& error) {
    throw_store_error("write", location(key), error.code());
  }
}

std::vector<std::string> FileRecordStore::keys(std::string_view prefix) {
  directory_.check_format();
  const auto path = directory_.path_of(folder);
  std::vector<std::string> found;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
      auto name = entry.path().filename().string();
      // A file of one blank is only a lock; a file that has just gone has no size.
      std::error_code gone;
      if (name.starts_with(prefix) && is_key(name) && entry.file_size(gone) != 1 && !gone) {
        found.push_back(std::move(name));
      }
    }
  } catch (const std::system_error& error) {
    if (error.code().value() != ENOENT) {
      throw_store_error("list", path, error.code());
    }
  }
  std::ranges::sort(found);
  return found;
}

std::string FileRecordStore::location(const std::string& key) const {
  return directory_.path_of(folder) / key;
}

RecordFile& FileRecordStore::file_of(const std::string& key) {
  if (const auto found = files_.find(key); found != files_.end()) {
    return found->second;
  }
  if (files_.size() >= limits::open_records) {
    std::erase_if(files_, [](const auto& entry) { return entry.second.is_idle(); });
  }
  return files_.try_emplace(key, directory_.make(folder) / key).first->second;
}

RecordFile* FileRecordStore::locked_file(const std::string& key) {
  const auto found = files_.find(key);
  return found != files_.end() && found->second.is_locked() ? &found->second : nullptr;
}

} // namespace holdfast
