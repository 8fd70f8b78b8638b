#pragma once

#include "protocol/base/event.hpp"
#include "protocol/base/json_view.hpp"
#include "protocol/schema/input_field.hpp"
#include "protocol/schema/request.hpp"

#include <set>

// The checks of a request and of its tools, which all front ends share. They throw `UsageError`.
namespace holdfast {

InputField json_field(std::string name, JsonView value);

/// Code or a description: any UTF-8 within `limits::document_bytes`.
std::string read_document(const InputField& field);

/// `others`, and the names of a cell's options.
std::vector<std::string_view> cell_option_names(std::vector<std::string_view> others);
/// Stores each option that `find` returns for its name.
void read_cell_options(CellRequest& request,
                       const std::function<std::optional<InputField>(std::string_view)>& find);
/// The options that are set, in the form that `read_cell_options` takes.
Facts cell_option_values(const CellRequest& request);

/// A tool as a caller gave it.
struct ToolInput {
  InputField name;
  std::optional<InputField> description;
  std::optional<JsonView> parameters;
  /// What errors call `parameters`.
  std::string parameters_name;
};

/// Collects the tools of one cell.
class ToolReader {
public:
  /// What errors call the next tool: `tools[2]`.
  [[nodiscard]] std::string next_name() const;
  void add(const ToolInput& input);
  std::vector<Tool> take() { return std::move(tools_); }

private:
  std::vector<Tool> tools_;
  std::set<std::string> names_;
};

} // namespace holdfast
