#pragma once

#include "actors/platform/io/fd.hpp"

#include <atomic>
#include <filesystem>

namespace holdfast {

/// The host's directory, with its format version. Its folders are owner-only and made on demand.
/// Every method but `path_of` throws `StoreError`.
class StateDirectory {
public:
  explicit StateDirectory(const std::filesystem::path& root);

  [[nodiscard]] std::filesystem::path path_of(std::string_view folder) const;
  /// Refuses a directory that a newer Holdfast has written. Creates nothing.
  void check_format();
  /// Makes sure that the folder is there, also if somebody has removed it meanwhile.
  std::filesystem::path make(std::string_view folder);
  /// See `RecordStore::identity`. It is drawn at first use.
  std::string identity();

private:
  void initialise() const;

  std::filesystem::path root_;
  std::atomic<bool> format_checked_ = false;
};

/// Opens an owner-only file, never through a link. Throws `std::system_error`.
Fd open_private(const std::filesystem::path& path, int flags);

/// Whether `path` still leads to the file that is open.
bool is_at(const Fd& file, const std::filesystem::path& path);

/// Throws a `StoreError` that says "can't ACTION PATH: CAUSE".
[[noreturn]] void throw_store_error(std::string_view action, const std::filesystem::path& path,
                                    const std::error_code& cause);

} // namespace holdfast
