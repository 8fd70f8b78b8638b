#include "protocol/text/streamed_text.hpp"

#include <algorithm>
#include <utility>

namespace holdfast {

StreamedText::StreamedText(Secrets secrets, bool raw)
    : secrets_(std::move(secrets)), raw_(raw),
      cleaner_(secrets_.spellings(),
               secrets_.masks() ? TextCleaner::Masking::on : TextCleaner::Masking::off) {}

std::string_view StreamedText::add(std::uint64_t offset, std::string_view bytes) {
  if (offset > end_) {
    omitted_ += offset - std::exchange(end_, offset);
    repaired_before_gap_ = repaired_before_gap_ || cleaner_.repaired();
    cleaner_.restart_after_gap();
  }
  bytes.remove_prefix(std::min<std::uint64_t>(bytes.size(), end_ - offset));
  const std::uint64_t origin = std::exchange(end_, end_ + bytes.size());
  if (raw_) {
    return bytes;
  }
  cleaned_.clear();
  cleaner_.feed(bytes, origin, cleaned_);
  // A stream keeps every redraw, so the cursor's moves would only pile up.
  std::vector<CursorMove> unused;
  cleaner_.take_moves(unused);
  return cleaned_.view();
}

std::string_view StreamedText::finish() {
  cleaned_.clear();
  cleaner_.finish(cleaned_);
  return cleaned_.view();
}

StreamChanges StreamedText::changes() const {
  return {omitted_, cleaner_.masked(), repaired_before_gap_ || cleaner_.repaired()};
}

} // namespace holdfast
