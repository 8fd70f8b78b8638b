#include "tools/holdfast/config/config_file.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/request_reader.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/holdfast/config/host_files.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>
#include <sstream>

namespace holdfast::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::array tool_keys{"name"sv, "description"sv, "parameters"sv, "command"sv, "timeout"sv};
constexpr std::array server_keys{"name"sv, "command"sv, "tools"sv,
                                 "env"sv,  "timeout"sv, "start_timeout"sv};

struct Entry {
  const toml::key* key;
  const toml::node* value;
};

/// toml++ sorts a table by key, but a schema's properties give the order of a signature.
std::vector<Entry> as_written(const toml::table& table) {
  std::vector<Entry> entries;
  for (const auto& [key, value] : table) {
    entries.push_back({&key, &value});
  }
  std::sort(entries.begin(), entries.end(), [](const Entry& first, const Entry& second) {
    return first.key->source().begin < second.key->source().begin;
  });
  return entries;
}

InputField::Value list_value(const toml::array& array) {
  std::vector<std::string> items;
  for (const toml::node& item : array) {
    if (!item.is_string()) {
      return InputField::Other{"a list with other values than strings"};
    }
    items.push_back(item.as_string()->get());
  }
  return items;
}

/// A whole number has only one spelling, so it may stand for its text: `OMP_NUM_THREADS = 4`.
InputField::Value table_value(const toml::table& table) {
  InputField::Table entries;
  for (const auto& [key, item] : table) {
    if (!item.is_string() && !item.is_integer()) {
      return InputField::Other{"a table where " + in_quotes(key.str()) + " is not a string"};
    }
    entries.emplace(key.str(), item.is_string() ? item.as_string()->get()
                                                : std::to_string(item.as_integer()->get()));
  }
  return entries;
}

InputField::Value input_value(const toml::node& node) {
  switch (node.type()) {
  case toml::node_type::string:
    return node.as_string()->get();
  case toml::node_type::integer:
    return static_cast<double>(node.as_integer()->get());
  case toml::node_type::floating_point:
    return node.as_floating_point()->get();
  case toml::node_type::boolean:
    return node.as_boolean()->get();
  case toml::node_type::array:
    return list_value(*node.as_array());
  case toml::node_type::table:
    return table_value(*node.as_table());
  default:
    return InputField::Other{"a date or a time of day"};
  }
}

[[noreturn]] void refuse_key(const std::string& key, const std::string& header,
                             std::span<const std::string_view> known) {
  const std::vector<std::string_view> settings = setting_names();
  const bool misplaced = std::ranges::find(settings, key) != settings.end();
  throw UsageError(
      "unknown key " + in_quotes(key) + " in " + (header == "[[tool]]" ? "a " : "an ") + header +
      (misplaced ? "; settings must come before the first " + header : did_you_mean(key, known)));
}

std::string read_server_name(const InputField& field) {
  const std::string& name = field.word();
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (std::isalpha(static_cast<unsigned char>(name.front())) == 0 ||
      !std::ranges::all_of(name, fits)) {
    field.refuse("an ASCII letter followed by letters, digits, '_' or '-'");
  }
  return name;
}

std::vector<std::string> read_server_tools(const InputField& field, const toml::node& node) {
  if (!node.is_array()) {
    field.refuse(R"(a list of the server's tools, or ["*"] for all)");
  }
  std::vector<std::string> names = field.words();
  if (names == std::vector<std::string>{"*"}) {
    return {};
  }
  if (names.empty()) {
    field.fail(R"(must name a tool, or be ["*"] for all)");
  }
  if (std::ranges::any_of(names, [](auto& name) { return name.find('*') != name.npos; })) {
    field.fail(R"(takes no patterns: give whole names, or just ["*"])");
  }
  return names;
}

