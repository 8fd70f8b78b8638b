#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

namespace holdfast {

/// A match of a rule: where the secrets are in the text that it was given.
struct ReaderResult {
  std::vector<std::string_view> secrets;
  /// Set if more bytes could change the verdict. No secret can start before this offset.
  std::optional<std::size_t> undecided;
};

/// Reads a text that may go on. It only moves forward, and notes where it stood when it first
/// looked past the end, so a parser that uses it needs no code of its own for incomplete input.
class Lookahead {
public:
  explicit Lookahead(std::string_view text) : text_(text) {}

  /// The byte that far ahead, or 0 past the end.
  char peek(std::size_t ahead = 0) {
    if (position_ + ahead < text_.size())
      return text_[position_ + ahead];
    if (!reading_.undecided)
      reading_.undecided =
          reading_.secrets.empty()
              ? position_
              : static_cast<std::size_t>(reading_.secrets.front().data() - text_.data());
    return '\0';
  }
  /// The length of `literal` if it comes that far ahead, in any case; otherwise 0.
  std::size_t sees(std::string_view literal, std::size_t ahead = 0);
  /// How many bytes of one kind come that far ahead, up to `most`.
  std::size_t count(bool (*kind)(char), std::size_t most, std::size_t ahead = 0);
  /// Bytes that have been looked at already.
  [[nodiscard]] std::string_view view(std::size_t length, std::size_t ahead = 0) const {
    return text_.substr(position_ + ahead, length);
  }

  /// Moves forward by `length` bytes, and returns whether that was more than none.
  bool advance(std::size_t length) {
    position_ += length;
    return length > 0;
  }
  bool skip(std::string_view literal) { return advance(sees(literal)); }
  bool skip(bool (*kind)(char), std::size_t most) { return advance(count(kind, most)); }
  void take_secret(std::size_t length) {
    reading_.secrets.push_back(view(length));
    advance(length);
  }

  [[nodiscard]] ReaderResult finish() && { return std::move(reading_); }

private:
  std::string_view text_;
  std::size_t position_ = 0;
  ReaderResult reading_;
};

} // namespace holdfast
