#include "protocol/schema/request_reader.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/schema/field_values.hpp"
#include "protocol/schema/wording.hpp"

namespace holdfast {

InputField json_field(std::string name, JsonView value) {
  // Stands for any text with a lone surrogate, which every reader of a field refuses.
  constexpr const char* lone_surrogate = "\xED\xA0\x80";
  switch (value.kind()) {
  case JsonView::Kind::boolean:
    return {std::move(name), value.boolean()};
  case JsonView::Kind::number:
    return {std::move(name), value.number()};
  case JsonView::Kind::string:
    return {std::move(name), value.exact_string().value_or(lone_surrogate)};
  default:
    return {std::move(name), InputField::Other{std::string(describe_kind(value.kind()))}};
  }
}

std::string read_document(const InputField& field) {
  const std::string& text = field.text();
  if (text.size() > limits::document_bytes) {
    field.fail("is longer than the limit of " + std::to_string(limits::document_bytes) + " bytes");
  }
  return text;
}

std::vector<std::string_view> cell_option_names(std::vector<std::string_view> others) {
  for_each_cell_option([&](const CellOptionRow& row) { others.push_back(row.name); });
  return others;
}

void read_cell_options(CellRequest& request,
                       const std::function<std::optional<InputField>(std::string_view)>& find) {
  const auto read = [&](const CellOptionRow& row, auto& value) {
    if (const auto field = find(row.name)) {
      read_value(*field, row.zero_allowed, value);
    }
  };
  for_each_cell_option(read, request);
}

Facts cell_option_values(const CellRequest& request) {
  Facts facts;
  const auto add = [&](const CellOptionRow& row, const auto& value) {
    if (value) {
      facts.emplace_back(row.name, fact_of(value));
    }
  };
  for_each_cell_option(add, request);
  return facts;
}

std::string ToolReader::next_name() const {
  return "tools[" + std::to_string(tools_.size()) + "]";
}

void ToolReader::add(const ToolInput& input) {
  Tool tool{input.name.word(), input.description ? read_document(*input.description) : ""};
  if (const auto& schema = input.parameters) {
    if (schema->kind() != JsonView::Kind::object) {
      json_field(input.parameters_name, *schema).refuse("a JSON Schema object");
    }
    tool.parameters = schema->raw();
  }
  if (!names_.insert(tool.name).second) {
    throw UsageError("'tools' has two tools named " + in_quotes(tool.name));
  }
  tools_.push_back(std::move(tool));
}

} // namespace holdfast