/// Unlike `InputField`'s messages, these never repeat a value, which may be a credential.
InputField::Table read_server_env(const toml::node& node) {
  if (!node.is_table()) {
    throw UsageError(R"('env' must be a table, such as { API_KEY = "..." })");
  }
  InputField::Value value = table_value(*node.as_table());
  if (const auto* other = std::get_if<InputField::Other>(&value)) {
    throw UsageError("'env' must be a table of strings, not " + other->description);
  }
  for (const auto& [name, text] : std::get<InputField::Table>(value)) {
    if (name.empty() || name.find_first_of("=\0"sv) != name.npos) {
      throw UsageError("a name in 'env' is empty, or holds '=' or a NUL character");
    }
    if (text.find('\0') != text.npos) {
      throw UsageError(in_quotes(name) + " in 'env' must not hold a NUL character");
    }
  }
  return std::get<InputField::Table>(std::move(value));
}

class ConfigReader {
public:
  ConfigReader(std::filesystem::path path, Config& config)
      : path_(std::move(path)), config_(config) {}

  void read(std::string_view text) {
    try {
      for (const Entry& entry : as_written(root_ = toml::parse(text))) {
        move_to(entry.key->source());
        read_entry(std::string(entry.key->str()), *entry.value);
      }
    } catch (const toml::parse_error& error) {
      move_to(error.source());
      fail(printable(error.description()));
    } catch (const UsageError& error) {
      fail(error.what());
    }
  }

private:
  void move_to(const toml::source_region& place) { line_ = place.begin.line; }

  [[noreturn]] void fail(const std::string& problem) const {
    throw UsageError(printable(path_.native()) + ", line " + std::to_string(line_) + ": " +
                     problem);
  }

  void read_entry(const std::string& key, const toml::node& value) {
    std::vector<std::string_view> known = setting_names();
    known.insert(known.end(), {"tool", "mcp_server"});
    if (std::ranges::find(known, key) == known.end()) {
      throw UsageError("unknown key " + in_quotes(key) + did_you_mean(key, known));
    }
    if (key != "tool" && key != "mcp_server") {
      apply_setting(config_.settings, setting_named(key), key, input_value(value),
                    path_.parent_path());
      return;
    }
    const toml::array* tables = value.as_array();
    if (tables == nullptr || !(tables->empty() || tables->is_array_of_tables())) {
      throw UsageError("each " + key + " must begin with the line [[" + key +
                       "]], in double brackets");
    }
    for (const toml::node& table : *tables) {
      if (key == "tool") {
        read_tool(*table.as_table());
      } else {
        read_server(*table.as_table());
      }
    }
  }

  void claim_tool_name(const std::string& name) {
    if (!tool_names_.insert(name).second) {
      throw UsageError("there is already a tool named " + in_quotes(name));
    }
  }

  void read_tool(const toml::table& table) {
    CommandTool tool;
    for (const Entry& entry : as_written(table)) {
      move_to(entry.key->source());
      read_tool_entry(std::string(entry.key->str()), *entry.value, tool);
    }
    move_to(table.source());
    if (tool.tool.name.empty() || tool.argv.empty()) {
      throw UsageError("this [[tool]] needs a " +
                       in_quotes(tool.tool.name.empty() ? "name" : "command"));
    }
    claim_tool_name(tool.tool.name);
    config_.tools.push_back(std::move(tool));
  }

  void read_tool_entry(const std::string& key, const toml::node& value, CommandTool& tool) {
    const InputField field(key, input_value(value));
    if (key == "name") {
      tool.tool.name = field.word();
    } else if (key == "description") {
      tool.tool.description = read_document(field);
    } else if (key == "timeout") {
      tool.timeout = field.positive_seconds();
    } else if (key == "command") {
      tool.argv = read_command(field, value);
    } else if (key == "parameters") {
      if (!value.is_table()) {
        field.refuse("a table that holds a JSON Schema");
      }
      tool.tool.parameters = schema_json(value, 1);
    } else {
      refuse_key(key, "[[tool]]", tool_keys);
    }
  }

