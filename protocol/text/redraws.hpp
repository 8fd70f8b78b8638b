#pragma once

#include "protocol/text/terminal_filter.hpp"

#include <span>

// Reduces each line that a progress bar or a spinner drew many times to its last state.
namespace holdfast {

struct Redrawn {
  /// A redrawn line has the origin of its first state, so that origins still only grow.
  TracedText text;
  bool changed = false;
};

/// False if `replay_redraws` is certain to change nothing.
bool may_redraw(std::string_view text, std::span<const CursorMove> moves);

/// Plays the masked `text` between `from` and `to` as a terminal would, except that writing over a
/// line also drops what is left of it: "Loading\rDone" gives "Done", not "Doneing". `moves` are
/// those of the whole text. With `is_last`, those after its last character count too.
Redrawn replay_redraws(const TracedText& text, std::size_t from, std::size_t to,
                       std::span<const CursorMove> moves, bool is_last);

/// Redraws can bring the pieces of a secret together. Returns how many such it has masked.
std::size_t mask_again(TracedText& text, std::span<const std::string> spellings);

} // namespace holdfast
