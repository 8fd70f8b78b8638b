#pragma once

#include "actors/real/state/record_file.hpp"
#include "actors/real/state/state_directory.hpp"
#include "protocol/record/record_store.hpp"

#include <unordered_map>

namespace holdfast {

/// A file for each record in `records/`. Files stay open between cells, which leaves a few cheap
/// system calls for each.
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
  std::vector<std::string> keys(std::string_view prefix) override;
  [[nodiscard]] std::string location(const std::string& key) const override;

private:
  RecordFile& file_of(const std::string& key);
  RecordFile* locked_file(const std::string& key);

  StateDirectory& directory_;
  std::unordered_map<std::string, RecordFile> files_;
};

} // namespace holdfast
