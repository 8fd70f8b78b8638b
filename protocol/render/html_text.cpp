#include "protocol/render/html_text.hpp"

#include "protocol/text/ascii.hpp"

#include <array>
#include <charconv>

namespace holdfast {
namespace {

constexpr std::string_view block_tags =
    "address article aside blockquote br caption dd details div dl dt figcaption figure footer h1 "
    "h2 h3 h4 h5 h6 header hr li ol p pre section summary table text tr ul";
/// A longer address or description is data, such as an image in base64.
constexpr std::size_t longest_attribute = 500;

std::string utf8_of(std::uint32_t code) {
  const std::size_t following = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr std::array<std::uint32_t, 4> leads{0, 0xC0, 0xE0, 0xF0};
  std::string bytes(1, static_cast<char>(leads.at(following) | code >> (6 * following)));
  for (std::size_t left = following; left-- > 0;) {
    bytes += static_cast<char>(0x80 | (code >> (6 * left) & 0x3F));
  }
  return bytes;
}

/// For the name between `&` and `;`. Empty if it is unknown or stands for a control character.
std::string entity_text(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> named{
      {{"amp", "&"}, {"lt", "<"}, {"gt", ">"}, {"quot", "\""}, {"apos", "'"}, {"nbsp", " "}}};
  if (!name.starts_with('#')) {
    const auto* found = std::ranges::find(named, name, &decltype(named)::value_type::first);
    return found == named.end() ? "" : std::string(found->second);
  }
  const bool hex = name.starts_with("#x") || name.starts_with("#X");
  name.remove_prefix(hex ? 2 : 1);
  std::uint32_t code = 0;
  const char* end = name.data() + name.size();
  const bool whole = std::from_chars(name.data(), end, code, hex ? 16 : 10).ptr == end;
  const bool shows = (code >= ' ' && code <= '~') || (code >= 0xA0 && code < 0xD800) ||
                     (code >= 0xE000 && code <= 0x10FFFF);
  return whole && shows ? utf8_of(code) : "";
}

std::string_view attribute_of(std::string_view tag, std::string_view name) {
  for (const char quote : {'"', '\''}) {
    const std::string opening = " " + std::string(name) + '=' + quote;
    if (const std::size_t at = tag.find(opening); at != std::string_view::npos) {
      std::string_view value = tag.substr(at + opening.size());
      value = value.substr(0, value.find(quote));
      const bool useful = value.size() <= longest_attribute && !value.starts_with('#') &&
                          !value.starts_with("data:");
      return useful ? value : "";
    }
  }
  return {};
}

class HtmlReader {
public:
  explicit HtmlReader(std::string_view html) : rest_(html) {}

  std::string read() && {
    while (!rest_.empty()) {
      if (rest_.starts_with("<!--")) {
        skip_past("-->");
      } else if (at_tag()) {
        read_tag();
      } else {
        const std::string_view words = rest_.substr(0, rest_.find('<', 1));
        add_words(in_player_ ? "" : words);
        rest_.remove_prefix(words.size());
      }
    }
    text_.erase(text_.find_last_not_of(" \n") + 1);
    return std::move(text_);
  }

private:
  [[nodiscard]] bool at_tag() const {
    return rest_.size() > 1 && rest_[0] == '<' &&
           (ascii::is_letter(rest_[1]) || ascii::is_among(rest_[1], "/!?"));
  }

  /// `ending` is in lower case, and matches any.
  void skip_past(std::string_view ending) {
    const auto* found = std::search(rest_.begin(), rest_.end(), ending.begin(), ending.end(),
                                    [](char c, char wanted) { return ascii::lower(c) == wanted; });
    rest_.remove_prefix(
        std::min(rest_.size(), static_cast<std::size_t>(found - rest_.begin()) + ending.size()));
  }

  std::string_view take_tag() {
    std::size_t end = 1;
    for (; end < rest_.size() && rest_[end] != '>'; ++end) {
      if (rest_[end - 1] == '=' && ascii::is_among(rest_[end], "\"'")) {
        end = std::min(rest_.find(rest_[end], end + 1), rest_.size() - 1);
      }
    }
    const std::string_view tag = rest_.substr(1, end - 1);
    rest_.remove_prefix(std::min(end + 1, rest_.size()));
    return tag;
  }

  void read_tag() {
    const std::string_view tag = take_tag();
    const bool closes = tag.starts_with('/');
    const std::string name =
        ascii::lower(ascii::leading(tag.substr(closes ? 1 : 0), ascii::is_name_part));
    if (name == "pre") {
      preformatted_ = !closes;
    } else if (name == "audio" || name == "video") {
      in_player_ = !closes && !tag.ends_with('/');
    }
    if (ascii::is_listed(name, block_tags)) {
      // A block inside a table's cell must not break the row.
      in_row_&& name != "tr" && name != "table" ? add_words(" ") : end_line();
    } else if (!closes) {
      open(name, tag);
    } else if (name == "a" && !link_.empty() && !text_.ends_with(link_)) {
      add_words(" (" + std::string(link_) + ")");
    }
    if (closes && name == "a") {
      link_ = {};
    }
  }

  void open(const std::string& name, std::string_view tag) {
    if (ascii::is_listed(name, "script style metadata") && !tag.ends_with('/')) {
      skip_past("</" + name);
      skip_past(">");
    } else if (name == "td" || name == "th") {
      add_words(in_row_ ? " | " : "");
      in_row_ = true;
    } else if (name == "a") {
      link_ = attribute_of(tag, "href");
    } else if (ascii::is_listed(name, "img iframe video audio source")) {
      const std::string_view alt = attribute_of(tag, "alt");
      if (const auto label = alt.empty() ? attribute_of(tag, "src") : alt; !label.empty()) {
        add_words("(" + name + ": " + std::string(label) + ")");
      }
    }
  }

  void add_words(std::string_view words) {
    constexpr std::size_t longest_entity = 10;
    for (std::size_t at = 0; at < words.size(); ++at) {
      if (words[at] == '&') {
        const std::size_t length = words.substr(at + 1, longest_entity).find(';');
        const std::string meant =
            length == std::string_view::npos ? "" : entity_text(words.substr(at + 1, length));
        text_ += meant.empty() ? "&" : meant;
        at += meant.empty() ? 0 : length + 1;
      } else if (preformatted_ || !ascii::is_space(words[at])) {
        text_ += words[at];
      } else if (!text_.empty() && !ascii::is_space(text_.back())) {
        text_ += ' ';
      }
    }
  }

  void end_line() {
    in_row_ = false;
    text_.erase(text_.find_last_not_of(' ') + 1);
    if (!text_.empty() && !text_.ends_with('\n')) {
      text_ += '\n';
    }
  }

  std::string_view rest_;
  std::string text_;
  std::string_view link_;
  bool in_row_ = false;
  bool preformatted_ = false;
  /// The words in a player are for a browser that can't play it.
  bool in_player_ = false;
};

} // namespace

std::string text_in_html(std::string_view html) {
  return HtmlReader(html).read();
}

} // namespace holdfast
