#include "protocol/text/secret_finder.hpp"

#include "protocol/model/limits.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>

namespace holdfast {
namespace {

constexpr auto npos = std::string_view::npos;
/// Enough to see the name that a value is assigned to.
constexpr std::size_t look_behind = 64;
/// Shorter lines of a value, such as a closing brace, say nothing about it.
constexpr std::size_t shortest_line = 8;
/// Only this much of the end of a long match is searched again.
constexpr std::size_t retried_bytes = 64;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(space)));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

/// As Python's `repr` or JSON would write it between these quotes.
std::string quoted(std::string_view text, char quote) {
  std::string result;
  for (const char c : text) {
    const char escaped = c == '\n' ? 'n' : c == '\r' ? 'r' : c == '\t' ? 't' : c;
    if (escaped != c || c == quote || c == '\\')
      result += '\\';
    result += escaped;
  }
  return result;
}

/// Overlapping pieces, each short enough to be held back whole.
void add_pieces(std::string_view text, std::vector<std::string>& spellings) {
  constexpr std::size_t piece = limits::held_back_bytes / 2;
  for (; text.size() > piece; text.remove_prefix(std::min(piece / 2, text.size() - piece)))
    spellings.emplace_back(text.substr(0, piece));
  spellings.emplace_back(text);
}

/// Unlike `string_view::find`, this stays linear on repetitive text.
std::size_t find(std::string_view text, std::string_view spelling, std::size_t from) {
  const void* at = memmem(text.data() + from, text.size() - from, spelling.data(), spelling.size());
  return at == nullptr ? npos
                       : static_cast<std::size_t>(static_cast<const char*>(at) - text.data());
}

/// Where the longest end of `text` that begins `spelling` starts.
std::size_t partial_start(std::string_view text, std::string_view spelling, std::size_t from) {
  from = std::max(from, text.size() - std::min(text.size(), spelling.size() - 1));
  for (; (from = text.find(spelling[0], from)) != npos; ++from)
    if (spelling.starts_with(text.substr(from)))
      return from;
  return text.size();
}

} // namespace

std::vector<std::string> spellings_of(const std::vector<std::string>& values) {
  std::vector<std::string> spellings;
  for (const std::string& raw : values) {
    VisibleText visible;
    TerminalFilter filter;
    filter.feed(raw, 0, visible);
    filter.finish(visible);
    const std::string_view value = trimmed(visible.text.view());
    if (value.size() < limits::shortest_secret)
      continue;
    add_pieces(value, spellings);
    for (const char quote : {'\'', '"'})
      add_pieces(quoted(value, quote), spellings);
    for (std::size_t start = 0, end = 0; end != npos; start = end + 1) {
      end = value.find('\n', start);
      if (const auto line = trimmed(value.substr(start, end - start)); line.size() >= shortest_line)
        add_pieces(line, spellings);
    }
  }
  std::ranges::sort(spellings);
  spellings.erase(std::unique(spellings.begin(), spellings.end()), spellings.end());
  return spellings;
}

/// One scan. Its offsets count from the start of `text`.
struct SecretFinder::Pass {
  const VisibleText& visible;
  std::string_view text;
  bool ended;
  std::vector<Span>& found;
  std::size_t safe = text.size();
  std::size_t resume = text.size();
  std::bitset<max_secret_rules> waiting;

  [[nodiscard]] std::size_t offset(std::uint64_t position) const {
    return position - visible.start;
  }
  [[nodiscard]] std::uint64_t position(std::size_t offset) const { return visible.start + offset; }
  void hold(std::size_t from) { safe = std::min(safe, visible.text.round_down(from)); }
  void add(std::size_t from, std::size_t to) {
    found.push_back({position(visible.text.round_down(from)), position(visible.text.round_up(to))});
  }
};

SecretFinder::SecretFinder(std::span<const std::string> spellings)
    : spellings_(spellings), spelling_resume_(spellings.size()) {}

std::uint64_t SecretFinder::scan(const VisibleText& visible, bool ended, std::vector<Span>& found) {
  Pass pass{visible, visible.text.view(), ended, found};
  find_spellings(pass);
  follow_long_secrets(pass);
  TriggerScan triggers(pass.text, pass.offset(resume_));
  while (const Trigger* trigger = triggers.next())
    try_trigger(pass, *trigger, triggers.position());
  resume_ = pass.position(pass.resume);
  return pass.position(pass.safe);
}

