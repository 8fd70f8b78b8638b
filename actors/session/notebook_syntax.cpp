#include "actors/session/notebook_syntax.hpp"

#include <algorithm>
#include <array>

namespace holdfast {
namespace {

constexpr std::string_view notebook_blanks = " \t";
constexpr auto notebook_openings = std::to_array<std::string_view>(
    {">>>",     "In [",  "pip ",   "conda ", "uv ",    "cd ",   "ls ",       "cat ",
     "cp ",     "mv ",   "rm ",    "mkdir ", "rmdir ", "env ",  "run ",      "time ",
     "timeit ", "prun ", "pycat ", "pinfo ", "whos ",  "load ", "load_ext ", "matplotlib "});
constexpr auto notebook_display_words =
    std::to_array<std::string_view>({"IPython", "display", "plotly", "altair", "sympy", "tqdm"});

/// Whether the `%`, `!` or `?` at `at` stands where Python has no use for it.
bool is_notebook_mark(std::string_view code, std::size_t at) {
  const std::size_t before = code.substr(0, at).find_last_not_of(notebook_blanks);
  if (before == std::string_view::npos ||
      std::string_view("\r\n=").find(code[before]) != std::string_view::npos) {
    return true;
  }
  const std::size_t after = code.find_first_not_of(notebook_blanks, at + 1);
  return code[at] == '?' &&
         (after == std::string_view::npos || code[after] == '\n' || code[after] == '\r');
}

/// Whether the first line of code is indented, has a prompt, or may be a magic without its `%`.
bool opens_like_a_notebook(std::string_view code) {
  std::size_t at = code.find_first_not_of(" \t\r\n");
  while (at != std::string_view::npos && code[at] == '#') {
    at = code.find_first_not_of(" \t\r\n", code.find_first_of("\r\n", at));
  }
  if (at == std::string_view::npos) {
    return false;
  }
  return (at > 0 && notebook_blanks.find(code[at - 1]) != std::string_view::npos) ||
         std::ranges::any_of(notebook_openings, [&](std::string_view opening) {
           return code.substr(at).starts_with(opening);
         });
}

} // namespace

bool may_use_magics(std::string_view code) {
  for (std::size_t at = code.find_first_of("%!?"); at != std::string_view::npos;
       at = code.find_first_of("%!?", at + 1)) {
    if (is_notebook_mark(code, at)) {
      return true;
    }
  }
  return opens_like_a_notebook(code) || code.find("get_ipython") != std::string_view::npos;
}

bool may_use_notebook_displays(std::string_view code) {
  return std::ranges::any_of(notebook_display_words, [&](std::string_view word) {
    return code.find(word) != std::string_view::npos;
  });
}

} // namespace holdfast
