#include "protocol/text/text_cleaner.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {

TextCleaner::TextCleaner(std::span<const std::string> spellings, Masking masking)
    : spellings_(spellings), masking_(masking), finder_(spellings) {}

void TextCleaner::feed(std::string_view raw, std::uint64_t origin, TracedText& out) {
  filter_.feed(raw, origin, visible_);
  release(false, out);
  forget_released();
}

void TextCleaner::finish(TracedText& out) {
  filter_.finish(visible_);
  release(true, out);
}

void TextCleaner::restart_after_gap() {
  TextCleaner next(spellings_, masking_);
  next.after_gap_ = true;
  next.masked_ = masked_;
  *this = std::move(next);
}

void TextCleaner::release(bool ended, TracedText& out) {
  if (masking_ == Masking::off)
    return copy_until(visible_.end(), out);
  if (after_gap_) {
    if (!ended && visible_.text.size() < limits::held_back_bytes)
      return;
    drop_until(visible_.text.round_up(finder_.secret_tail_length(visible_.text.view())));
    after_gap_ = false;
  }
  const std::uint64_t safe = finder_.scan(visible_, ended, secrets_);
  std::ranges::sort(secrets_, {}, &Span::start);
  auto secret = secrets_.begin();
  for (; secret != secrets_.end() && secret->start < std::max(safe, released_); ++secret)
    mask(*secret, out);
  secrets_.erase(secrets_.begin(), secret);
  if (safe >= released_)
    copy_until(safe, out);
}

void TextCleaner::copy_until(std::uint64_t position, TracedText& out) {
  const auto copy_visible = [&](std::uint64_t end) {
    if (end > released_)
      out.append(visible_.text, released_ - visible_.start, end - visible_.start);
    released_ = end;
  };
  for (; released_invisibles_ < visible_.invisibles.size(); ++released_invisibles_) {
    const auto& invisible = visible_.invisibles[released_invisibles_];
    if (invisible.position > position)
      break;
    copy_visible(invisible.position);
    invisible.character.append_to(out);
  }
  copy_visible(position);
  // Escapes before the next character count as read, whether or not they came in the same piece.
  if (position < visible_.end())
    out.append({}, visible_.text.origin(position - visible_.start));
}

void TextCleaner::drop_until(std::uint64_t position) {
  released_ = position;
  while (released_invisibles_ < visible_.invisibles.size() &&
         visible_.invisibles[released_invisibles_].position < position)
    ++released_invisibles_;
}

void TextCleaner::mask(Span secret, TracedText& out) {
  if (secret.end <= released_)
    return;
  if (secret.start >= released_)
    copy_until(secret.start, out);
  if (mask_end_ != released_) {
    out.append(mask_text, visible_.text.origin(released_ - visible_.start));
    ++masked_;
  }
  // The last byte may be of a U+FFFD, which is longer than what it stands for.
  const std::size_t end = secret.end - visible_.start;
  out.append({}, std::min(visible_.text.origin(end - 1) + 1, visible_.text.origin(end)));
  drop_until(secret.end);
  mask_end_ = secret.end;
}

void TextCleaner::forget_released() {
  auto& invisibles = visible_.invisibles;
  invisibles.erase(invisibles.begin(),
                   invisibles.begin() + static_cast<std::ptrdiff_t>(released_invisibles_));
  released_invisibles_ = 0;
  const std::uint64_t needed =
      masking_ == Masking::off ? released_ : std::min(released_, finder_.needed_from());
  // Drop released text only once there is a fair amount, because moving the rest costs an
  // allocation.
  if (needed >= visible_.start + limits::kib) {
    visible_.text.drop_front(needed - visible_.start);
    visible_.start = needed;
  }
}

} // namespace holdfast