  void read_server(const toml::table& table) {
    ToolServerEntry server;
    for (const Entry& entry : as_written(table)) {
      move_to(entry.key->source());
      read_server_entry(std::string(entry.key->str()), *entry.value, server);
    }
    move_to(table.source());
    for (const std::string_view key : {"name", "command"}) {
      if (!table.contains(key)) {
        throw UsageError("this [[mcp_server]] needs a " + in_quotes(key));
      }
    }
    if (!table.contains("tools")) {
      throw UsageError(
          R"(this [[mcp_server]] needs 'tools': those that cells may call, or ["*"] for all)");
    }
    if (std::ranges::count(config_.tool_servers, server.name, &ToolServerEntry::name) != 0) {
      throw UsageError("there is already an MCP server named " + in_quotes(server.name));
    }
    for (const std::string& tool : server.tools) {
      claim_tool_name(server.prefix() + tool);
    }
    config_.tool_servers.push_back(std::move(server));
  }

  void read_server_entry(const std::string& key, const toml::node& value, ToolServerEntry& server) {
    const InputField field(key, input_value(value));
    if (key == "name") {
      server.name = read_server_name(field);
    } else if (key == "command") {
      server.argv = read_command(field, value);
    } else if (key == "tools") {
      server.tools = read_server_tools(field, value);
    } else if (key == "env") {
      server.env = read_server_env(value);
    } else if (key == "timeout") {
      server.timeout = field.positive_seconds();
    } else if (key == "start_timeout") {
      server.start_timeout = field.positive_seconds();
    } else {
      refuse_key(key, "[[mcp_server]]", server_keys);
    }
  }

  [[nodiscard]] std::vector<std::string> read_command(const InputField& field,
                                                      const toml::node& node) const {
    if (node.is_string()) {
      return {"sh", "-c", field.word()};
    }
    InputField::Value value = input_value(node);
    auto* argv = std::get_if<std::vector<std::string>>(&value);
    if (argv == nullptr) {
      field.refuse("a string for the shell, or a list of a program and its arguments");
    }
    if (argv->empty() || argv->front().empty()) {
      field.fail("must name a program");
    }
    if (std::ranges::any_of(*argv, [](auto& word) { return word.find('\0') != word.npos; })) {
      field.fail("must not hold a NUL character");
    }
    if (argv->front().find('/') != std::string::npos) {
      argv->front() = resolve_path(argv->front(), path_.parent_path());
    }
    return std::move(*argv);
  }

  /// `limits::json_depth` bounds the recursion.
  std::string schema_json(const toml::node& node, std::size_t depth) {
    if (depth > limits::json_depth) {
      throw UsageError("'parameters' is nested deeper than the limit of " +
                       std::to_string(limits::json_depth) + " levels");
    }
    if (const auto* table = node.as_table()) {
      std::string object = "{}";
      for (const Entry& entry : as_written(*table)) {
        move_to(entry.key->source());
        object =
            with_member(std::move(object), entry.key->str(), schema_json(*entry.value, depth + 1));
      }
      return object;
    }
    if (const auto* array = node.as_array()) {
      return json_array(*array, [&](const auto& item) { return schema_json(item, depth + 1); });
    }
    if (node.is_floating_point() && !std::isfinite(node.as_floating_point()->get())) {
      throw UsageError("JSON has no inf or nan, so 'parameters' can't hold them");
    }
    if (const auto* text = node.as_string()) {
      return json_string(text->get());
    }
    std::ostringstream json;
    json << toml::json_formatter(node);
    return json.str();
  }

  std::filesystem::path path_;
  Config& config_;
  toml::table root_;
  std::set<std::string> tool_names_;
  /// Of what is being read, for errors.
  std::size_t line_ = 1;
};

} // namespace

void read_config_file(const std::filesystem::path& path, Config& config) {
  const std::string text = as_utf8_text(read_file_bytes(path, limits::config_bytes), path);
  if (std::ranges::count(text, '.') > limits::config_dots) {
    throw UsageError(printable(path.native()) + " has more than the limit of " +
                     std::to_string(limits::config_dots) +
                     " dots, which bounds how deep keys nest");
  }
  ConfigReader(path, config).read(text);
}

} // namespace holdfast::cli
