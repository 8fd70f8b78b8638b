#include "protocol/text/written_value.hpp"

#include "protocol/text/ascii.hpp"

#include <limits>

namespace holdfast {
namespace {

using namespace ascii;

constexpr std::size_t sample_bytes = 96;
/// A quote in JSON that is nested four deep has this many before it.
constexpr std::size_t most_backslashes = 15;
constexpr std::size_t deepest_indent = 120;

bool is_backslash(char c) {
  return c == '\\';
}

/// The length of a `\n`, `\r` or `\t` that is written out, or 0.
std::size_t quoted_space_length(Lookahead& text, std::size_t ahead) {
  const std::size_t backslashes = text.count(is_backslash, most_backslashes, ahead);
  return backslashes > 0 && is_among(text.peek(ahead + backslashes), "nrt") ? backslashes + 1 : 0;
}

/// Whether `&name=` comes that far ahead, in a URL that is itself encoded in another.
bool begins_encoded_field(Lookahead& text, std::size_t ahead) {
  return text.sees("%26", ahead) > 0 &&
         text.sees("%3d", ahead + 3 + text.count(is_name_part, 32, ahead + 3)) > 0;
}

} // namespace

std::size_t quote_length(Lookahead& text, std::size_t ahead) {
  const std::size_t backslashes = text.count(is_backslash, most_backslashes, ahead);
  const char c = text.peek(ahead + backslashes);
  if (c == '"' || c == '\'')
    return backslashes + 1;
  if (c == '&' || c == '%' || (c == 'u' && backslashes > 0))
    for (const std::string_view quote : {"&quot;", "&apos;", "&#x27;", "&#x22;", "&#39;", "&#039;",
                                         "&#34;", "%22", "u0022", "u0027"})
      if (text.sees(quote, ahead + backslashes) > 0)
        return backslashes + quote.size();
  return 0;
}

void skip_white_space(Lookahead& text) {
  text.skip(is_space, deepest_indent);
  for (int breaks = 0; breaks < 2 && text.advance(quoted_space_length(text, 0)); ++breaks)
    text.skip(is_space, deepest_indent);
}

WrittenValue::WrittenValue(Lookahead& text, BareCharset bare, bool may_be_phrase)
    : text_(text), bare_(bare), may_be_phrase_(may_be_phrase) {
  const std::size_t prefix = is_among(text.peek(), "bfru") && quote_length(text, 1) > 0 ? 1 : 0;
  std::size_t length = text.peek() == '`' ? 1 : quote_length(text, prefix);
  if (length == 1 && text.peek(prefix + 1) == text.peek(prefix) &&
      text.peek(prefix + 2) == text.peek(prefix))
    length = 3;
  quote_ = text.view(length, prefix);
  text.advance(prefix + length);
  measure(sample_bytes);
}

WrittenValue::WrittenValue(Lookahead& text, std::string_view closing, bool may_be_phrase)
    : text_(text), bare_(BareCharset::line), may_be_phrase_(may_be_phrase), quote_(closing) {
  measure(sample_bytes);
}

void WrittenValue::take_as_secret() {
  measure(std::numeric_limits<std::size_t>::max());
  text_.take_secret(length_);
  close();
}

void WrittenValue::pass_over() {
  text_.advance(length_);
  close();
}

void WrittenValue::close() {
  if (quoted())
    text_.advance(quote_length(text_));
}

void WrittenValue::measure(std::size_t most) {
  for (char c = 0; length_ < most && (c = text_.peek(length_)) != '\0';) {
    if (is_alphanumeric(c)) {
      ++length_;
    } else if (const std::size_t escape = quoted() ? escape_length(length_) : 0; escape > 0) {
      length_ += escape;
    } else {
      // A quote that is never closed must not hide the rest of a long line.
      const bool ends_words = is_space(c) && (!may_be_phrase_ || length_ >= sample_bytes);
      if (ends_words || (quoted() ? ends_quoted(length_) : ends_bare(length_)))
        return;
      ++length_;
    }
  }
}

/// The length of an escaped backslash or quote, which does not end the value, or 0.
std::size_t WrittenValue::escape_length(std::size_t at) const {
  if (quote_ == "'" && text_.peek(at) == '\'')
    return text_.sees(R"('"'"')", at);
  // Each level of nesting doubles the backslashes.
  const std::size_t unit = leading(quote_, is_backslash).size() + 1;
  const std::size_t backslashes = text_.count(is_backslash, 2 * unit, at);
  if (backslashes == 2 * unit)
    return backslashes;
  return backslashes == 2 * unit - 1 && text_.peek(at + backslashes) == quote_.back()
             ? backslashes + 1
             : 0;
}

bool WrittenValue::ends_quoted(std::size_t at) const {
  if (is_among(text_.peek(at), "\r\n"))
    return true;
  // A key that was read from a file keeps its newline.
  const std::size_t end = at + quoted_space_length(text_, at);
  for (std::size_t i = 0; i < quote_.size(); ++i)
    if (text_.peek(end + i) != quote_[i])
      return false;
  return true;
}

bool WrittenValue::ends_bare(std::size_t at) const {
  const char c = text_.peek(at);
  if (is_space(c))
    return true;
  if (bare_ == BareCharset::line)
    return c == ';' && (begins_field(at + 1) || is_space(text_.peek(at + 1)));
  if (begins_encoded_field(text_, at))
    return true;
  if (bare_ == BareCharset::token)
    return is_non_ascii(c) || is_among(c, "\"'`\\,;&<>()[]{}|") || quote_length(text_, at) > 0;
  if (const std::size_t quote = c == '`' ? 1 : quote_length(text_, at); quote > 0)
    return !is_alphanumeric(text_.peek(at + quote));
  if (quoted_space_length(text_, at) > 0 || text_.sees("</", at) > 0 || text_.sees("<br", at) > 0)
    return true;
  if (const std::size_t entity = text_.sees("&amp;", at); entity > 0)
    return begins_field(at + entity);
  if (c == ';' &&
      text_.view(at).substr(at - std::min<std::size_t>(at, 4)).find('&') != std::string_view::npos)
    return false;
  if (is_among(c, "&;,|") && begins_field(at + 1))
    return true;
  // Brackets, commas and colons at the very end belong to the text around the value.
  const std::size_t closers =
      text_.count([](char mark) { return is_among(mark, ")]}>,;:"); }, 8, at);
  const char next = text_.peek(at + closers);
  return closers > 0 && (next == '\0' || is_space(next) || is_among(next, "\"'\\"));
}

bool WrittenValue::begins_field(std::size_t at) const {
  const std::size_t name = text_.count([](char c) { return is_name_part(c) || c == ' '; }, 32, at);
  return name > 0 && text_.peek(at + name) == '=' && is_letter(text_.peek(at)) &&
         (name > 2 || is_lower(text_.peek(at)));
}

std::string without_entities(std::string_view value) {
  std::string result;
  for (std::size_t length = 0; !value.empty(); value.remove_prefix(length)) {
    length = 1;
    char c = value[0];
    if (c == '&')
      for (const auto& [entity, meaning] : {std::pair<std::string_view, char>{"&amp;", '&'},
                                            {"&lt;", '<'},
                                            {"&gt;", '>'},
                                            {"&#x3C;", '<'},
                                            {"&quot;", '"'},
                                            {"&#x27;", '\''},
                                            {"&#39;", '\''}})
        if (value.starts_with(entity)) {
          length = entity.size();
          c = meaning;
        }
    result += c;
  }
  return result;
}

} // namespace holdfast
