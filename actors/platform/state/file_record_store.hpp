#pragma once

#include "actors/platform/state/record_file.hpp"
#include "actors/platform/state/state_directory.hpp"
#include "protocol/schema/record_store.hpp"

#include <memory>
#include <mutex>
#include <unordered_map>

namespace holdfast {

/// A file for each record in `records/`. Files stay open between cells, which leaves a few cheap
/// system calls for each. A thread that waits for the disk holds up only users of the same record.
class FileRecordStore final : public RecordStore {
public:
  explicit FileRecordStore(StateDirectory& directory) : directory_(directory) {}
  FileRecordStore(const FileRecordStore&) = delete;
  FileRecordStore& operator=(const FileRecordStore&) = delete;
  ~FileRecordStore() override;

  bool try_lock(const std::string& key) override;
  void unlock(const std::string& key) noexcept override;
  std::string read(const std::string& key) override;
  void write(const std::string& key, std::string_view text) override;
  void sync(const std::string& key) override;
  std::uint64_t generation() override;
  std::string identity() override { return directory_.identity(); }
  std::string save_spill(std::string_view cell_id, std::string_view text) override;
  std::vector<std::string> keys(std::string_view prefix) override;
  [[nodiscard]] std::string location(const std::string& key) const override;

private:
  struct OpenRecord {
    explicit OpenRecord(std::filesystem::path path) : file(std::move(path)) {}

    std::mutex mutex;
    RecordFile file;
  };

  std::shared_ptr<OpenRecord> find(const std::string& key);
  std::shared_ptr<OpenRecord> find_or_add(const std::string& key);
  /// Runs `action` on the record's file, which this host must have locked.
  template <class Action> void with_lock(const std::string& key, const char* verb, Action action);

  StateDirectory& directory_;
  std::mutex records_mutex_;
  std::unordered_map<std::string, std::shared_ptr<OpenRecord>> records_;
  std::mutex folder_mutex_;
  /// The records folder is held open, so that a folder which replaces it can't get the same inode.
  Fd folder_;
  std::uint64_t generation_ = 0;
};

} // namespace holdfast
