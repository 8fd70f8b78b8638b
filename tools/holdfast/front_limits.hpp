#pragma once

#include "protocol/model/limits.hpp"

namespace holdfast::limits {

/// MCP clients give up on a call after a minute.
inline constexpr auto mcp_patience = 45s;
/// MCP clients hang up on a reply of 10 MiB; the rest is room for the envelope.
inline constexpr std::size_t mcp_reply_bytes = 9 * mib;
/// One text of a result, as JSON. A reply holds at most ten such, which leaves room for plots.
inline constexpr std::size_t mcp_text_bytes = 512 * kib;
/// Lines that the REPL remembers. The file is rewritten for each new one.
inline constexpr int history_lines = 1000;
/// A kernel that `doctor` could not close exits by itself after this long.
inline constexpr auto doctor_idle = 120s;

} // namespace holdfast::limits
