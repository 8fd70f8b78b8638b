#pragma once

#include "protocol/text/lookahead.hpp"
#include "protocol/text/secret_fields.hpp"

namespace holdfast {

inline constexpr std::size_t longest_name = 64;
/// Tables and aligned assignments pad their names with this much at most.
inline constexpr std::size_t widest_gap = 60;

/// Skips what stands between a name and its value, and notes in `field` how it joins the two.
/// Returns false if no value can follow.
bool skip_separator(Lookahead& text, Field& field, bool is_option, bool is_tag);

} // namespace holdfast
