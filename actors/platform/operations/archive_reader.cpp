#include "actors/platform/operations/archive_reader.hpp"

#include "actors/platform/operations/file_calls.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"

#include <algorithm>

namespace holdfast {
namespace {

/// Room for a kind and four numbers of 64 bits.
constexpr std::size_t longest_entry_header = 128;

[[noreturn]] void refuse_archive(const std::string& what) {
  throw OperationDataError("bad_data", "the backend sent " + what + ", so nothing was copied");
}

} // namespace

ArchiveReader::ArchiveReader(std::string from, HostPath to, bool overwrite,
                             std::shared_ptr<TransferProgress> progress)
    : source_{.path = std::move(from)}, to_(std::move(to)), overwrite_(overwrite),
      progress_(std::move(progress)) {}

void ArchiveReader::write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (part_ == Part::after_end) {
      refuse_archive("more after the end of its archive");
    } else if (part_ == Part::header) {
      take_header(bytes);
    } else if (part_ == Part::content && entry_.kind == EntryKind::file) {
      take_file_content(bytes);
    } else if (!hold(bytes)) {
      return;
    } else if (part_ == Part::path) {
      begin_entry();
    } else if (part_ == Part::content) {
      checksum_.add(held_);
      content_ = held_;
      expect(Part::checksum, entry_checksum_digits);
    } else {
      end_entry();
    }
  }
}

void ArchiveReader::expect(Part part, std::uint64_t bytes) {
  part_ = part;
  awaited_ = bytes;
  held_.clear();
}

bool ArchiveReader::hold(std::string_view& bytes) {
  const std::string_view piece = bytes.substr(0, static_cast<std::size_t>(awaited_));
  held_ += piece;
  bytes.remove_prefix(piece.size());
  awaited_ -= piece.size();
  return awaited_ == 0;
}

void ArchiveReader::take_header(std::string_view& bytes) {
  const std::size_t newline = bytes.substr(0, longest_entry_header).find('\n');
  awaited_ = newline == std::string_view::npos ? longest_entry_header : newline + 1;
  hold(bytes);
  if (!held_.ends_with('\n') && held_.size() < longest_entry_header) {
    return;
  }
  const auto header = parse_entry_header(std::string_view(held_).substr(0, held_.size() - 1));
  if (!header || !held_.ends_with('\n')) {
    refuse_archive("a damaged archive");
  }
  entry_ = header->first;
  check_header(header->second);
  checksum_ = {};
  checksum_.add(held_);
  expect(Part::path, header->second);
}

void ArchiveReader::check_header(std::uint64_t path_bytes) const {
  const EntryKind kind = entry_.kind;
  const bool is_source = entries_ == 1;
  const bool is_within = entries_ > 1 && kind != EntryKind::end;
  if ((kind == EntryKind::start) != (entries_ == 0) || is_within != (path_bytes > 0) ||
      (is_source && kind != EntryKind::file && kind != EntryKind::folder) ||
      (is_within && !source_.is_folder)) {
    refuse_archive("an archive whose entries are out of order");
  }
  if (path_bytes > limits::transfer_path_bytes ||
      (kind != EntryKind::file && entry_.content_bytes > limits::transfer_path_bytes)) {
    throw OperationDataError("too_large", "the backend sent a path of more than " +
                                              std::to_string(limits::transfer_path_bytes) +
                                              " bytes, so nothing was copied");
  }
}

void ArchiveReader::begin_entry() {
  checksum_.add(held_);
  entry_.path = held_;
  if (!entry_.path.empty() && !is_downward_path(entry_.path)) {
    refuse_archive("the forbidden path " + in_quotes(entry_.path));
  }
  if (static_cast<std::size_t>(std::ranges::count(entry_.path, '/')) >= limits::transfer_depth) {
    throw OperationDataError("too_large", "the folders in " + in_quotes(source_.path) +
                                              " are nested too deep to be copied");
  }
  if (entries_ == 1) {
    begin_copy();
  }
  if (entry_.kind == EntryKind::file) {
    copy_->begin_file(entry_);
  }
  expect(Part::content, entry_.content_bytes);
}

void ArchiveReader::begin_copy() {
  source_.is_folder = entry_.kind == EntryKind::folder;
  try {
    CopyTarget target = find_copy_target(to_, source_);
    shown_target_ = target.shown;
    copy_.emplace(std::move(target), overwrite_);
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::not_a_directory) {
      throw OperationDataError("exists", "a file stands where " + on_the_host(to_.written()) +
                                             " needs a folder");
    }
    throw file_error("write", to_.written(), error);
  }
}

void ArchiveReader::take_file_content(std::string_view& bytes) {
  const std::string_view piece =
      bytes.substr(0, static_cast<std::size_t>(std::min<std::uint64_t>(awaited_, bytes.size())));
  checksum_.add(piece);
  copy_->write(entry_, piece);
  progress_->bytes += piece.size();
  bytes.remove_prefix(piece.size());
  awaited_ -= piece.size();
  if (awaited_ == 0) {
    expect(Part::checksum, entry_checksum_digits);
  }
}

void ArchiveReader::end_entry() {
  if (held_ != checksum_.digits()) {
    refuse_archive(in_quotes(join_path(source_.path, entry_.path)) + " with a wrong checksum");
  }
  ++entries_;
  expect(entry_.kind == EntryKind::end ? Part::after_end : Part::header, 0);
  if (entry_.kind == EntryKind::start) {
    const auto start = parse_start_content(content_);
    if (!start) {
      refuse_archive("a damaged archive");
    }
    source_.told_name = start->name;
    progress_->set_totals(start->files, start->bytes);
  } else if (entry_.kind == EntryKind::folder) {
    copy_->add_folder(entry_);
  } else if (entry_.kind == EntryKind::link) {
    if (content_.empty() || content_.find('\0') != std::string::npos) {
      refuse_archive("the link " + in_quotes(entry_.path) + " without a valid target");
    }
    copy_->add_link(entry_, content_);
    ++progress_->files;
  } else if (entry_.kind == EntryKind::file) {
    copy_->end_file(entry_);
    ++progress_->files;
  }
}

void ArchiveReader::commit() {
  if (part_ != Part::after_end) {
    refuse_archive("only a part of its archive");
  }
  copy_->commit();
  copy_.reset();
}

} // namespace holdfast
