#pragma once

#include "actors/platform/operations/host_path.hpp"
#include "actors/platform/operations/stage_folder.hpp"

// Where saved variables rest on the host. All of this throws `std::system_error` and
// `OperationDataError`.
namespace holdfast {

/// A saved file that appears at its path whole, synced and owner-only, or not at all. It replaces
/// an earlier saved file or an empty one, and nothing else.
class NewSavedFile {
public:
  explicit NewSavedFile(const HostPath& path);
  NewSavedFile(const NewSavedFile&) = delete;
  NewSavedFile& operator=(const NewSavedFile&) = delete;
  ~NewSavedFile();

  void write(std::string_view bytes) { write_all(file_, bytes); }
  /// A save with no `names` is most likely of the wrong session, so it replaces none that has some.
  void commit(std::uint64_t names);

private:
  void check_place(const Fd& folder, bool is_empty) const;

  std::string shown_;
  std::string name_;
  HostPath::Reached parent_;
  std::optional<StageFolder> stage_;
  Fd file_;
};

/// For reading. It refuses what is not a regular file.
Fd open_saved_file(const HostPath& path);

/// An owner-only file on the disk of `folder`. It has no name, so it ends with its descriptor.
Fd open_nameless_file(const std::string& folder);

/// Up to `most` bytes from `offset`. Fewer only at the end of the file.
std::string read_at(const Fd& file, std::uint64_t offset, std::size_t most);

} // namespace holdfast
