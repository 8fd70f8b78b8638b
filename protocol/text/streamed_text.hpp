#pragma once

#include "protocol/schema/request.hpp"
#include "protocol/text/captured_text.hpp"
#include "protocol/text/text_cleaner.hpp"

namespace holdfast {

/// A text of any length on its way to a caller. It is cleaned as a `CapturedText` is, unless it is
/// `raw`, and none of it is kept.
class StreamedText {
public:
  StreamedText(Secrets secrets, bool raw);

  /// Takes the bytes that begin at `offset`, which may repeat earlier ones or leave a gap. These
  /// two return what has become safe to show, valid until the next call and while `bytes` is.
  std::string_view add(std::uint64_t offset, std::string_view bytes);
  std::string_view finish();

  [[nodiscard]] StreamChanges changes() const;

private:
  Secrets secrets_;
  bool raw_;
  TextCleaner cleaner_;
  TracedText cleaned_;
  std::uint64_t end_ = 0;
  std::uint64_t omitted_ = 0;
  bool repaired_before_gap_ = false;
};

} // namespace holdfast
