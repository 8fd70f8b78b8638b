#pragma once

#include "actors/platform/operations/operations.hpp"
#include "tools/holdfast/repl/keyboard.hpp"
#include "tools/holdfast/runtime/runtime.hpp"

namespace holdfast::cli {

/// Asks the kernel how `code` could go on. It gives up after a few seconds, and sooner once more
/// keys are waiting, so that a busy kernel or a dead link never holds the prompt.
OperationAnswer<Completions> ask_for_completions(Runtime& runtime, Keyboard& keyboard,
                                                 const Target& target, const std::string& code);

std::size_t characters_in(std::string_view text);

/// The whole characters with which all of `matches` begin.
std::string shared_start(const std::vector<std::string>& matches);

/// Lines of at most `width` characters, unless a match is longer. Past a screenful, it counts them.
std::string in_columns(const std::vector<std::string>& matches, std::size_t width);

} // namespace holdfast::cli
