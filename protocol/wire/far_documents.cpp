#include "protocol/model/json_fields.hpp"
#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/wire/documents.hpp"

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
  return {cause_named(cause).value_or(Cause::unknown), cause == "closed", name_at(json, "detail")};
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
  std::ranges::transform(json.list("secrets"), std::back_inserter(hello.secrets),
                         JsonFields::text_of);
  return hello;
}

Finished read_finished(const JsonFields& json) {
  // In the order of the enum.
  constexpr std::array<std::string_view, 5> names{"success", "error", "timeout", "interrupted",
                                                  "died"};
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

} // namespace

std::optional<Hello> parse_hello(std::string_view json) {
  return or_nothing([&] { return read_hello(JsonFields(json)); });
}

std::optional<Gone> parse_gone(std::string_view json) {
  return or_nothing([&] {
    const JsonFields fields(json);
    Gone gone{read_death(fields)};
    if (fields.find("started", JsonView::Kind::number)) {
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
    const JsonView bundle = JsonView::parse(json);
    require(bundle.kind() == JsonView::Kind::object);
    Display display;
    for (const auto& [type, content] : bundle.members()) {
      display[type] = JsonFields::text_of(content);
    }
    return display;
  });
}

bool is_json_object_line(std::string_view json) {
  return json.find('\n') == std::string_view::npos && json.find('\r') == std::string_view::npos &&
         or_nothing([&] { return JsonView::parse(json).kind(); }) == JsonView::Kind::object;
}

} // namespace holdfast
