#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/wire/documents.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace holdfast {
namespace {

using Json = nlohmann::json;

// Above the longest path; these texts go into the record.
constexpr std::size_t longest_name = 8 * limits::kib;
constexpr std::uint64_t largest_count = std::uint64_t{1} << 53U;

void require(bool condition) {
  if (!condition) {
    throw std::invalid_argument("out of bounds");
  }
}

template <class Read>
auto parse_with(std::string_view text, Read read) -> std::optional<decltype(read(Json{}))> {
  if (nests_deeper_than(text, limits::json_depth)) {
    return std::nullopt;
  }
  try {
    return read(Json::parse(text));
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

const Json* present(const Json& object, std::string_view key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::string text_or_empty(const Json& object, std::string_view key) {
  const Json* text = present(object, key);
  return text != nullptr ? text->get<std::string>() : std::string{};
}

std::string name_at(const Json& object, std::string_view key) {
  std::string name = text_or_empty(object, key);
  require(name.size() <= longest_name);
  return name;
}

std::uint64_t count_of(const Json& number) {
  require(number.is_number_unsigned() && number.get<std::uint64_t>() <= largest_count);
  return number.get<std::uint64_t>();
}

Duration duration_of(const Json& seconds) {
  return from_seconds(std::clamp(seconds.get<double>(), 0.0, to_seconds(limits::longest_time)));
}

Death read_death(const Json& json) {
  const auto cause = json.at("cause").get<std::string>();
  return {cause_named(cause).value_or(Cause::unknown), cause == "closed", name_at(json, "detail")};
}

Hello read_hello(const Json& json) {
  Hello hello{
      .address = {name_at(json, "dir"), {name_at(json, "incarnation")}, name_at(json, "machine")},
      .pid = count_of(json.at("pid")),
      .python_version = name_at(json, "python"),
      .fence = {count_of(json.at("fence"))},
      .started = {count_of(json.at("started"))},
      .token = name_at(json, "token")};
  require(!hello.address.incarnation.text.empty());
  if (const Json* remaining = present(json, "remaining")) {
    hello.remaining = duration_of(*remaining);
  }
  if (const Json* secrets = present(json, "secrets")) {
    secrets->get_to(hello.secrets);
  }
  return hello;
}

Finished read_finished(const Json& json) {
  // In the order of the enum.
  constexpr std::array<std::string_view, 5> names{"success", "error", "timeout", "interrupted",
                                                  "died"};
  const auto* name = std::find(names.begin(), names.end(), json.at("status").get<std::string>());
  require(name != names.end());
  Finished finished{static_cast<Finished::Status>(name - names.begin()),
                    text_or_empty(json, "error"), duration_of(json.at("seconds"))};
  if (const Json* death = present(json, "death")) {
    finished.death = read_death(*death);
  } else if (finished.status == Finished::Status::died) {
    finished.death = Death{};
  }
  return finished;
}

} // namespace

std::optional<Hello> parse_hello(std::string_view json) {
  return parse_with(json, read_hello);
}

std::optional<Gone> parse_gone(std::string_view json) {
  return parse_with(json, [](const Json& object) {
    Gone gone{read_death(object)};
    if (const Json* started = present(object, "started")) {
      gone.started = CellNumber{count_of(*started)};
    }
    return gone;
  });
}

std::optional<Refusal> parse_refusal(std::string_view json) {
  return parse_with(json, [](const Json& object) {
    Refusal refusal{object.at("reason").get<std::string>()};
    if (present(object, "base") != nullptr) {
      refusal.writable_directory = name_at(object, "base");
    }
    return refusal;
  });
}

std::optional<Finished> parse_finished(std::string_view json) {
  return parse_with(json, read_finished);
}

std::optional<CallDocument> parse_call(std::string_view document) {
  const std::size_t newline = document.find('\n');
  if (newline == std::string_view::npos) {
    return std::nullopt;
  }
  return parse_with(document.substr(0, newline), [&](const Json& header) {
    return CallDocument{{count_of(header.at("id"))},
                        name_at(header, "token"),
                        {name_at(header, "tool"), std::string(document.substr(newline + 1))}};
  });
}

std::optional<Display> parse_display(std::string_view json) {
  return parse_with(json, [](const Json& bundle) { return bundle.get<Display>(); });
}

bool is_json_object_line(std::string_view json) {
  // The library stops at a NUL, which would let anything follow it.
  return json.starts_with('{') && json.find_first_of({"\0\r\n", 3}) == std::string_view::npos &&
         !nests_deeper_than(json, limits::json_depth) && Json::accept(json);
}

} // namespace holdfast
