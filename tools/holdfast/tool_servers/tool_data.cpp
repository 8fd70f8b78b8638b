#include "tools/holdfast/tool_servers/tool_data.hpp"

#include "protocol/base/usage_error.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/holdfast/rpc/params.hpp"
#include "tools/holdfast/tool_servers/function_names.hpp"

#include <algorithm>
#include <array>

namespace holdfast::cli {
namespace {

using Kind = JsonView::Kind;

constexpr auto numbered_parameters = std::to_array<std::string_view>(
    {"_arg1", "_arg2", "_arg3", "_arg4", "_arg5", "_arg6", "_arg7", "_arg8"});

std::optional<JsonView> text_in(JsonView block) {
  const auto type = member_of_kind(block, "type", Kind::string);
  return type && type->string() == "text" ? member_of_kind(block, "text", Kind::string)
                                          : std::nullopt;
}

std::string value_of_block(JsonView block) {
  return std::string(text_in(block).value_or(block).raw());
}

/// Many servers wrap their content in an object only because the protocol asks for one.
bool only_repeats_content(JsonView structured, const std::vector<JsonView>& blocks) {
  if (structured.kind() != Kind::object || blocks.empty()) {
    return false;
  }
  const auto members = structured.members();
  if (members.size() != 1) {
    return false;
  }
  const JsonView inner = members.front().second;
  if (inner.kind() == Kind::array) {
    return std::ranges::equal(inner.items(), blocks, {}, &JsonView::raw, &JsonView::raw);
  }
  const auto text = blocks.size() == 1 ? text_in(blocks.front()) : std::nullopt;
  return text && inner.kind() == Kind::string && inner.string() == text->string();
}

std::string complaint_in(const std::vector<JsonView>& blocks, std::optional<JsonView> structured) {
  std::string words;
  for (const JsonView block : blocks) {
    if (const auto text = text_in(block)) {
      words += (words.empty() ? "" : "\n") + text->string();
    }
  }
  return !words.empty() ? words : std::string(structured ? structured->raw() : "it gave no reason");
}

/// The order of `make_stub` in the runner: required ones first.
std::vector<std::string> signature_order(JsonView schema) {
  std::vector<std::string> order;
  std::vector<std::string> required;
  if (const auto properties = member_of_kind(schema, "properties", Kind::object)) {
    for (const auto& member : properties->members()) {
      order.push_back(member.first);
    }
  }
  if (const auto names = member_of_kind(schema, "required", Kind::array)) {
    for (const JsonView name : names->items()) {
      if (name.kind() == Kind::string &&
          std::ranges::count(order, required.emplace_back(name.string())) == 0) {
        order.push_back(required.back());
      }
    }
  }
  std::ranges::stable_partition(
      order, [&](auto& name) { return std::ranges::count(required, name) != 0; });
  return order;
}

/// The schema's name for an argument, which may be numbered or have Python's spelling.
std::string name_in_schema(const std::string& given, const std::vector<std::string>& order) {
  if (std::ranges::count(order, given) != 0) {
    return given;
  }
  const auto place = static_cast<std::size_t>(std::ranges::find(numbered_parameters, given) -
                                              numbered_parameters.begin());
  if (place < numbered_parameters.size()) {
    if (place >= order.size()) {
      throw UsageError("it takes at most " + std::to_string(order.size()) +
                       " arguments by position");
    }
    return order[place];
  }
  const auto found = std::ranges::find_if(order, [&](const std::string& name) {
    return given == python_spelling(name) || given == name + '_';
  });
  return found == order.end() ? given : *found;
}

} // namespace

std::optional<JsonView> member_of_kind(JsonView object, std::string_view key, Kind kind) {
  const auto value =
      object.kind() == Kind::object ? Params(object.members()).find(key) : std::nullopt;
  return value && value->kind() == kind ? value : std::nullopt;
}

ToolReply reply_to_cell(JsonView result) {
  if (result.kind() != Kind::object) {
    return {false,
            "its result is " + std::string(describe_kind(result.kind())) + ", not an object"};
  }
  const Params fields(result.members());
  if (const auto type = fields.value("resultType"); type && type->raw() != R"("complete")") {
    return {false,
            "its result is of type " + std::string(type->raw()) + ", which a cell can't follow up"};
  }
  const auto content = fields.value("content");
  const auto blocks =
      content && content->kind() == Kind::array ? content->items() : std::vector<JsonView>{};
  const auto structured = fields.value("structuredContent");
  if (const auto failed = fields.value("isError"); failed && failed->raw() == "true") {
    return {false, complaint_in(blocks, structured)};
  }
  if (structured && !only_repeats_content(*structured, blocks)) {
    return {.text = std::string(structured->raw())};
  }
  if (blocks.size() > 1) {
    return {.text = json_array(blocks, value_of_block)};
  }
  return {.text = blocks.empty() ? "null" : value_of_block(blocks.front())};
}

std::string open_parameters() {
  std::string properties = "{}";
  for (const std::string_view name : numbered_parameters) {
    properties = with_member(std::move(properties), name, "{}");
  }
  return with_member(R"({"additionalProperties":true})", "properties", properties);
}

std::string name_arguments(const std::string& arguments, std::string_view parameters) {
  const auto members = JsonView::parse(arguments).members();
  const std::vector<std::string> order = signature_order(JsonView::parse(parameters));
  std::string named = "{}";
  bool renamed = false;
  for (const auto& [given, value] : members) {
    const std::string name = name_in_schema(given, order);
    if (name != given && std::ranges::count(members, name, &JsonView::Member::first) != 0) {
      throw UsageError("the argument " + in_quotes(name) + " was given twice");
    }
    renamed |= name != given;
    named = with_member(std::move(named), name, value.raw());
  }
  return renamed ? named : arguments;
}

} // namespace holdfast::cli