std::uint64_t SecretFinder::needed_from() const {
  std::uint64_t from = resume_;
  for (const std::uint64_t position : spelling_resume_)
    from = std::min(from, position);
  return from - std::min<std::uint64_t>(from, look_behind);
}

std::size_t SecretFinder::suspect_length(std::string_view text) const {
  text = text.substr(0, limits::held_back_bytes);
  std::size_t length = 0;
  if (const std::size_t end = text.find("-----END"); end < text.find("-----BEGIN"))
    length = end;
  std::ptrdiff_t more_lines = 0;
  for (const std::string& spelling : spellings_)
    more_lines = std::max(more_lines, std::ranges::count(spelling, '\n'));
  for (; more_lines >= 0; --more_lines)
    length = std::min(text.size() - 1, text.find('\n', length)) + 1;
  return length;
}

void SecretFinder::find_spellings(Pass& pass) {
  for (std::size_t i = 0; i < spellings_.size(); ++i) {
    const std::string& spelling = spellings_[i];
    std::size_t from = pass.offset(spelling_resume_[i]);
    for (std::size_t at = 0; (at = find(pass.text, spelling, from)) != npos;) {
      from = at + spelling.size();
      pass.add(at, from);
    }
    from = pass.ended ? pass.text.size() : partial_start(pass.text, spelling, from);
    pass.hold(from);
    spelling_resume_[i] = pass.position(from);
  }
}

void SecretFinder::follow_long_secrets(Pass& pass) {
  std::erase_if(long_secrets_, [&](const LongSecret& secret) {
    const std::size_t from = pass.offset(judged_[secret.rule_index]);
    const std::size_t stop =
        pass.text.find_first_of(secret.is_block ? "-.:;()[]{}<" : " \t\r\n\"'", from);
    const std::size_t to = std::min(stop, pass.text.size());
    pass.add(from - 1, to);
    judged_[secret.rule_index] = pass.position(to);
    if (stop == npos && !pass.ended)
      pass.hold(to - 1);
    return stop != npos;
  });
}

void SecretFinder::try_trigger(Pass& pass, const Trigger& trigger, std::size_t at) {
  using enum SecretRule::Shape;
  const SecretRule& rule = *trigger.rule;
  std::uint64_t& judged = judged_[trigger.rule_index];
  const std::string_view rest = pass.text.substr(at, limits::held_back_bytes);
  if (pass.position(at) < judged || pass.waiting[trigger.rule_index] || !trigger.fits(rest))
    return;
  const std::size_t behind = std::min(at, look_behind);
  Suspect suspect{.before = pass.text.substr(at - behind, behind)};
  suspect.starts_word = ends_between_words(suspect.before) || pass.visible.text.has_seam(at);
  if (rule.shape == word && !suspect.starts_word)
    return;
  // Inside a word the first letters of a public prefix stay, or "Loading" would wait for "hp_".
  const std::size_t shown = rule.shape == token && !suspect.starts_word ? trigger_stem - 1 : 0;

  const bool has_all = pass.ended || rest.size() == limits::held_back_bytes;
  if (const auto start = has_all ? std::nullopt : trigger.undecided(rest)) {
    pass.hold(std::min(at + *start + shown, pass.text.size()));
    pass.resume = std::min(pass.resume, at);
    // A trigger that is still incomplete may come to nothing, and must not stand in another's way.
    pass.waiting[trigger.rule_index] = rest.size() > trigger.text.size();
    return;
  }
  judged = pass.position(at + 1);
  const auto secret = trigger.match(rest);
  if (!secret)
    return;
  const auto start = static_cast<std::size_t>(secret->data() - rest.data());
  const std::size_t end = start + secret->size();
  suspect.lead = rest.substr(0, start);
  suspect.value = *secret;
  suspect.next = end < rest.size() ? rest[end] : '\0';
  if (rule.check != nullptr && !rule.check(suspect)) {
    judged += end - std::min(end, retried_bytes);
    return;
  }
  pass.add(at + start + shown, at + end);
  judged = pass.position(at + end);
  const bool is_block = secret->find(' ') != npos;
  if (end + (is_block ? 2 * look_behind : 0) >= limits::held_back_bytes) {
    long_secrets_.push_back({trigger.rule_index, is_block});
    follow_long_secrets(pass);
  } else if (rule.shape == token) {
    // With nothing between two keys, the first one's match takes the prefix of the second.
    judged -= std::min(end - 1, retried_bytes);
  }
}

} // namespace holdfast
