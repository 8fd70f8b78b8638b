#include "protocol/text/value_shapes.hpp"

#include "protocol/text/ascii.hpp"

#include <array>

namespace holdfast {
namespace {

using namespace ascii;

/// For each letter, those that seldom follow it in a word. Two in five random pairs are listed.
constexpr std::array<std::string_view, 26> seldom_after{"ajoq",
                                                        "cdfghkmnpqvwxz",
                                                        "bdfgjmnpqvwxz",
                                                        "cfhjkpqtwxz",
                                                        "jz",
                                                        "bcdghjkmnpqvwxz",
                                                        "bcdfjkpqvwxz",
                                                        "bcdfghjkpqvwxz",
                                                        "hijuwy",
                                                        "bcdfghjklmnpqrtvwxyz",
                                                        "bcdfgjkmpqtvwxz",
                                                        "hjnqrwxz",
                                                        "cdfghjkqrtvwxz",
                                                        "hjqwxz",
                                                        "hqz",
                                                        "bcfgjkmnqvwxz",
                                                        "abcdefghijkmnopqrstvwxyz",
                                                        "hjqxz",
                                                        "bdgjrvxz",
                                                        "bdgjkqvxz",
                                                        "hjkquvwyz",
                                                        "bcdfghjklmnpqrstvwxyz",
                                                        "bcdfgjkmpqtuvwxyz",
                                                        "bdfghjklmnqrsuvwxz",
                                                        "fghjkquvxy",
                                                        "bcdfghjklmnpqrstvwx"};

std::size_t odd_pairs(std::string_view letters) {
  std::size_t count = 0;
  for (std::size_t i = 1; i < letters.size(); ++i)
    if (is_among(lower(letters[i]),
                 seldom_after[static_cast<std::size_t>(lower(letters[i - 1]) - 'a')]))
      ++count;
  return count;
}

/// The number or word at the start of `text`, which begins with a letter or a digit.
std::string_view first_piece(std::string_view text) {
  if (is_digit(text[0]))
    return leading(text, is_digit);
  const std::size_t capitals = leading(text, is_upper).size();
  const std::size_t small = leading(text.substr(capitals), is_lower).size();
  // In `APIKey` the last capital begins the next word.
  return text.substr(0, capitals > 1 && small > 1 ? capitals - 1 : capitals + small);
}

template <typename Visitor> void for_each_run(std::string_view text, Visitor visit) {
  while (!text.empty()) {
    const std::string_view run = leading(text, is_alphanumeric);
    if (!run.empty())
      visit(run);
    text.remove_prefix(std::min(text.size(), run.size() + 1));
  }
}

template <typename Visitor> void for_each_piece(std::string_view text, Visitor visit) {
  for_each_run(text, [&](std::string_view run) {
    while (!run.empty()) {
      const std::string_view piece = first_piece(run);
      visit(piece);
      run.remove_prefix(piece.size());
    }
  });
}

bool is_word(std::string_view piece) {
  return piece.size() >= 3 && !is_digit(piece[0]) && odd_pairs(piece) * 5 < piece.size() &&
         has_any_of(piece, "aeiouyAEIOUY") && (piece.size() >= 5 || is_lower(piece[1]));
}

/// Has both cases, and less than a third of it is in words long enough to be no accident.
bool is_jumble(std::string_view value) {
  std::size_t in_words = 0;
  for_each_piece(value, [&](std::string_view piece) {
    in_words += piece.size() >= 4 && is_word(piece) ? piece.size() : 0;
  });
  return in_words * 3 < value.size() && has(value, is_lower) && has(value, is_upper);
}

/// Whether unbroken letters and digits read as `resnet50`, `HTTPServer`, `v2` or `20240101` do.
bool is_readable(std::string_view run) {
  std::size_t pieces = 0, numbers = 0, letters = 0, in_words = 0, oddities = 0;
  for_each_piece(run, [&](std::string_view piece) {
    ++pieces;
    if (is_digit(piece[0])) {
      ++numbers;
      return;
    }
    letters += piece.size();
    in_words += is_word(piece) ? piece.size() : 0;
    oddities += odd_pairs(piece) + (piece.size() < 3 ? 1 : 0);
  });
  const bool is_abbreviation =
      pieces <= 2 && (run.size() <= 7 || (letters <= 4 && is_digit(run.back())));
  const bool is_mostly_words = in_words * 10 >= run.size() * 7;
  const bool can_be_said = numbers <= 1 && oddities * 5 <= letters + 2 &&
                           (letters < 12 || in_words * 2 >= letters || pieces == 1);
  return is_abbreviation || is_mostly_words || can_be_said;
}

/// Whether a name's digits are like those of `token_v2` or `self.sha256.digest`. People add longer
/// numbers, such as years, to passwords.
bool has_digits_of_a_name(std::string_view name) {
  const auto both_digits = [](char a, char b) { return is_digit(a) && is_digit(b); };
  const bool has_long_number = std::ranges::adjacent_find(name, both_digits) != name.end();
  return !is_upper(name[0]) &&
         (has_long_number ? contains(name, ".") && is_letter(name.back()) : has_any_of(name, "._"));
}

bool is_identifier_part(char c) {
  return is_alphanumeric(c) || c == '_' || c == '.';
}

} // namespace

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for_each_piece(text, [&](std::string_view piece) {
    if (!is_digit(piece[0]))
      words.push_back(lower(piece));
  });
  return words;
}

