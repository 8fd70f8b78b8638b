#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace holdfast {

/// Appends `line`, unless it is empty, at the start of a line.
void add_line(std::string& text, std::string_view line);

/// At most `limit` bytes, or only a marker if even that is longer: the first 40% and the last 60%.
/// The marker's count includes what markers in the omitted part stood for.
std::string cut_middle(std::string_view text, std::size_t limit);

/// Lines that share one limit. The long ones are cut to equal lengths, so none crowds out another.
class TextLayout {
public:
  /// Holdfast's own words, which are never cut.
  void add_words(std::string words);
  /// A text of the cell's, which must outlive the layout.
  void add_text(std::string_view text);

  /// What `join` would give without a limit has at most this size.
  [[nodiscard]] std::size_t size() const;
  /// Passes a `limit` only if that leaves the cell's texts next to nothing.
  [[nodiscard]] std::string join(std::size_t limit) const;

private:
  struct Part {
    std::string words;
    std::string_view text;
  };

  [[nodiscard]] std::size_t longest_text(std::size_t limit) const;

  std::vector<Part> parts_;
};

} // namespace holdfast
