#include "protocol/model/json_view.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"

#include <array>
#include <charconv>
#include <cstdint>
#include <limits>
#include <optional>

namespace holdfast {
namespace {

constexpr std::string_view escape_letters = "\"\\/bfnrt";
constexpr std::string_view escape_meanings = "\"\\/\b\f\n\r\t";

/// The code unit of the `\uXXXX` that `text` begins with.
std::optional<std::uint32_t> leading_code_unit(std::string_view text) {
  std::uint32_t unit = 0;
  if (text.size() < 6 || !text.starts_with("\\u") ||
      std::from_chars(text.data() + 2, text.data() + 6, unit, 16).ptr != text.data() + 6) {
    return std::nullopt;
  }
  return unit;
}

void append_utf8(std::string& out, std::uint32_t point) {
  constexpr std::array<std::uint32_t, 4> leads{0x00, 0xC0, 0xE0, 0xF0};
  unsigned more = 0;
  for (const std::uint32_t bound : {0x80U, 0x800U, 0x10000U}) {
    more += point >= bound ? 1 : 0;
  }
  out += static_cast<char>(leads.at(more) | (point >> (6 * more)));
  while (more-- > 0) {
    out += static_cast<char>(0x80U | ((point >> (6 * more)) & 0x3FU));
  }
}

/// Decodes the valid escape that `text` begins with, and returns its length.
std::size_t append_unescaped(std::string& out, std::string_view text) {
  const auto first = leading_code_unit(text);
  if (!first) {
    out += escape_meanings[escape_letters.find(text[1])];
    return 2;
  }
  const std::uint32_t second = leading_code_unit(text.substr(6)).value_or(0);
  if ((*first & 0xFC00U) == 0xD800 && (second & 0xFC00U) == 0xDC00) {
    append_utf8(out, 0x10000 + ((*first & 0x3FFU) << 10U) + (second & 0x3FFU));
    return 12;
  }
  append_utf8(out, *first);
  return 6;
}

/// Walks RFC 8259's grammar and builds nothing.
class Scanner {
public:
  explicit Scanner(std::string_view text) : text_(text) {}

  /// `limits::json_depth` bounds the recursion.
  std::string_view value() {
    skip_space();
    const std::size_t from = at_;
    if (take('"')) {
      rest_of_string();
    } else if (take('{')) {
      rest_of_container('}');
    } else if (take('[')) {
      rest_of_container(']');
    } else if (!take("true") && !take("false") && !take("null")) {
      number();
    }
    return text_.substr(from, at_ - from);
  }

  /// Also takes the colon.
  std::string_view key() {
    if (!take_punctuation('"')) {
      fail("expected a key in double quotes");
    }
    const std::size_t from = at_ - 1;
    rest_of_string();
    const std::string_view key = text_.substr(from, at_ - from);
    if (!take_punctuation(':')) {
      fail("expected ':'");
    }
    return key;
  }

  bool take_punctuation(char letter) {
    skip_space();
    return take(letter);
  }

  void expect_end() {
    skip_space();
    if (at_ != text_.size()) {
      fail("unexpected text after the value");
    }
  }

private:
  [[noreturn]] void fail(const std::string& problem) const {
    throw JsonError(problem + (at_ < text_.size() ? " at byte " + std::to_string(at_ + 1)
                                                  : " at the end of the text"));
  }

  [[nodiscard]] char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  bool take(char letter) {
    const bool found = peek() == letter;
    at_ += found ? 1 : 0;
    return found;
  }

  bool take(std::string_view word) {
    const bool found = text_.substr(at_).starts_with(word);
    at_ += found ? word.size() : 0;
    return found;
  }

  void skip_space() {
    while (peek() <= ' ' && (take(' ') || take('\n') || take('\r') || take('\t'))) {
    }
  }

  void digits(const char* problem) {
    const std::size_t from = at_;
    while (peek() >= '0' && peek() <= '9') {
      ++at_;
    }
    if (at_ == from) {
      fail(problem);
    }
  }

  void number() {
    take('-');
    if (!take('0')) {
      digits("expected a value");
    }
    if (take('.')) {
      digits("expected a digit");
    }
    if (take('e') || take('E')) {
      if (!take('+')) {
        take('-');
      }
      digits("expected an exponent");
    }
  }

