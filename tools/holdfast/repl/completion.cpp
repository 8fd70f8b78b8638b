#include "tools/holdfast/repl/completion.hpp"

#include "tools/holdfast/config/host_files.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

constexpr auto completion_patience = std::chrono::seconds{5};
constexpr auto patience_while_typing = std::chrono::seconds{1};
constexpr std::size_t most_rows_of_matches = 20;

bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
}

} // namespace

std::size_t characters_in(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

OperationAnswer<Completions> ask_for_completions(Runtime& runtime, Keyboard& keyboard,
                                                 const Target& target, const std::string& code) {
  Operation<Completions> operation = complete_operation(target, code, std::nullopt);
  if (!traits_of(target.backend).remote) {
    operation.request.caller_cwd = real_working_directory();
  }
  resolve_local_paths(operation.request, runtime.config().settings);
  RealWorld& world = runtime.world();
  const auto answer = std::make_shared<std::optional<OperationAnswer<Completions>>>();
  const CallId call = start(runtime.engine(), std::move(operation), [answer, &world](auto given) {
    *answer = std::move(given);
    world.stop();
  });
  const Time began = world.now();
  while (!*answer) {
    const bool typing = !keyboard.typed_ahead().empty();
    if (!keyboard.listen(began + (typing ? patience_while_typing : completion_patience))) {
      break;
    }
  }
  if (*answer) {
    return std::move(**answer);
  }
  runtime.engine().cancel(call);
  return {.failure = OperationFailure{"busy", "the kernel is busy, starting or out of reach"}};
}

std::string shared_start(const std::vector<std::string>& matches) {
  const std::string first = matches.empty() ? "" : matches.front();
  std::size_t size = first.size();
  for (const std::string& match : matches) {
    const auto differs = std::ranges::mismatch(first, match).in1;
    size = std::min(size, static_cast<std::size_t>(differs - first.begin()));
  }
  while (size > 0 && size < first.size() && continues_character(first[size])) {
    --size;
  }
  return first.substr(0, size);
}

std::string in_columns(const std::vector<std::string>& matches, std::size_t width) {
  std::size_t column_width = 2;
  for (const std::string& match : matches) {
    column_width = std::max(column_width, characters_in(match) + 2);
  }
  const std::size_t columns = std::max<std::size_t>(width / column_width, 1);
  const std::size_t shown = std::min(matches.size(), columns * most_rows_of_matches);
  std::string text;
  for (std::size_t place = 0; place < shown; ++place) {
    const bool ends_row = (place + 1) % columns == 0 || place + 1 == shown;
    text += matches[place];
    text += ends_row ? "\n" : std::string(column_width - characters_in(matches[place]), ' ');
  }
  if (shown < matches.size()) {
    text += "and " + std::to_string(matches.size() - shown) + " more\n";
  }
  return text;
}

} // namespace holdfast::cli
