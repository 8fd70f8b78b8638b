#include "actors/platform/state/file_record_store.hpp"

#include "actors/platform/state/spill.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>

#include <fcntl.h>

namespace holdfast {
namespace {

constexpr const char* records_folder = "records";

Fd open_folder(const std::filesystem::path& path) {
  return Fd(checked(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
}

bool is_key(std::string_view name) {
  return name.find_first_not_of("0123456789abcdefABCDEF-") == std::string_view::npos;
}

} // namespace

FileRecordStore::~FileRecordStore() {
  for (auto& [key, record] : records_) {
    record->file.unlock();
  }
}

bool FileRecordStore::try_lock(const std::string& key) {
  const auto now = std::chrono::steady_clock::now();
  const auto record = find_or_add(key);
  const std::lock_guard guard(record->mutex);
  try {
    try {
      if (!record->file.is_open()) {
        directory_.make(records_folder);
      }
      return record->file.try_lock(now);
    } catch (const std::system_error& error) {
      if (error.code().value() != ENOENT) {
        throw;
      }
      directory_.make(
          records_folder); // Somebody has cleared the state directory under a running host.
      return record->file.try_lock(now);
    }
  } catch (const std::system_error& error) {
    record->file = RecordFile(location(key));
    throw_store_error("lock", location(key), error.code());
  }
}

void FileRecordStore::unlock(const std::string& key) noexcept {
  if (const auto record = find(key)) {
    const std::lock_guard guard(record->mutex);
    record->file.unlock();
  }
}

std::string FileRecordStore::read(const std::string& key) {
  try {
    if (const auto record = find(key)) {
      const std::lock_guard guard(record->mutex);
      if (record->file.is_locked()) {
        return record->file.read();
      }
    }
    directory_.check_format();
    return RecordFile::peek(location(key));
  } catch (const std::system_error& error) {
    throw_store_error("read", location(key), error.code());
  }
}

template <class Action>
void FileRecordStore::with_lock(const std::string& key, const char* verb, Action action) {
  const auto record = find_or_add(key);
  const std::lock_guard guard(record->mutex);
  if (!record->file.is_locked()) {
    throw StoreError(std::string("can't ") + verb + " " + location(key) + " without its lock");
  }
  try {
    action(record->file);
  } catch (const std::system_error& error) {
    throw_store_error(verb, location(key), error.code());
  }
}

void FileRecordStore::write(const std::string& key, std::string_view text) {
  with_lock(key, "write", [text](RecordFile& file) { file.write(text); });
}

void FileRecordStore::sync(const std::string& key) {
  with_lock(key, "sync", [this](const RecordFile& file) {
    file.sync();
    // The file may be new, and its name is part of the folder.
    checked(::fsync(open_folder(directory_.path_of(records_folder)).get()));
  });
}

std::uint64_t FileRecordStore::generation() {
  const auto path = directory_.path_of(records_folder);
  const std::lock_guard guard(folder_mutex_);
  try {
    if (!is_at(folder_, path)) {
      ++generation_;
      folder_ = open_folder(path);
    }
  } catch (const std::system_error& error) {
    throw_store_error("open", path, error.code());
  }
  return generation_;
}

std::string FileRecordStore::save_spill(std::string_view cell_id, std::string_view text) {
  return write_spill(directory_, cell_id, text);
}

std::vector<std::string> FileRecordStore::keys(std::string_view prefix) {
  directory_.check_format();
  const auto path = directory_.path_of(records_folder);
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
  return directory_.path_of(records_folder) / key;
}

std::shared_ptr<FileRecordStore::OpenRecord> FileRecordStore::find(const std::string& key) {
  const std::lock_guard guard(records_mutex_);
  const auto found = records_.find(key);
  return found == records_.end() ? nullptr : found->second;
}

std::shared_ptr<FileRecordStore::OpenRecord> FileRecordStore::find_or_add(const std::string& key) {
  const std::lock_guard guard(records_mutex_);
  if (const auto found = records_.find(key); found != records_.end()) {
    return found->second;
  }
  if (records_.size() >= limits::open_records) {
    std::erase_if(records_, [](const auto& entry) {
      const std::unique_lock unused(entry.second->mutex, std::try_to_lock);
      return entry.second.use_count() == 1 && unused && entry.second->file.is_idle();
    });
  }
  return records_[key] = std::make_shared<OpenRecord>(location(key));
}

} // namespace holdfast
