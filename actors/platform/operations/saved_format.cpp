#include "actors/platform/operations/saved_format.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/schema/operation.hpp"
#include "protocol/text/ascii.hpp"
#include "protocol/wire/checkpoint_json.hpp"

namespace holdfast {
namespace {

constexpr std::string_view saved_version = "1";
constexpr std::size_t saved_version_digits = 9;
constexpr std::size_t saved_length_digits = 20;
constexpr std::size_t saved_header_bytes = 16 * limits::kib * limits::kib;
constexpr const char* not_a_saved_file = "is not a file of variables that Holdfast saved";
constexpr const char* saved_file_cut = "is cut short or damaged: it does not end as it should";

/// The last line, up to its checksum.
std::string saved_length_text(std::uint64_t size) {
  const std::string digits = std::to_string(size - saved_ending_bytes);
  return "end " + std::string(saved_length_digits - digits.size(), '0') + digits + ' ';
}

} // namespace

void SavedFileCheck::add(std::string_view bytes) {
  read_opening(bytes);
  size_ += bytes.size();
  ending_ += bytes;
  const std::size_t settled = ending_.size() - std::min(ending_.size(), saved_ending_bytes);
  checksum_.add(std::string_view(ending_).substr(0, settled));
  ending_.erase(0, settled);
}

void SavedFileCheck::read_opening(std::string_view bytes) {
  while (lines_read_ < 2 && !bytes.empty()) {
    const std::size_t end = bytes.find('\n');
    const bool is_whole = end != std::string_view::npos;
    line_ += bytes.substr(0, end);
    bytes.remove_prefix(is_whole ? end + 1 : bytes.size());
    if (lines_read_ == 0) {
      check_version(is_whole);
    } else if (line_.size() > saved_header_bytes) {
      refuse("is damaged: its list of names is too long");
    } else if (is_whole) {
      try {
        contents_ = read_restored(JsonFields(line_));
      } catch (const JsonError&) {
        // The parser's message would quote the line, which is not masked.
        refuse("is damaged: its list of names can't be read");
      }
    }
    if (is_whole) {
      ++lines_read_;
      line_.clear();
    }
  }
}

void SavedFileCheck::check_version(bool is_whole) const {
  const std::string_view mark = std::string_view(line_).substr(0, saved_file_mark.size());
  const std::string_view version = std::string_view(line_).substr(mark.size());
  if (!saved_file_mark.starts_with(mark) || version.size() > saved_version_digits ||
      ascii::leading(version, ascii::is_digit) != version || version.starts_with('0') ||
      (is_whole && version.empty())) {
    refuse(not_a_saved_file);
  }
  if (is_whole && version != saved_version) {
    refuse("has format version " + std::string(version) + ", and this Holdfast reads version " +
           std::string(saved_version) + "; restore it with a newer Holdfast");
  }
}

void SavedFileCheck::check_length(std::string_view ending, std::uint64_t size) const {
  if (size == 0) {
    refuse(std::string("is empty, so it ") + not_a_saved_file);
  }
  if (size < saved_ending_bytes || !ending.starts_with(saved_length_text(size))) {
    refuse(saved_file_cut);
  }
}

void SavedFileCheck::finish() const {
  check_length(ending_, size_);
  if (lines_read_ < 2) {
    refuse(saved_file_cut);
  }
  if (!ending_.ends_with(checksum_.digits() + '\n')) {
    refuse("is damaged: its checksum is wrong");
  }
}

void SavedFileCheck::refuse(const std::string& fault) const {
  throw OperationDataError("bad_data", subject_ + ' ' + fault);
}

} // namespace holdfast