bool looks_random(std::string_view value) {
  // Long hexadecimal text is random, although its short groups could pass for abbreviations.
  if (value.size() >= 32 && only_of(value, "0123456789abcdef-") && has(value, is_digit) &&
      has(value, is_letter))
    return true;
  // The `+` and `/` of base64 also split it into short groups that could pass for abbreviations.
  if (value.size() >= 24 && !has_any_of(value, "-_.: ") && has(value, is_digit) && is_jumble(value))
    return true;
  std::size_t unreadable = 0;
  std::size_t in_words = 0;
  for_each_run(value, [&](std::string_view run) {
    if (!is_readable(run))
      unreadable += run.size();
    else if (run.size() >= 3 && has(run, is_letter))
      in_words += run.size();
  });
  return unreadable >= 16 || (unreadable >= 7 && unreadable > in_words);
}

bool looks_scrambled(std::string_view value) {
  return value.size() >= 10 && is_jumble(value) && !only(value, is_identifier_part) &&
         !has(value, is_space) && !has(value, is_non_ascii);
}

bool is_opaque(std::string_view value, std::size_t shortest) {
  const auto fits = [](char c) { return is_name_part(c) || is_among(c, "+/=.~%:|"); };
  const std::string_view unpadded = value.substr(0, value.find_last_not_of('=') + 1);
  if (value.size() < shortest || !only(value, fits) || contains(value, "::") ||
      contains(value, "%20") || contains(unpadded, "="))
    return false;
  // A short value needs more signs of randomness, or a name such as `ResNet50V2` would pass.
  const bool is_telling = has(value, is_digit)
                              ? value.size() >= 12 || words_of(value).size() >= 4
                              : value.size() >= shortest_key && !is_protein_sequence(value);
  return is_telling && looks_random(value);
}

bool is_quantity(std::string_view value) {
  if (const std::string text = lower(value); text.starts_with("0x"))
    return text.size() <= 18 && only_of(text.substr(2), "0123456789abcdeful");
  // No count or measurement is this long, but a key made of digits is.
  if (!has(value, is_digit) || (value.size() > 20 && only(value, is_digit)))
    return false;
  const bool marks_fit = std::ranges::all_of(value, [](char c) {
    return is_alphanumeric(c) || is_non_ascii(c) || is_among(c, " +-.,:/_%~()[]");
  });
  const auto is_unit = [](const std::string& word) {
    return is_listed(
        word, "e x k m b g t z s h d w v f j l n a ns us ms sec secs second seconds min mins "
              "minute minutes hr hrs hour hours day days week weeks month months year years kb mb "
              "gb tb kib mib gib ki mi gi bit bits byte bytes bps kbps mbps hz khz mhz ghz flops "
              "gflops tflops it tok toks token tokens step steps chars px nm um mm cm km mg kg ml "
              "db pct usd eur rc dev post alpha beta am pm utc gmt st nd rd th jan feb mar apr may "
              "jun jul aug sep oct nov dec mon tue wed thu fri sat sun");
  };
  const std::vector<std::string> words = words_of(value);
  // Random letters and digits could all be units too, but no quantity has so many in one piece.
  const bool few = words.size() <= (only(value, is_alphanumeric) && !is_digit(value[0]) ? 1 : 3) ||
                   has_any_of(value, " :");
  return marks_fit && few && std::ranges::all_of(words, is_unit);
}

bool is_nucleotide_sequence(std::string_view value) {
  return only_of(value, "ACGTUNacgtun-");
}

bool is_protein_sequence(std::string_view value) {
  return only_of(value, "ACDEFGHIKLMNPQRSTVWYX-*");
}

