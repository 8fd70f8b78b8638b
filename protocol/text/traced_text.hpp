#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

/// Valid UTF-8 that knows each byte's origin: its offset in the raw output.
class TracedText {
public:
  [[nodiscard]] std::string_view view() const { return text_; }
  [[nodiscard]] std::size_t size() const { return text_.size(); }

  /// An empty `text` only sets the origin of the end.
  void append(std::string_view text, std::uint64_t origin);
  void append(const TracedText& source, std::size_t from, std::size_t to);
  void drop_front(std::size_t count);
  void clear();

  [[nodiscard]] std::uint64_t origin(std::size_t position) const;
  /// The first position whose origin is past `origin`, or the end of the text.
  [[nodiscard]] std::size_t position_after(std::uint64_t origin) const;
  /// Whether raw bytes were taken out or replaced just before `position`.
  [[nodiscard]] bool has_seam(std::size_t position) const;

  /// The nearest start of a character, or the end of the text.
  [[nodiscard]] std::size_t round_down(std::size_t position) const;
  [[nodiscard]] std::size_t round_up(std::size_t position) const;

private:
  /// From here to the next seam, text and raw output advance together.
  struct Seam {
    std::size_t position;
    std::uint64_t origin;
  };

  [[nodiscard]] std::vector<Seam>::const_iterator seam_after(std::size_t position) const;
  [[nodiscard]] bool inside_character(std::size_t position) const;

  std::string text_;
  std::vector<Seam> seams_;
};

} // namespace holdfast
