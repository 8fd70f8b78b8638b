#include "protocol/text/secret_finder.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>
#include <bitset>
#include <cstring>

namespace holdfast {
namespace {

constexpr auto npos = std::string_view::npos;
/// How far to look back: enough to see the name that a value is assigned to, or the program that an
/// option is for.
constexpr std::size_t look_behind = 256;
/// A private key that ends this near the end of the look-ahead may have been cut off in a line.
constexpr std::size_t longest_key_line = 128;
/// Only this much of the end of a long match is searched again.
constexpr std::size_t retried_bytes = 64;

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

/// Where a trigger was seen.
struct SecretFinder::TriggerSite {
  std::size_t at;
  /// The text from there, as far as the look-ahead goes.
  std::string_view rest;
  bool has_all;
  Preceding before;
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

std::size_t SecretFinder::secret_tail_length(std::string_view text) const {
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
  const std::string_view rest = pass.text.substr(at, limits::held_back_bytes);
  if (!trigger.fits(rest) || pass.position(at) < judged_[trigger.rule_index])
    return;
  const std::size_t behind = std::min(at, look_behind);
  TriggerSite place{at,
                    rest,
                    pass.ended || rest.size() == limits::held_back_bytes,
                    {pass.text.substr(at - behind, behind)}};
  place.before.ends_word = ends_between_words(place.before.text) || pass.visible.text.has_seam(at);
  if (trigger.rule->reader != nullptr)
    try_reader(pass, trigger, place);
  else if (!pass.waiting[trigger.rule_index])
    try_pattern(pass, trigger, place);
}

void SecretFinder::try_reader(Pass& pass, const Trigger& trigger, const TriggerSite& place) {
  const auto& [at, rest, has_all, before] = place;
  if (rest.size() <= trigger.text.size()) {
    if (!has_all)
      pass.resume = std::min(pass.resume, at);
    return;
  }
  Span& inside = inside_value_[trigger.rule_index];
  if (pass.position(at) >= inside.start && pass.position(at) < inside.end)
    return;
  // A rule gives its verdicts in order. While an earlier one waits for more bytes, a later one can
  // only hold back more text.
  const bool waits_its_turn = pass.waiting[trigger.rule_index];
  if (waits_its_turn && at >= pass.safe)
    return;
  Lookahead text(rest);
  trigger.rule->reader(before, text);
  const ReaderResult reading = std::move(text).finish();
  const auto offset = [&](std::string_view part) {
    return static_cast<std::size_t>(part.data() - pass.text.data());
  };
  if (waits_its_turn || (reading.undecided && !has_all)) {
    if (reading.undecided)
      pass.hold(at + *reading.undecided);
    if (!reading.secrets.empty())
      pass.hold(offset(reading.secrets.front()));
    pass.resume = std::min(pass.resume, at);
    pass.waiting[trigger.rule_index] = true;
    return;
  }
  std::uint64_t& judged = judged_[trigger.rule_index];
  judged = pass.position(at + 1);
  for (const std::string_view secret : reading.secrets)
    pass.add(offset(secret), offset(secret) + secret.size());
  if (reading.secrets.empty())
    return;
  const std::string_view last = reading.secrets.back();
  const std::size_t end = offset(last) + last.size();
  if (end == at + limits::held_back_bytes) {
    judged = pass.position(end);
    long_secrets_.push_back({trigger.rule_index, false});
    follow_long_secrets(pass);
  } else if (last.size() > 2 * retried_bytes) {
    // Reading a long value again from each trigger inside it would take quadratic time.
    inside = {pass.position(offset(last)), pass.position(end - retried_bytes)};
  }
}

void SecretFinder::try_pattern(Pass& pass, const Trigger& trigger, const TriggerSite& place) {
  using enum SecretRule::Shape;
  const auto& [at, rest, has_all, before] = place;
  const SecretRule& rule = *trigger.rule;
  if (rule.shape == word && !before.ends_word)
    return;
  // Inside a word, the first letters of a key's public prefix are shown at once, or "Loading" would
  // be held back in case "hp_" follows. The same goes before a carriage return, or the progress
  // line "3 it/s\r" would wait for "k-".
  const bool stands_out = before.ends_word && rest.substr(1, 1) != "\r";
  const std::size_t shown = rule.shape == value || stands_out ? 0 : trigger_stem - 1;
  if (const auto start = has_all ? std::nullopt : trigger.undecided(rest)) {
    pass.hold(std::min(at + *start + shown, pass.text.size()));
    pass.resume = std::min(pass.resume, at);
    // An incomplete trigger may come to nothing, so it must not block the rule's other triggers.
    pass.waiting[trigger.rule_index] = trigger.length_in(rest) != rest.size();
    return;
  }
  std::uint64_t& judged = judged_[trigger.rule_index];
  judged = pass.position(at + 1);
  auto found = trigger.match(rest);
  if (!found)
    return;
  const std::size_t start = found->lead.size();
  const std::size_t end = start + found->value.size();
  const bool is_block = found->value.find(' ') != npos;
  std::string unbroken(found->value);
  std::erase(unbroken, '\r');
  found->value = unbroken;
  found->starts_word = before.ends_word;
  if (rule.check != nullptr && !rule.check(*found)) {
    judged += end - std::min(end, retried_bytes);
    return;
  }
  pass.add(at + start + shown, at + end);
  judged = pass.position(at + end);
  if (end + (is_block ? longest_key_line : 0) >= limits::held_back_bytes) {
    long_secrets_.push_back({trigger.rule_index, is_block});
    follow_long_secrets(pass);
  } else if (rule.shape == token) {
    // With nothing between two keys, the first one's match takes the prefix of the second.
    judged -= std::min(end - 1, retried_bytes);
  }
}

} // namespace holdfast
