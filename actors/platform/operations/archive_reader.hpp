#pragma once

#include "actors/platform/operations/staged_copy.hpp"
#include "actors/platform/operations/transfer_progress.hpp"
#include "protocol/schema/operation.hpp"

namespace holdfast {

/// The host's end of a download: checks an archive as it comes, in pieces of any size, and unpacks
/// it. It trusts nothing in the archive, and holds one path of it at a time.
class ArchiveReader final : public OperationData {
public:
  /// `from` is the source's path on the backend. Touches no file before the first `write`.
  ArchiveReader(std::string from, HostPath to, bool overwrite,
                std::shared_ptr<TransferProgress> progress);

  std::string read(std::size_t /*most*/) override { return {}; }
  void write(std::string_view bytes) override;
  void commit() override;
  void discard() override { copy_.reset(); }

  /// Where the copy is, after `commit`.
  [[nodiscard]] const std::string& shown_target() const { return shown_target_; }

private:
  enum class Part { header, path, content, checksum, after_end };

  /// These remove what they use from `bytes`.
  void take_header(std::string_view& bytes);
  void take_file_content(std::string_view& bytes);
  /// Returns whether the part is complete in `held_`.
  bool hold(std::string_view& bytes);

  void expect(Part part, std::uint64_t bytes);
  void check_header(std::uint64_t path_bytes) const;
  void begin_entry();
  void begin_copy();
  void end_entry();

  CopySource source_;
  HostPath to_;
  bool overwrite_;
  std::shared_ptr<TransferProgress> progress_;

  Part part_ = Part::header;
  /// What has come of the part, unless that is a file's content, and how much of it has not.
  std::string held_;
  std::uint64_t awaited_ = 0;
  ArchiveEntry entry_;
  /// Of an entry that is not a file.
  std::string content_;
  EntryChecksum checksum_;
  std::uint64_t entries_ = 0;

  std::optional<StagedCopy> copy_;
  std::string shown_target_;
};

} // namespace holdfast
