#include "protocol/base/json_view.hpp"

#include "protocol/base/json_fields.hpp"
#include "protocol/base/limits.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

namespace holdfast {
namespace {

/// The length of the valid escape that `text` begins with, or 0.
std::size_t escape_bytes(std::string_view text) {
  if (text.size() >= 6 && text[1] == 'u') {
    return text.substr(2, 4).find_first_not_of("0123456789abcdefABCDEF") == text.npos ? 6 : 0;
  }
  return text.size() >= 2 && std::string_view("\"\\/bfnrt").find(text[1]) != text.npos ? 2 : 0;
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
    const auto is_special = [](unsigned char byte) {
      return byte < 0x20 || byte == '"' || byte == '\\';
    };
    for (;;) {
      at_ = static_cast<std::size_t>(std::find_if(text_.begin() + at_, text_.end(), is_special) -
                                     text_.begin());
      if (take('"')) {
        return;
      }
      if (peek() != '\\') {
        fail(at_ < text_.size() ? "unescaped control character" : "unfinished string");
      }
      const std::size_t bytes = escape_bytes(text_.substr(at_));
      if (bytes == 0) {
        fail("invalid escape");
      }
      at_ += bytes;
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
  if (raw_.find('\\') == std::string_view::npos) {
    return std::string(raw_.substr(1, raw_.size() - 2));
  }
  return std::move(parse_json(raw_).get_ref<std::string&>());
}

std::optional<std::string> JsonView::exact_string() const {
  std::string text = string();
  // Only a text with U+FFFD in it may have been mended.
  const bool mended =
      text.find("\xEF\xBF\xBD") != std::string::npos && !nlohmann::json::accept(raw_);
  return mended ? std::nullopt : std::optional(std::move(text));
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

std::string_view describe_kind(JsonView::Kind kind) {
  constexpr std::array<std::string_view, 6> names{"null",     "a boolean", "a number",
                                                  "a string", "an array",  "an object"};
  return names.at(static_cast<std::size_t>(kind));
}

} // namespace holdfast
