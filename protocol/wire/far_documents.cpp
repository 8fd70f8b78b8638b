#include "protocol/base/json_fields.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/wire/checkpoint_json.hpp"
#include "protocol/wire/documents.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

namespace holdfast {
namespace {

// Above the longest path; these texts go into the record.
constexpr std::size_t longest_name = 8 * limits::kib;

void require(bool condition) {
  if (!condition) {
    throw JsonError("out of bounds");
  }
}

template <class Read> auto or_nothing(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const JsonError&) {
    return std::nullopt;
  }
}

std::string name_at(const JsonFields& json, std::string_view key) {
  std::string name = json.optional_text(key).value_or("");
  require(name.size() <= longest_name);
  return name;
}

Death read_death(const JsonFields& json) {
  const std::string cause = json.text("cause");
  return {cause_named(cause).value_or(Cause::unknown), cause == "closed", name_at(json, "detail"),
          name_at(json, "ended")};
}

Hello read_hello(const JsonFields& json) {
  Hello hello{
      .address = {name_at(json, "dir"), {name_at(json, "incarnation")}, name_at(json, "machine")},
      .pid = json.count("pid"),
      .python_version = name_at(json, "python"),
      .fence = {json.count("fence")},
      .started = {json.count("started")},
      .token = name_at(json, "token"),
      .remaining = json.seconds("remaining")};
  require(!hello.address.incarnation.text.empty());
  hello.secrets = json.texts("secrets");
  hello.capabilities = json.texts("capabilities");
  hello.operations = {json.has("operations") ? json.count("operations") : 0};
  // It is only for show, so a kernel with an absurdly long one is still accepted.
  if (auto cwd = json.optional_text("cwd"); cwd && cwd->size() <= longest_name) {
    hello.start_directory = std::move(*cwd);
  }
  // As a JSON list, which is how the record holds them.
  std::size_t bytes = 1;
  for (const std::string& capability : hello.capabilities) {
    bytes += capability.size() + 3;
  }
  require(bytes <= longest_name);
  return hello;
}

Finished read_finished(const JsonFields& json) {
  // In the order of the enum.
  constexpr std::array<std::string_view, 6> names{"success",     "error", "timeout",
                                                  "interrupted", "died",  "unstarted"};
  const auto* name = std::find(names.begin(), names.end(), json.text("status"));
  require(name != names.end());
  Finished finished{static_cast<Finished::Status>(name - names.begin()),
                    json.optional_text("error").value_or(""),
                    json.seconds("seconds").value_or(Duration{})};
  if (const auto death = json.object("death")) {
    finished.death = read_death(*death);
  } else if (finished.status == Finished::Status::died) {
    finished.death = Death{};
  }
  return finished;
}

Operated read_operated(const JsonFields& json) {
  if (!json.has("error_code")) {
    return {.bytes = json.count("bytes"), .values = json.has("values") ? json.count("values") : 0};
  }
  Operated end{.failure = OperationFailure{json.text("error_code"),
                                           json.optional_text("error").value_or("")}};
  // Callers are given the code as it is, so it must not be a way around masking.
  constexpr std::size_t longest_code = 32;
  const std::string& code = end.failure->code;
  require(!code.empty() && code.size() <= longest_code &&
          code.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos);
  if (code == "declined") {
    end.operations = {json.count("operations")};
    end.fence = {json.count("fence")};
  }
  return end;
}

} // namespace

std::optional<Operated> parse_operated(std::string_view json) {
  return or_nothing([&] { return read_operated(JsonFields(json)); });
}

std::optional<RestoreOutput> parse_restore_output(std::string_view json) {
  return or_nothing([&] {
    const JsonFields fields(json);
    return RestoreOutput{fields.has("names") ? std::optional(read_restored(fields)) : std::nullopt,
                         name_at(fields, "reason"), name_at(fields, "kept")};
  });
}

std::optional<Hello> parse_hello(std::string_view json) {
  return or_nothing([&] { return read_hello(JsonFields(json)); });
}

std::optional<Remains> parse_remains(std::string_view json) {
  return or_nothing([&] {
    const JsonFields fields(json);
    return Remains{fields.texts("secrets"), name_at(fields, "token")};
  });
}

std::optional<std::string> cell_id_in(std::string_view token) {
  constexpr std::size_t longest_id = 32;
  const std::size_t end = token.find_first_not_of("0123456789abcdef-");
  const bool named = end > 0 && end <= longest_id && token[end] == '/';
  return named ? std::optional(std::string(token.substr(0, end))) : std::nullopt;
}

std::optional<Gone> parse_gone(std::string_view json) {
  return or_nothing([&] {
    const JsonFields fields(json);
    Gone gone{read_death(fields)};
    if (fields.has("started")) {
      gone.started = CellNumber{fields.count("started")};
    }
    return gone;
  });
}

std::optional<Refusal> parse_refusal(std::string_view json) {
  return or_nothing([&] {
    const JsonFields fields(json);
    const std::string base = name_at(fields, "base");
    return Refusal{fields.text("reason"), base.empty() ? std::nullopt : std::optional(base)};
  });
}

std::optional<Finished> parse_finished(std::string_view json) {
  return or_nothing([&] { return read_finished(JsonFields(json)); });
}

std::optional<CallDocument> parse_call(std::string_view document) {
  return or_nothing([&] {
    const std::size_t newline = document.find('\n');
    require(newline != std::string_view::npos);
    const JsonFields header(document.substr(0, newline));
    return CallDocument{{header.count("id")},
                        name_at(header, "token"),
                        {name_at(header, "tool"), std::string(document.substr(newline + 1))}};
  });
}

std::optional<Display> parse_display(std::string_view json) {
  return or_nothing([&] {
    nlohmann::json bundle = parse_json(json);
    require(bundle.is_object());
    Display display;
    for (auto& [type, content] : bundle.get_ref<nlohmann::json::object_t&>()) {
      require(content.is_string());
      display[type] = std::move(content.get_ref<std::string&>());
    }
    return display;
  });
}

bool is_json_object_line(std::string_view json) {
  return json.find('\n') == std::string_view::npos && json.find('\r') == std::string_view::npos &&
         or_nothing([&] { return JsonView::parse(json).kind(); }) == JsonView::Kind::object;
}

} // namespace holdfast
