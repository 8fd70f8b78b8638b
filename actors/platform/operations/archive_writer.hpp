#pragma once

#include "actors/platform/operations/archive_entry.hpp"
#include "actors/platform/operations/source_walk.hpp"
#include "actors/platform/operations/transfer_progress.hpp"

#include <memory>

namespace holdfast {

/// Turns a file or a folder on the host into an archive, a piece at a time.
class ArchiveWriter {
public:
  /// Touches no file before the first `read`. `name` is the source's own.
  ArchiveWriter(HostPath source, std::string name, std::shared_ptr<TransferProgress> progress);

  /// At most `most` bytes; empty at the end. Throws `OperationDataError`.
  std::string read(std::size_t most);

private:
  enum class Phase { counting, between_entries, in_file, ended };

  void count();
  void begin_entry();
  void begin_file();
  void read_content(std::string& out, std::size_t most);
  void end_file();
  void put(ArchiveEntry entry, std::string_view content);
  void check_entry() const;
  [[nodiscard]] std::string shown_entry() const;
  [[noreturn]] void refuse_change(const std::string& path) const;

  HostPath source_;
  std::string name_;
  std::shared_ptr<TransferProgress> progress_;
  Phase phase_ = Phase::counting;
  std::optional<SourceWalk> walk_;
  /// What comes next in the archive, ahead of any more of the file's content.
  std::string pending_;
  Fd file_;
  std::uint64_t unread_ = 0;
  EntryChecksum checksum_;
};

} // namespace holdfast
