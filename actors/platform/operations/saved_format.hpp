#pragma once

#include "actors/platform/operations/archive_entry.hpp"
#include "protocol/schema/result.hpp"

// The lines around a saved file's pickles, which are all that the host reads of it.
// docs/checkpoint-wire.md gives the format.
namespace holdfast {

/// How a saved file of any version begins.
inline constexpr std::string_view saved_file_mark = "holdfast-variables ";
inline constexpr std::size_t saved_ending_bytes = 34;

/// Checks a saved file piece by piece. It throws `OperationDataError` as soon as a fault shows.
class SavedFileCheck {
public:
  /// `subject` is what messages call the file.
  explicit SavedFileCheck(std::string subject) : subject_(std::move(subject)) {}

  void add(std::string_view bytes);
  /// For a file whose end can be read first. `ending` is the last `saved_ending_bytes` of `size`.
  void check_length(std::string_view ending, std::uint64_t size) const;
  void finish() const;

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool has_contents() const { return lines_read_ == 2; }
  /// The `names` and `lost` of its second line, not yet masked.
  [[nodiscard]] const Restored& contents() const { return contents_; }

private:
  void read_opening(std::string_view bytes);
  void check_version(bool is_whole) const;
  [[noreturn]] void refuse(const std::string& fault) const;

  std::string subject_;
  std::uint64_t size_ = 0;
  int lines_read_ = 0;
  std::string line_;
  Restored contents_;
  /// The latest bytes. They are not in the sum yet, since they may be the last line.
  std::string ending_;
  EntryChecksum checksum_;
};

} // namespace holdfast