bool is_placeholder(std::string_view value) {
  if (only_of(value, "*xX.-_#?") || value == "%s" || value == "%d" || contains(value, "****") ||
      contains(value, "•") || contains(value, "...") || contains(value, "…") ||
      value.starts_with("[REDACTED"))
    return true;
  if (value.starts_with("$(") || value.starts_with("%(") || value.starts_with("{{") ||
      value.starts_with("${")) {
    const std::string_view name = leading(value.substr(2), is_name_part);
    return name.size() != 1 && !looks_random(name);
  }
  if (value.starts_with('$')) {
    const std::string_view name = leading(value.substr(1), is_identifier_part);
    const std::string_view rest = value.substr(1 + name.size());
    const bool is_name = has(name, is_lower) ? !has(name, is_digit) && !looks_random(name)
                                             : !has(name, is_digit) || !looks_random(name);
    if (is_name && (rest.empty() || (name.size() > 2 && is_among(rest[0], "-[{/:$ "))))
      return true;
  }
  for (const auto& [open, close] : {std::pair{"{", "}"},
                                    {"<", ">"},
                                    {"[", "]"},
                                    {"%", "%"},
                                    {"#{", "}"},
                                    {"@", "@"},
                                    {"__", "__"}})
    if (value.starts_with(open) && value.ends_with(close) && !looks_random(value))
      return true;
  const std::vector<std::string> words = words_of(value);
  return !words.empty() && !looks_random(value) &&
         (is_listed(words.front(), "your insert replace enter placeholder redacted") ||
          words.back() == "here");
}

bool is_location(std::string_view value) {
  const bool path = value.starts_with('/') || value.starts_with("./") || value.starts_with("../") ||
                    value.starts_with("~/") ||
                    value.substr(std::min<std::size_t>(1, value.size())).starts_with(":\\");
  const std::string_view first_folder = leading(value.substr(path ? 1 : 0), is_alphanumeric);
  const std::size_t dot = value.rfind('.');
  return contains(value, "://") || value.starts_with("arn:") ||
         (path && !has_any_of(value, "!#^&") &&
          (!looks_random(value) || (has_any_of(value, "._-") && !looks_random(first_folder)) ||
           is_listed(first_folder, "home tmp var run mnt Users data"))) ||
         (dot != std::string_view::npos &&
          is_listed(value.substr(dot + 1), "json yaml yml toml txt pem crt key p12 jks gpg asc csv "
                                           "log py js html png jpg parquet pt bin gz"));
}

bool is_expression(std::string_view value) {
  // Signs that come before a name in C, Perl, Ruby, Lisp and shells.
  value.remove_prefix(std::min(value.size(), value.find_first_not_of("*&!@:$\\(-[{%")));
  const std::string_view name = leading(value, is_identifier_part);
  const std::string_view rest = value.substr(name.size());
  if (name.empty() || is_digit(name[0]) || looks_random(name))
    return false;
  if (rest.starts_with("->") || rest.starts_with("::") || rest.starts_with("?.") ||
      (!rest.empty() && is_among(rest[0], "([{<")))
    return !looks_random(value) || (name.size() >= 4 && odd_pairs(leading(name, is_letter)) == 0 &&
                                    only(name.substr(1, 3), is_lower));
  return only_of(rest, ")]}>,;:?*") && (!has(name, is_digit) || has_digits_of_a_name(name));
}

bool is_prose(std::string_view value) {
  if (!contains(value, " "))
    return has(value, is_non_ascii) && !has(value, is_digit) && !has_any_of(value, "!@#$%^&*");
  const std::vector<std::string> words = words_of(value);
  const auto is_telling = [](const std::string& word) {
    return is_listed(word,
                     "the your to of for be must not no or and if please enter password passwords "
                     "passphrase key token invalid required wrong use used from with");
  };
  const bool is_sentence = is_upper(value[0]) && !has(value, is_digit) &&
                           (words.size() < 4 || !has(value.substr(1), is_upper));
  return is_sentence || has(value, is_non_ascii) || has_any_of(value, "{}()<>=") ||
         is_among(value.back(), ".:? ") || value[0] == ' ' ||
         std::ranges::any_of(words, is_telling);
}

bool is_technical_term(std::string_view value) {
  // Each number must belong to a term that is known to have one.
  bool known = has(value, is_digit) &&
               std::ranges::all_of(value, [](char c) { return is_name_part(c) || c == '.'; });
  for_each_run(value, [&](std::string_view run) {
    std::string previous;
    for (std::string_view piece; !run.empty(); run.remove_prefix(piece.size())) {
      piece = first_piece(run);
      if (is_digit(piece[0]))
        known = known && piece.size() <= 4 &&
                (previous.empty()
                     ? is_listed(piece, "1 2 8 16 32 64 128 256 384 512 2048 4096")
                     : is_listed(
                           previous,
                           "sha md aes des rsa hs rs es ed x p pkcs pbkdf argon blake chacha poly "
                           "oauth krb ntlmv utf base int uint float char varchar str string u v"));
      previous = lower(piece);
    }
  });
  return known && !looks_random(value.substr(std::min<std::size_t>(value.size(), 8)));
}

} // namespace holdfast
