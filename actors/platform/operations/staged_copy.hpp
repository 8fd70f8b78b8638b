#pragma once

#include "actors/platform/operations/copy_target.hpp"
#include "actors/platform/operations/entry_list.hpp"
#include "actors/platform/operations/file_tree.hpp"
#include "actors/platform/operations/stage_folder.hpp"

namespace holdfast {

/// Builds the copy of a download in a private folder beside its target, and then moves it there,
/// all of it or none. No link is followed on either side, so whatever the entries are, nothing is
/// written outside the target. Throws `OperationDataError`.
class StagedCopy {
public:
  StagedCopy(CopyTarget target, bool overwrite);
  StagedCopy(const StagedCopy&) = delete;
  StagedCopy& operator=(const StagedCopy&) = delete;
  /// Removes the private folder, with all that is still in it.
  ~StagedCopy();

  // Each entry's path must be empty, for the first, or else pass `is_downward_path`.

  void add_folder(const ArchiveEntry& entry);
  void add_link(const ArchiveEntry& entry, const std::string& points_to);
  void begin_file(const ArchiveEntry& entry);
  void write(const ArchiveEntry& entry, std::string_view bytes);
  void end_file(const ArchiveEntry& entry);

  void commit();

private:
  enum class Occupant { none, folder_to_merge_into, file_to_replace };

  template <class Work> void working_on(const ArchiveEntry& entry, Work work);
  template <class Make> void add(const ArchiveEntry& entry, Make make);
  [[nodiscard]] Occupant occupant(const FileTree::Spot& spot, const ArchiveEntry& entry) const;
  void make_missing_folders();
  void move_in(const ArchiveEntry& entry);
  void take_back();
  void finish_folders();

  CopyTarget target_;
  bool overwrite_;
  StageFolder stage_;
  FileTree staged_;
  /// Empty while the target's parent is missing.
  std::optional<FileTree> final_;
  /// The entries whose folder is in the target already. All others go there with their folder.
  EntryList moves_;
  /// They stay open to us and closed to others until they are in place.
  EntryList new_folders_;
  Fd file_;

  struct Parent {
    Fd folder;
    bool made = false;
  };
  /// One for each of `target_.missing` that `commit` has reached.
  std::vector<Parent> parents_;
  std::uint64_t moved_ = 0;
  /// Set if a replaced file could not be put back, and so exists only in the private folder.
  bool holds_originals_ = false;
};

} // namespace holdfast
