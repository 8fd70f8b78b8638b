#include "actors/platform/operations/staged_copy.hpp"

#include "actors/platform/log.hpp"
#include "actors/platform/operations/file_calls.hpp"
#include "protocol/schema/wording.hpp"

#include <array>
#include <cstdio>

#include <fcntl.h>
#include <sys/stat.h>

namespace holdfast {
namespace {

StageFolder make_stage(const CopyTarget& target) {
  try {
    return StageFolder(target.folder.get());
  } catch (const std::system_error& error) {
    throw file_error("write", target.shown, error);
  }
}

std::array<timespec, 2> file_times(const ArchiveEntry& entry) {
  constexpr std::int64_t per_second = std::nano::den;
  const std::int64_t fraction = entry.modified % per_second;
  const timespec modified{.tv_sec = entry.modified / per_second - (fraction < 0 ? 1 : 0),
                          .tv_nsec = fraction + (fraction < 0 ? per_second : 0)};
  return {timespec{.tv_nsec = UTIME_OMIT}, modified};
}

/// Failures are ignored: file systems such as FAT keep neither, and the copy is still of use.
void set_mode_and_time(const Fd& file, const ArchiveEntry& entry, unsigned added_mode = 0) {
  ::fchmod(file.get(), entry.mode | added_mode);
  ::futimens(file.get(), file_times(entry).data());
}

int rename_spot(const FileTree::Spot& from, const FileTree::Spot& to, unsigned flags = 0) {
  const int result = ::renameat2(from.folder, from.name.c_str(), to.folder, to.name.c_str(), flags);
  // NFS takes no flags. The caller has just seen that the name is free.
  const bool refused = result < 0 && flags != 0 && (errno == EINVAL || errno == ENOSYS);
  return refused ? rename_spot(from, to) : result;
}

FileTree::Spot original_of(const StageFolder& stage, std::uint64_t move) {
  return {stage.get(), "original-" + std::to_string(move)};
}

} // namespace

StagedCopy::StagedCopy(CopyTarget target, bool overwrite)
    : target_(std::move(target)), overwrite_(overwrite), stage_(make_stage(target_)),
      staged_(stage_.get(), "copy"), moves_(stage_.get(), "moves"),
      new_folders_(stage_.get(), "folders") {
  if (target_.missing.empty()) {
    final_.emplace(target_.folder.get(), target_.name);
  }
}

StagedCopy::~StagedCopy() {
  // NFS keeps a file that is open, and with it the folder.
  file_.reset();
  moves_.close();
  new_folders_.close();
  const std::string what = "'" + stage_.name() + "', in or beside " + on_the_host(target_.shown);
  if (holds_originals_) {
    stage_.keep();
    log(LogLevel::error, "files that a failed download replaced are kept in " + what);
    return;
  }
  try {
    stage_.remove();
  } catch (const std::system_error& error) {
    log(LogLevel::warn, "can't remove " + what + ": " + error_text(error.code().value()));
  }
}

template <class Work> void StagedCopy::working_on(const ArchiveEntry& entry, Work work) {
  try {
    work();
  } catch (const std::system_error& error) {
    throw file_error("write", join_path(target_.shown, entry.path), error);
  }
}

StagedCopy::Occupant StagedCopy::occupant(const FileTree::Spot& spot,
                                          const ArchiveEntry& entry) const {
  struct stat status {};
  if (::fstatat(spot.folder, spot.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    checked(errno == ENOENT ? 0 : -1);
    return Occupant::none;
  }
  const auto refuse = [&](const char* reason) {
    throw OperationDataError("exists", on_the_host(join_path(target_.shown, entry.path)) + reason);
  };
  if (S_ISDIR(status.st_mode)) {
    if (entry.kind != EntryKind::folder) {
      refuse(" is a folder, which is never replaced");
    }
    return Occupant::folder_to_merge_into;
  }
  // Whoever names /dev/stdout does not mean to have that link replaced.
  if (S_ISLNK(status.st_mode) && entry.path.empty()) {
    ::fstatat(spot.folder, spot.name.c_str(), &status, 0);
  }
  if (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode) && !S_ISDIR(status.st_mode)) {
    refuse(" is a device, a pipe or a socket, which is never replaced");
  }
  if (!overwrite_) {
    refuse(" exists already; ask for overwrite to replace it");
  }
  return Occupant::file_to_replace;
}

/// `make` creates the entry at a spot, and returns a negative number if it can't.
template <class Make> void StagedCopy::add(const ArchiveEntry& entry, Make make) {
  working_on(entry, [&] {
    const auto is_absent = [] { return errno == ENOENT || errno == ENOTDIR; };
    const FileTree::Spot staged = staged_.spot(entry.path);
    if (staged.folder < 0 || make(staged.folder, staged.name.c_str()) < 0) {
      const bool twice = errno == EEXIST;
      checked(twice || (staged.folder < 0 && is_absent()) ? 0 : -1);
      throw OperationDataError("bad_data", "the backend sent " + in_quotes(entry.path) +
                                               (twice ? " twice" : ", but not its folder"));
    }
    // Looking now refuses a transfer before the rest of it has come.
    const FileTree::Spot final = final_ ? final_->spot(entry.path) : FileTree::Spot{-1};
    checked(!final_ || final.folder >= 0 || is_absent() ? 0 : -1);
    if (final.folder >= 0 && occupant(final, entry) == Occupant::folder_to_merge_into) {
      return;
    }
    if (final.folder >= 0 || entry.path.empty()) {
      moves_.add(entry);
    }
    if (entry.kind == EntryKind::folder) {
      new_folders_.add(entry);
    }
  });
}

void StagedCopy::add_folder(const ArchiveEntry& entry) {
  add(entry, [](int folder, const char* name) { return ::mkdirat(folder, name, 0700); });
}

void StagedCopy::add_link(const ArchiveEntry& entry, const std::string& points_to) {
  add(entry, [&](int folder, const char* name) {
    const int result = ::symlinkat(points_to.c_str(), folder, name);
    if (result == 0) {
      ::utimensat(folder, name, file_times(entry).data(), AT_SYMLINK_NOFOLLOW);
    }
    return result;
  });
}

void StagedCopy::begin_file(const ArchiveEntry& entry) {
  add(entry, [&](int folder, const char* name) {
    file_ = Fd(::openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    return file_.get();
  });
}

void StagedCopy::write(const ArchiveEntry& entry, std::string_view bytes) {
  working_on(entry, [&] { write_all(file_, bytes); });
}

void StagedCopy::end_file(const ArchiveEntry& entry) {
  set_mode_and_time(file_, entry);
  // NFS tells of a full disk only here.
  working_on(entry, [&] { checked(::close(file_.release())); });
}

void StagedCopy::commit() {
  try {
    working_on({}, [&] {
      make_missing_folders();
      moves_.for_each(
          [&](const ArchiveEntry& entry) { working_on(entry, [&] { move_in(entry); }); });
    });
  } catch (const OperationDataError&) {
    working_on({}, [&] { take_back(); });
    throw;
  }
  working_on({}, [&] { finish_folders(); });
}

void StagedCopy::make_missing_folders() {
  int within = target_.folder.get();
  for (const std::string& name : target_.missing) {
    // Another download may have made it meanwhile.
    const bool made = ::mkdirat(within, name.c_str(), 0777) == 0;
    checked(made || errno == EEXIST ? 0 : -1);
    parents_.push_back({enter_folder(within, name), made});
    within = checked(parents_.back().folder.get());
  }
  final_.emplace(within, target_.name);
}

void StagedCopy::move_in(const ArchiveEntry& entry) {
  const FileTree::Spot to = final_->spot(entry.path);
  checked(to.folder);
  const FileTree::Spot from = staged_.spot(entry.path);
  checked(from.folder);
  if (occupant(to, entry) != Occupant::file_to_replace) {
    checked(rename_spot(from, to, RENAME_NOREPLACE));
    ++moved_;
    return;
  }
  // With a second name, the original can be put back, and is never missing in between.
  const FileTree::Spot original = original_of(stage_, moved_);
  if (entry.kind == EntryKind::folder ||
      ::linkat(to.folder, to.name.c_str(), original.folder, original.name.c_str(), 0) != 0) {
    checked(rename_spot(to, original));
  }
  ++moved_;
  checked(rename_spot(from, to));
}

void StagedCopy::take_back() {
  holds_originals_ = true;
  bool restored_all = true;
  std::uint64_t move = 0;
  moves_.for_each([&](const ArchiveEntry& entry) {
    if (move == moved_) {
      return;
    }
    const FileTree::Spot final = final_->spot(entry.path);
    const FileTree::Spot original = original_of(stage_, move++);
    const bool replaced = is_taken(original.folder, original.name);
    if (!replaced || entry.kind == EntryKind::folder) {
      rename_spot(final, staged_.spot(entry.path));
    }
    restored_all &= !replaced || rename_spot(original, final) == 0;
  });
  holds_originals_ = !restored_all;
  for (std::size_t level = parents_.size(); level-- > 0;) {
    const Fd& within = level == 0 ? target_.folder : parents_[level - 1].folder;
    if (parents_[level].made) {
      ::unlinkat(within.get(), target_.missing[level].c_str(), AT_REMOVEDIR);
    }
  }
}

void StagedCopy::finish_folders() {
  new_folders_.for_each([&](const ArchiveEntry& entry) {
    const FileTree::Spot spot = final_->spot(entry.path);
    const Fd folder(
        ::openat(spot.folder, spot.name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    // Its owner must be able to enter it, or the folders in it could not be finished.
    set_mode_and_time(folder, entry, S_IXUSR);
  });
}

} // namespace holdfast
