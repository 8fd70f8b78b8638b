#include "actors/platform/state/record_file.hpp"

#include "actors/platform/state/state_directory.hpp"
#include "protocol/base/limits.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

namespace holdfast {
namespace {

/// A write within one page is whole or absent, however the writer dies.
constexpr std::size_t page_bytes = 4096;
constexpr off_t lock_byte = 0;
constexpr off_t first_place = 1;
constexpr off_t to_the_end = 0;

struct flock range(short type, off_t start, off_t length) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length};
}

bool set_lock(const Fd& file, struct flock lock) {
  const int result = ::fcntl(file.get(), F_OFD_SETLK, &lock);
  const bool held = result != 0 && (errno == EAGAIN || errno == EACCES);
  return !held && checked(result) == 0;
}

bool is_held_by_another(const Fd& file, off_t start, off_t length) {
  auto lock = range(F_WRLCK, start, length);
  checked(::fcntl(file.get(), F_OFD_GETLK, &lock));
  return lock.l_type != F_UNLCK;
}

struct FileStatus {
  bool has_name;
  std::size_t size;
};

/// Avoids asking for the file's times. After such a query, Linux journals new times at the very
/// next write.
FileStatus status_of(const Fd& file) {
  constexpr unsigned wanted = STATX_NLINK | STATX_SIZE;
  struct statx some {};
  if (::statx(file.get(), "", AT_EMPTY_PATH, wanted, &some) == 0 &&
      (some.stx_mask & wanted) == wanted) {
    return {some.stx_nlink > 0, static_cast<std::size_t>(some.stx_size)};
  }
  // Old sandboxes forbid `statx`.
  struct stat all {};
  checked(::fstat(file.get(), &all));
  return {all.st_nlink > 0, static_cast<std::size_t>(all.st_size)};
}

std::string read_start(const Fd& file, std::size_t size) {
  std::string text(std::min(size, limits::record_bytes), '\0');
  text.resize(static_cast<std::size_t>(checked(::pread(file.get(), text.data(), text.size(), 0))));
  return text;
}

/// A new file appears with its one blank in it, so that an empty one always means damage.
Fd open_or_create(const std::filesystem::path& path) {
  for (;;) {
    try {
      return open_private(path, O_RDWR);
    } catch (const std::system_error& error) {
      if (error.code().value() != ENOENT) {
        throw;
      }
    }
    const auto draft = path.string() + '.' + std::to_string(::gettid());
    auto file = open_private(draft, O_RDWR | O_CREAT | O_TRUNC);
    const bool made =
        ::write(file.get(), " ", 1) == 1 &&
        (::renameat2(AT_FDCWD, draft.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) == 0 ||
         // Network file systems lack RENAME_NOREPLACE, and `link` does the same there.
         (errno == EINVAL && ::link(draft.c_str(), path.c_str()) == 0));
    const int cause = errno;
    ::unlink(draft.c_str());
    if (made) {
      return file;
    }
    if (cause != EEXIST) {
      throw std::system_error(cause, std::generic_category());
    }
  }
}

/// Maps a file that is only a lock to no text, and an emptied file to a text that fails to parse as
/// a record.
std::string meaning_of(std::string text) {
  if (text.empty()) {
    return "(an empty file)";
  }
  return text.find_first_not_of(' ') == std::string::npos ? std::string() : std::move(text);
}

} // namespace

bool RecordFile::try_lock(Time now) {
  while (!locked_) {
    if (!file_) {
      file_ = open_or_create(path_);
      // Without O_NOATIME, the read for each cell would be journalled too. Only the file's owner
      // may set it.
      ::fcntl(file_.get(), F_SETFL, O_NONBLOCK | O_NOATIME);
    }
    const bool won = !must_give_way(now) && set_lock(file_, range(F_WRLCK, lock_byte, 1));
    const auto status = status_of(file_);
    if (!status.has_name) {
      file_.reset(); // Removed or replaced since we opened it, so its locks mean nothing.
    } else if (won) {
      locked_ = true;
      size_ = status.size;
    } else {
      take_place(now);
      return false;
    }
  }
  return true;
}

bool RecordFile::must_give_way(Time now) {
  if (!is_held_by_another(file_, first_place, place_ ? *place_ - first_place : to_the_end)) {
    return false;
  }
  // A host that was suspended in the queue must not hold up the others for good.
  if (!unclaimed_since_ || is_held_by_another(file_, lock_byte, 1)) {
    unclaimed_since_ = now;
  }
  return now - *unclaimed_since_ < limits::unclaimed_turn;
}

void RecordFile::take_place(Time now) {
  if (!place_) {
    place_ = first_place + 1 + now.time_since_epoch().count();
  }
  set_lock(file_, range(F_RDLCK, *place_, 1));
}

void RecordFile::unlock() noexcept {
  if (locked_ && size_ == 1) {
    ::unlink(path_.c_str());
    file_.reset();
  } else if (file_ && !is_idle()) {
    auto all = range(F_UNLCK, 0, to_the_end);
    ::fcntl(file_.get(), F_OFD_SETLK, &all);
  }
  locked_ = false;
  place_.reset();
  unclaimed_since_.reset();
}

std::string RecordFile::read() const {
  return meaning_of(read_start(file_, size_));
}

void RecordFile::write(std::string_view text) {
  if (text.empty()) {
    // Write blanks before truncating, so that a crash in between leaves none of the old text.
    const std::string blanks(std::clamp<std::size_t>(size_, 1, page_bytes), ' ');
    checked(::pwrite(file_.get(), blanks.data(), blanks.size(), 0));
    checked(::ftruncate(file_.get(), 1));
    size_ = 1;
  } else if (std::max(text.size(), size_) > page_bytes) {
    replace(text);
  } else {
    // Padding covers the old text, so that one system call does it all.
    std::string padded(text);
    padded.resize(std::max(text.size(), size_), ' ');
    if (checked(::pwrite(file_.get(), padded.data(), padded.size(), 0)) < std::ssize(padded)) {
      throw std::system_error(ENOSPC, std::generic_category());
    }
    size_ = padded.size();
  }
}

void RecordFile::sync() const {
  checked(::fdatasync(file_.get()));
}

void RecordFile::replace(std::string_view text) {
  const auto draft = path_.string() + ".new";
  auto file = open_private(draft, O_RDWR | O_CREAT | O_TRUNC);
  try {
    set_lock(file, range(F_WRLCK, lock_byte, 1));
    write_all(file, text);
    checked(::rename(draft.c_str(), path_.c_str()));
  } catch (const std::system_error&) {
    ::unlink(draft.c_str());
    throw;
  }
  file_ = std::move(file);
  size_ = text.size();
}

std::string RecordFile::peek(const std::filesystem::path& path) {
  Fd file;
  try {
    file = open_private(path, O_RDONLY);
  } catch (const std::system_error& error) {
    if (error.code().value() == ENOENT) {
      return {};
    }
    throw;
  }
  const auto size = std::max(status_of(file).size, page_bytes);
  // A read can overlap the holder's write; two that agree did not.
  auto text = read_start(file, size);
  for (std::size_t reads = 1; reads < limits::record_reads; ++reads) {
    const auto before = std::exchange(text, read_start(file, size));
    if (before == text) {
      break;
    }
  }
  return meaning_of(std::move(text));
}

} // namespace holdfast
