#pragma once

#include <string_view>

// Guesses from a cell's text which of the runner's packs it needs. A wrong yes costs an upload.
namespace holdfast {

/// True for all that protocol/runner/worker/cell_syntax.py translates, and for `get_ipython`.
bool may_use_magics(std::string_view code);

/// True if the code names displays, or a library that the pack `notebook` adapts.
bool may_use_notebook_displays(std::string_view code);

} // namespace holdfast
