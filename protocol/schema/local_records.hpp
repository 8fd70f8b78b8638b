#pragma once

#include <optional>
#include <string>
#include <string_view>

/// Machines that share a state directory each have their own `local`, which its `context` tells
/// apart. These functions move a stored record between contexts without parsing it.
namespace holdfast {

/// Whether `key` is that of a record, or of one of its locks, for `local` with this context.
bool is_local_key(std::string_view key, const std::string& context);
/// The key of the same owner for `local` with this context.
std::string with_local_key(std::string key, const std::string& context);

/// Empty unless `text` is a record for `local`.
std::optional<std::string> local_context_of(std::string_view text);
/// Leaves any other text as it is. A context must be text that JSON has no need to escape.
std::string with_local_context(std::string text, std::string_view context);

} // namespace holdfast