  void rest_of_string() {
    for (;;) {
      at_ += plain_json_prefix({text_.data() + at_, text_.size() - at_});
      if (take('"')) {
        return;
      }
      const auto byte = static_cast<unsigned char>(peek());
      if (byte < 0x20) {
        fail(at_ < text_.size() ? "unescaped control character" : "unfinished string");
      }
      if (leading_code_unit(text_.substr(at_))) {
        at_ += 6;
      } else if (at_ + 1 < text_.size() &&
                 escape_letters.find(text_[at_ + 1]) != std::string_view::npos) {
        at_ += 2;
      } else {
        fail("invalid escape");
      }
    }
  }

  void rest_of_container(char closer) {
    if (++depth_ > limits::json_depth) {
      fail("nested deeper than the limit of " + std::to_string(limits::json_depth) + " levels");
    }
    if (!take_punctuation(closer)) {
      do {
        if (closer == '}') {
          key();
        }
        value();
      } while (take_punctuation(','));
      if (!take_punctuation(closer)) {
        fail(std::string("expected ',' or '") + closer + "'");
      }
    }
    --depth_;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
};

} // namespace

JsonView JsonView::parse(std::string_view text) {
  Scanner scanner(text);
  const JsonView view(scanner.value());
  scanner.expect_end();
  if (!is_utf8(text)) {
    throw JsonError("the text is not valid UTF-8");
  }
  return view;
}

std::vector<JsonView::Member> JsonView::salvage(std::string_view text) {
  std::vector<Member> members;
  Scanner scanner(text);
  try {
    for (bool more = scanner.take_punctuation('{'); more;) {
      members.emplace_back(JsonView(scanner.key()).string(), JsonView("null"));
      const std::string_view value = scanner.value();
      // Without the comma, a number may have been cut short.
      more = scanner.take_punctuation(',');
      if (is_utf8(value) && (more || scanner.take_punctuation('}'))) {
        members.back().second = JsonView(value);
      }
    }
  } catch (const JsonError&) {
    return members;
  }
  return members;
}

JsonView::Kind JsonView::kind() const {
  switch (raw_.front()) {
  case 'n':
    return Kind::null;
  case 't':
  case 'f':
    return Kind::boolean;
  case '"':
    return Kind::string;
  case '[':
    return Kind::array;
  case '{':
    return Kind::object;
  default:
    return Kind::number;
  }
}

double JsonView::number() const {
  double value = std::numeric_limits<double>::quiet_NaN();
  std::from_chars(raw_.data(), raw_.data() + raw_.size(), value);
  return value;
}

std::string JsonView::string() const {
  std::string_view rest = raw_.substr(1, raw_.size() - 2);
  if (rest.find('\\') == std::string_view::npos) {
    return std::string(rest);
  }
  std::string out;
  out.reserve(rest.size());
  for (auto escape = rest.find('\\'); escape != std::string_view::npos; escape = rest.find('\\')) {
    out += rest.substr(0, escape);
    rest.remove_prefix(escape + append_unescaped(out, rest.substr(escape)));
  }
  out += rest;
  return out;
}

std::vector<JsonView> JsonView::items(std::size_t most) const {
  std::vector<JsonView> items;
  Scanner scanner(raw_.substr(1));
  while (items.size() < most && !scanner.take_punctuation(']')) {
    items.push_back(JsonView(scanner.value()));
    scanner.take_punctuation(',');
  }
  return items;
}

std::vector<JsonView::Member> JsonView::members() const {
  std::vector<Member> members;
  members.reserve(4);
  Scanner scanner(raw_.substr(1));
  while (!scanner.take_punctuation('}')) {
    std::string key = JsonView(scanner.key()).string();
    members.emplace_back(std::move(key), JsonView(scanner.value()));
    scanner.take_punctuation(',');
  }
  return members;
}

std::vector<JsonView::RawMember> JsonView::parse_object(std::string_view text) {
  Scanner scanner(text);
  if (!is_utf8(text) || !scanner.take_punctuation('{')) {
    throw JsonError("expected a JSON object");
  }
  std::vector<RawMember> members;
  members.reserve(16);
  if (!scanner.take_punctuation('}')) {
    do {
      const std::string_view key = scanner.key();
      members.emplace_back(key.substr(1, key.size() - 2), JsonView(scanner.value()));
    } while (scanner.take_punctuation(','));
    if (!scanner.take_punctuation('}')) {
      throw JsonError("the object is cut short or damaged");
    }
  }
  scanner.expect_end();
  return members;
}

std::string_view describe_kind(JsonView::Kind kind) {
  constexpr std::array<std::string_view, 6> names{"null",     "a boolean", "a number",
                                                  "a string", "an array",  "an object"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

} // namespace holdfast
