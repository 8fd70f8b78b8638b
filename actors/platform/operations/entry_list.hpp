#pragma once

#include "actors/platform/io/fd.hpp"
#include "actors/platform/operations/archive_entry.hpp"

#include <functional>

namespace holdfast {

/// A list of entries that moves to a file when it gets long, because the backend decides how many
/// there are. Throws `std::system_error`.
class EntryList {
public:
  /// The file will be `name` in `folder`, which stays the caller's.
  EntryList(int folder, const char* name) : folder_(folder), name_(name) {}

  void add(const ArchiveEntry& entry);
  void for_each(const std::function<void(const ArchiveEntry&)>& visit) const;
  /// Ends its use.
  void close() { file_.reset(); }

private:
  int folder_;
  const char* name_;
  Fd file_;
  /// The entries after those in the file. In both, each ends with a NUL.
  std::string newest_;
};

} // namespace holdfast
