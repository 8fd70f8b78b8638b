#include "protocol/text/traced_text.hpp"

#include <algorithm>

namespace holdfast {

void TracedText::append(std::string_view text, std::uint64_t origin) {
  const Seam last = seams_.empty() ? Seam{0, 0} : seams_.back();
  if (last.origin + (size() - last.position) != origin) {
    if (!seams_.empty() && last.position == size())
      seams_.pop_back();
    seams_.push_back({size(), origin});
  }
  text_.append(text);
}

void TracedText::append(const TracedText& source, std::size_t from, std::size_t to) {
  std::uint64_t origin = source.origin(from);
  for (auto seam = source.seam_after(from); seam != source.seams_.end() && seam->position <= to;
       ++seam) {
    append(source.view().substr(from, seam->position - from), origin);
    from = seam->position;
    origin = seam->origin;
  }
  append(source.view().substr(from, to - from), origin);
}

void TracedText::drop_front(std::size_t count) {
  TracedText rest;
  rest.append(*this, count, size());
  *this = std::move(rest);
}

void TracedText::clear() {
  text_.clear();
  seams_.clear();
}

std::uint64_t TracedText::origin(std::size_t position) const {
  const auto next = seam_after(position);
  const Seam seam = next == seams_.begin() ? Seam{0, 0} : *std::prev(next);
  const std::uint64_t origin = seam.origin + (position - seam.position);
  // A replacement can be longer than what it stands for.
  return next == seams_.end() ? origin : std::min(origin, next->origin);
}

std::size_t TracedText::position_after(std::uint64_t origin) const {
  const auto next = std::ranges::upper_bound(seams_, origin, {}, &Seam::origin);
  const Seam seam = next == seams_.begin() ? Seam{0, 0} : *std::prev(next);
  const std::size_t end = next == seams_.end() ? size() : next->position;
  return round_up(std::min<std::uint64_t>(end, seam.position + (origin + 1 - seam.origin)));
}

bool TracedText::has_seam(std::size_t position) const {
  const auto next = seam_after(position);
  return next != seams_.begin() && std::prev(next)->position == position;
}

std::size_t TracedText::round_down(std::size_t position) const {
  while (position > 0 && inside_character(position))
    --position;
  return position;
}

std::size_t TracedText::round_up(std::size_t position) const {
  while (inside_character(position))
    ++position;
  return position;
}

std::vector<TracedText::Seam>::const_iterator TracedText::seam_after(std::size_t position) const {
  return std::ranges::upper_bound(seams_, position, {}, &Seam::position);
}

bool TracedText::inside_character(std::size_t position) const {
  return position < size() && (static_cast<unsigned char>(text_[position]) & 0xC0) == 0x80;
}

} // namespace holdfast
