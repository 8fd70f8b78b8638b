#include "actors/platform/operations/archive_writer.hpp"

#include "actors/platform/operations/file_calls.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>
#include <limits>

namespace holdfast {
namespace {

std::int64_t modified_at(const struct stat& status) {
  constexpr std::int64_t per_second = std::nano::den;
  constexpr std::int64_t furthest = std::numeric_limits<std::int64_t>::max() / per_second - 1;
  return std::clamp<std::int64_t>(status.st_mtim.tv_sec, -furthest, furthest) * per_second +
         status.st_mtim.tv_nsec;
}

ArchiveEntry entry_at(const SourceWalk& walk, EntryKind kind) {
  return {.kind = kind,
          .mode = walk.status().st_mode & 0777U,
          .modified = modified_at(walk.status()),
          .path = walk.path()};
}

/// Empty for what an archive can hold.
std::string_view special_kind(mode_t mode) {
  if (S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode)) {
    return {};
  }
  if (S_ISFIFO(mode)) {
    return "a pipe";
  }
  return S_ISSOCK(mode) ? "a socket" : "a device";
}

bool is_as_it_was(const Fd& file, const struct stat& before) {
  struct stat now {};
  checked(::fstat(file.get(), &now));
  return S_ISREG(now.st_mode) && now.st_size == before.st_size &&
         modified_at(now) == modified_at(before);
}

} // namespace

ArchiveWriter::ArchiveWriter(HostPath source, std::string name,
                             std::shared_ptr<TransferProgress> progress)
    : source_(std::move(source)), name_(std::move(name)), progress_(std::move(progress)) {}

std::string ArchiveWriter::read(std::size_t most) {
  std::string out;
  try {
    while (out.size() < most && (phase_ != Phase::ended || !pending_.empty())) {
      if (const std::size_t room = most - out.size(); !pending_.empty()) {
        out.append(pending_, 0, room);
        pending_.erase(0, room);
      } else if (phase_ == Phase::counting) {
        count();
      } else if (phase_ == Phase::between_entries) {
        begin_entry();
      } else {
        unread_ > 0 ? read_content(out, room) : end_file();
      }
    }
  } catch (const std::system_error& error) {
    if (phase_ != Phase::counting && error.code().value() == ENOENT) {
      refuse_change(shown_entry());
    }
    throw file_error("read", shown_entry(), error);
  }
  return out;
}

void ArchiveWriter::count() {
  ArchiveStart start{.name = name_};
  for (walk_.emplace(source_); walk_->advance();) {
    check_entry();
    const struct stat& status = walk_->status();
    start.files += S_ISDIR(status.st_mode) ? 0 : 1;
    start.bytes += S_ISREG(status.st_mode) ? static_cast<std::uint64_t>(status.st_size) : 0;
  }
  progress_->set_totals(start.files, start.bytes);
  put({.kind = EntryKind::start}, start_content(start));
  phase_ = Phase::between_entries;
  walk_.emplace(source_);
}

void ArchiveWriter::check_entry() const {
  if (const std::string_view kind = special_kind(walk_->status().st_mode); !kind.empty()) {
    throw OperationDataError("io_error", on_the_host(shown_entry()) + " is " + std::string(kind) +
                                             "; only files, folders and links can be copied");
  }
  const std::string& path = walk_->path();
  if (path.size() > limits::transfer_path_bytes ||
      static_cast<std::size_t>(std::ranges::count(path, '/')) >= limits::transfer_depth) {
    throw OperationDataError("too_large", "the folders in " + on_the_host(source_.written()) +
                                              " are nested too deep to be copied");
  }
}

void ArchiveWriter::begin_entry() {
  const bool more = walk_->advance();
  // Stopping at the first file too many also ends a copy of a folder into itself.
  if (more ? progress_->files > progress_->total_files || progress_->bytes > progress_->total_bytes
           : progress_->files != progress_->total_files ||
                 progress_->bytes != progress_->total_bytes) {
    refuse_change(source_.written());
  }
  if (!more) {
    put({.kind = EntryKind::end}, {});
    phase_ = Phase::ended;
    return;
  }
  check_entry();
  if (S_ISDIR(walk_->status().st_mode)) {
    put(entry_at(*walk_, EntryKind::folder), {});
  } else if (S_ISLNK(walk_->status().st_mode)) {
    put(entry_at(*walk_, EntryKind::link), walk_->link_target());
    ++progress_->files;
  } else {
    begin_file();
  }
}

void ArchiveWriter::begin_file() {
  file_ = walk_->open();
  if (!is_as_it_was(file_, walk_->status())) {
    refuse_change(shown_entry());
  }
  ArchiveEntry entry = entry_at(*walk_, EntryKind::file);
  entry.content_bytes = unread_ = static_cast<std::uint64_t>(walk_->status().st_size);
  pending_ = entry_opening(entry);
  checksum_ = {};
  checksum_.add(pending_);
  phase_ = Phase::in_file;
}

void ArchiveWriter::read_content(std::string& out, std::size_t most) {
  const std::size_t start = out.size();
  out.resize(start + static_cast<std::size_t>(std::min<std::uint64_t>(most, unread_)));
  const auto count = static_cast<std::size_t>(
      checked(::read(file_.get(), out.data() + start, out.size() - start)));
  // Looking each time spares the rest of a long transfer that could only fail.
  if (count == 0 || (count < unread_ && !is_as_it_was(file_, walk_->status()))) {
    refuse_change(shown_entry());
  }
  out.resize(start + count);
  checksum_.add(std::string_view(out).substr(start));
  unread_ -= count;
  progress_->bytes += count;
}

void ArchiveWriter::end_file() {
  char beyond = 0;
  const bool goes_on = checked(::read(file_.get(), &beyond, 1)) > 0;
  if (!is_as_it_was(file_, walk_->status())) {
    refuse_change(shown_entry());
  }
  // The files in /proc claim to be empty, and must not be copied as such.
  if (goes_on) {
    throw OperationDataError("io_error",
                             on_the_host(shown_entry()) +
                                 " is longer than its size says; copy it with cp first");
  }
  file_.reset();
  pending_ = checksum_.digits();
  ++progress_->files;
  phase_ = Phase::between_entries;
}

void ArchiveWriter::put(ArchiveEntry entry, std::string_view content) {
  entry.content_bytes = content.size();
  pending_ = entry_opening(entry).append(content);
  EntryChecksum checksum;
  checksum.add(pending_);
  pending_ += checksum.digits();
}

std::string ArchiveWriter::shown_entry() const {
  return join_path(source_.written(), walk_ ? walk_->path() : "");
}

void ArchiveWriter::refuse_change(const std::string& path) const {
  throw OperationDataError("source_changed",
                           on_the_host(path) + " changed while it was read, so nothing was copied");
}

} // namespace holdfast
