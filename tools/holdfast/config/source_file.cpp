#include "tools/holdfast/config/source_file.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/holdfast/config/host_files.hpp"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <memory>

namespace holdfast::cli {
namespace {

constexpr auto nowhere = std::string_view::npos;

/// The name after `coding:` or `coding=` in a comment.
std::string_view coding_in(std::string_view comment) {
  constexpr std::string_view name_letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  constexpr std::size_t mark = std::string_view("coding:").size();
  const std::size_t at = std::min(comment.find("coding:"), comment.find("coding="));
  const std::size_t begin = at == nowhere ? nowhere : comment.find_first_not_of(" \t", at + mark);
  if (begin == nowhere) {
    return {};
  }
  return comment.substr(begin, comment.find_first_not_of(name_letters, begin) - begin);
}

/// Python looks in the first two lines, and no further than the first line of code.
std::string_view declared_coding(std::string_view source) {
  for (int number = 0; number < 2; ++number) {
    const std::string_view line = source.substr(0, source.find('\n'));
    if (const std::size_t first = line.find_first_not_of(" \t\f\r"); first != nowhere) {
      if (line[first] != '#') {
        return {};
      }
      if (const std::string_view name = coding_in(line); !name.empty()) {
        return name;
      }
    }
    source.remove_prefix(std::min(line.size() + 1, source.size()));
  }
  return {};
}

/// Python's name for an encoding, as iconv spells it.
std::string iconv_name(std::string_view coding) {
  std::string name;
  for (const char letter : coding) {
    name += letter == '_'                    ? '-'
            : letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a')
                                             : letter;
  }
  // Emacs adds the kind of line ending, as in `latin-1-unix`, and Python allows it for these.
  const auto is = [&](const std::string& base) { return (name + '-').starts_with(base + '-'); };
  if (name.empty() || name == "utf8" || is("utf-8")) {
    return "utf-8";
  }
  if (is("latin-1") || is("iso-8859-1") || is("iso-latin-1")) {
    return "iso-8859-1";
  }
  return name == "mac-roman" || name == "macroman" ? "macintosh" : name;
}

class Decoder {
public:
  explicit Decoder(const std::string& encoding) {
    iconv_t opened = ::iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) != -1) {
      converter_.reset(opened);
    }
  }

  [[nodiscard]] bool is_known() const { return converter_ != nullptr; }

  /// Empty if `bytes` are not in the encoding.
  std::optional<std::string> decode(std::string bytes) {
    std::string text(4 * bytes.size(), '\0');
    char* from = bytes.data();
    char* to = text.data();
    std::size_t unread = bytes.size();
    std::size_t room = text.size();
    if (::iconv(converter_.get(), &from, &unread, &to, &room) == static_cast<std::size_t>(-1)) {
      return std::nullopt;
    }
    ::iconv(converter_.get(), nullptr, nullptr, &to, &room);
    text.resize(text.size() - room);
    return text;
  }

private:
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, ::iconv_close};
};

/// In Shift JIS, iconv reads these two bytes as a yen sign and an overline, and Python does not.
std::string with_ascii_restored(std::string text, Decoder& decoder) {
  for (const std::string ascii : {"\\", "~"}) {
    const std::string read_as = decoder.decode(ascii).value_or("");
    if (read_as.size() < 2) {
      continue;
    }
    std::string restored;
    std::size_t done = 0;
    for (std::size_t at = 0; (at = text.find(read_as, done)) != nowhere;
         done = at + read_as.size()) {
      restored.append(text, done, at - done).append(ascii);
    }
    text = restored.append(text, done);
  }
  return text;
}

} // namespace

std::string read_source_file(const std::filesystem::path& path) {
  std::string bytes = read_file_bytes(path, limits::document_bytes);
  const std::string coding(declared_coding(bytes));
  const std::string encoding = iconv_name(coding);
  if (encoding == "utf-8") {
    return as_utf8_text(std::move(bytes), path);
  }
  Decoder decoder(encoding);
  const auto text = decoder.is_known() ? decoder.decode(std::move(bytes)) : std::nullopt;
  if (!text) {
    throw UsageError(file_name_for_messages(path) + " declares the coding " + in_quotes(coding) +
                     (decoder.is_known() ? ", and holds bytes that are not valid in it"
                                         : ", which is unknown here") +
                     "; save it as UTF-8 without that line");
  }
  if (text->size() > limits::document_bytes) {
    throw UsageError(file_name_for_messages(path) + " is larger in UTF-8 than the limit of " +
                     std::to_string(limits::document_bytes) + " bytes");
  }
  return as_utf8_text(with_ascii_restored(*text, decoder), path);
}

} // namespace holdfast::cli
