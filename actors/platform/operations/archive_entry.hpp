#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The text of an archive's entries. docs/operations.md gives the format.
namespace holdfast {

enum class EntryKind { start, file, folder, link, end };

struct ArchiveEntry {
  EntryKind kind = EntryKind::end;
  /// Never more than the nine permission bits.
  unsigned mode = 0;
  /// Nanoseconds since 1970.
  std::int64_t modified = 0;
  /// Empty for the source itself.
  std::string path;
  std::uint64_t content_bytes = 0;
};

/// What the first entry holds.
struct ArchiveStart {
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
  std::string name;
};

inline constexpr std::size_t entry_checksum_digits = 8;

/// The header line and the path.
std::string entry_opening(const ArchiveEntry& entry);
/// The entry without its path, and the path's length. `line` has no newline.
std::optional<std::pair<ArchiveEntry, std::uint64_t>> parse_entry_header(std::string_view line);

std::string start_content(const ArchiveStart& start);
std::optional<ArchiveStart> parse_start_content(std::string_view content);

/// Whether it can only lead downwards: no NUL, and no name that is empty, `.` or `..`.
bool is_downward_path(std::string_view path);

class EntryChecksum {
public:
  void add(std::string_view bytes);
  [[nodiscard]] std::string digits() const;

private:
  std::uint32_t crc_ = 0;
};

} // namespace holdfast
