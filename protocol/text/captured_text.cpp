#include "protocol/text/captured_text.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/text/bounded_text.hpp"
#include "protocol/text/redraws.hpp"
#include "protocol/text/spellings.hpp"
#include "protocol/text/text_cleaner.hpp"

#include <limits>

namespace holdfast {

struct Secrets::Shared {
  std::vector<std::string> values;
  std::vector<std::string> spellings;
};

Secrets::Secrets(std::vector<std::string> values) {
  std::vector<std::string> spellings = spellings_of(values);
  shared_ = std::make_shared<const Shared>(Shared{std::move(values), std::move(spellings)});
}

Secrets Secrets::unmasked() {
  Secrets secrets;
  secrets.masks_ = false;
  return secrets;
}

const std::vector<std::string>& Secrets::values() const {
  static const std::vector<std::string> none;
  return shared_ ? shared_->values : none;
}

std::span<const std::string> Secrets::spellings() const {
  return shared_ ? shared_->spellings : std::span<const std::string>();
}

struct CapturedText::State {
  State(std::span<const std::string> exact, TextCleaner::Masking masking)
      : spellings(exact), cleaner(exact, masking) {}

  void keep_cleaned() {
    kept.append(cleaned);
    cleaned.clear();
    cleaner.take_moves(moves);
  }

  std::span<const std::string> spellings;
  TextCleaner cleaner;
  TracedText cleaned;
  BoundedText kept;
  std::vector<CursorMove> moves;
  std::uint64_t raw_bytes = 0;
  bool finished = false;
};

CapturedText::CapturedText() = default;
CapturedText::CapturedText(Secrets secrets) : secrets_(std::move(secrets)) {}
CapturedText::CapturedText(CapturedText&& other) noexcept = default;
CapturedText& CapturedText::operator=(CapturedText&& other) noexcept = default;
CapturedText::~CapturedText() = default;

CapturedText::State& CapturedText::state() {
  if (!state_)
    state_ =
        std::make_unique<State>(secrets_.spellings(), secrets_.masks() ? TextCleaner::Masking::on
                                                                       : TextCleaner::Masking::off);
  return *state_;
}

std::string_view CapturedText::append(std::string_view raw) {
  if (raw.empty() || state().finished)
    return {};
  const std::size_t shown = text().size();
  // Slices keep the working buffers small, and in the processor's cache.
  constexpr std::size_t slice_bytes = 64 * limits::kib;
  for (std::size_t from = 0; from < raw.size(); from += slice_bytes) {
    state_->cleaner.feed(raw.substr(from, slice_bytes), state_->raw_bytes + from, state_->cleaned);
    state_->keep_cleaned();
  }
  state_->raw_bytes += raw.size();
  return text().substr(shown);
}

std::string_view CapturedText::skip(std::uint64_t count) {
  if (count == 0 || state().finished)
    return {};
  // The count comes from the far side, and must not make offsets wrap around.
  constexpr std::uint64_t most = std::numeric_limits<std::int64_t>::max();
  state_->raw_bytes += std::min(count, most - std::min(most, state_->raw_bytes));
  state_->cleaner.restart_after_gap();
  state_->kept.add_gap();
  return {};
}

std::string_view CapturedText::finish() {
  if (!state_ || state_->finished)
    return {};
  const std::size_t shown = text().size();
  state_->finished = true;
  state_->cleaner.finish(state_->cleaned);
  state_->keep_cleaned();
  state_->kept.finish(state_->raw_bytes);
  return text().substr(shown);
}

std::uint64_t CapturedText::raw_bytes() const {
  return state_ ? state_->raw_bytes : 0;
}

std::size_t CapturedText::masked() const {
  return state_ ? state_->cleaner.masked() : 0;
}

std::string_view CapturedText::text() const {
  return state_ ? state_->kept.text() : std::string_view();
}

Excerpt CapturedText::excerpt(std::size_t limit) const {
  return state_ ? state_->kept.excerpt(limit, state_->raw_bytes) : Excerpt{};
}

Excerpt CapturedText::last_state(std::size_t limit) const {
  if (!state_ || !may_redraw(text(), state_->moves))
    return excerpt(limit);
  bool redrawn = false;
  std::size_t masked = 0;
  const auto redraw = [&](const TracedText& text, std::size_t from, std::size_t to, bool is_last) {
    Redrawn lines = replay_redraws(text, from, to, state_->moves, is_last);
    redrawn |= lines.changed;
    if (lines.changed && secrets_.masks())
      masked += mask_again(lines.text, state_->spellings);
    return std::move(lines.text);
  };
  Excerpt excerpt = state_->kept.rewritten(redraw).excerpt(limit, state_->raw_bytes);
  excerpt.redrawn = redrawn;
  excerpt.masked_after_redraws = masked;
  return excerpt;
}

std::string clean_text(std::string_view raw, const Secrets& secrets, std::size_t limit,
                       std::size_t* masked) {
  CapturedText text(secrets);
  text.append(raw);
  text.finish();
  if (masked != nullptr)
    *masked += text.masked();
  return text.excerpt(limit).text;
}

} // namespace holdfast
