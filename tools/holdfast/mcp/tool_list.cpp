#include "tools/holdfast/mcp/tool_list.hpp"

#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/field_values.hpp"
#include "protocol/schema/request.hpp"
#include "protocol/text/secrets_to_mask.hpp"
#include "tools/holdfast/tool_servers/function_names.hpp"

#include <algorithm>
#include <array>

namespace holdfast::cli {
namespace {

using ArgumentKind = McpArgument::Kind;

/// Of an address, a path or a tool's summary, so that each leaves room for the others.
constexpr std::size_t longest_phrase = 150;

template <class Value> ArgumentKind kind_of() {
  if constexpr (is_optional<Value>) {
    return kind_of<typename Value::value_type>();
  } else if constexpr (std::is_same_v<Value, bool>) {
    return ArgumentKind::flag;
  } else if constexpr (std::is_integral_v<Value>) {
    return ArgumentKind::count;
  } else {
    return std::is_same_v<Value, Duration> ? ArgumentKind::time : ArgumentKind::text;
  }
}

Json schema_of(ArgumentKind kind) {
  if (kind == ArgumentKind::time) {
    // As `anyOf`, because some clients refuse a list of types.
    return {{"anyOf", {{{"type", "number"}}, {{"type", "string"}}}}};
  }
  constexpr std::array types{"string", "boolean", "integer"};
  return {{"type", types.at(static_cast<std::size_t>(kind))}};
}

/// An option's default is the setting of the same name, if there is one.
std::string describe_option(const CellOptionRow& row, const AllSettings& settings) {
  const auto table = setting_table();
  const auto setting = std::ranges::find(table, row.name, &SettingSpec::name);
  const std::string usual = setting == table.end() ? "" : setting->show(settings);
  return std::string(row.for_models) + (usual.empty() ? "" : " The default is " + usual + ".");
}

std::string phrase_of(std::string_view text) {
  std::size_t end = std::min({text.size(), text.find('\n'), longest_phrase});
  while (end < text.size() && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) {
    --end;
  }
  return std::string(text.substr(0, end)) + (end < text.size() && text[end] != '\n' ? "..." : "");
}

std::string masked_phrase(const AllSettings& settings, std::string_view text) {
  return phrase_of(clean_text(text, secrets_to_mask(settings, {}), limits::word_bytes));
}

std::string describe_place(const AllSettings& settings) {
  const auto shown = [&](std::string_view text) { return masked_phrase(settings, text); };
  return (traits_of(settings.backend).remote
              ? "another machine (" + shown(settings.backend.uri) + "), with that machine's files"
              : "this machine, where the MCP server runs") +
         (settings.cwd ? ", in " + shown(*settings.cwd) : "");
}

/// No MCP server is started for this, so only the names in the config are known of their tools.
std::vector<Tool> configured_tools(const Config& config) {
  std::vector<Tool> tools;
  for (const CommandTool& entry : config.tools) {
    tools.push_back(entry.tool);
  }
  for (const ToolServerEntry& server : config.tool_servers) {
    for (const std::string& name :
         server.offers_all() ? std::vector<std::string>{"*"} : server.tools) {
      tools.push_back({.name = python_spelling(server.prefix()) +
                               (name == "*" ? name : python_spelling(name))});
    }
  }
  return tools;
}

/// Gives as much as `room` holds: whole entries, or names with summaries, or names.
std::string describe_cell_tools(const Config& config, std::size_t room) {
  const std::vector<Tool> tools = configured_tools(config);
  if (tools.empty()) {
    return {};
  }
  const std::string module = phrase_of(config.settings.tools_module);
  const std::string opening = "\n\nThe code can import these functions from `" + module +
                              "`, and they raise ToolError if they fail. `import " + module +
                              "; help(" + module + ")` describes them all. A cell may make " +
                              std::to_string(config.settings.max_tool_calls) +
                              " calls (the user's setting max_tool_calls).";
  std::string whole = opening;
  std::string summaries = opening;
  for (const Tool& tool : tools) {
    const std::string name = "\n- " + tool.name + (tool.description.empty() ? "" : ": ");
    whole += name + tool.description;
    whole += tool.parameters == "{}" ? "" : " Parameters: " + tool.parameters;
    summaries += name + phrase_of(tool.description);
  }
  if (summaries.size() <= room) {
    return whole.size() <= room ? whole : summaries;
  }
  constexpr std::size_t count_room = 30;
  std::string names = opening;
  std::size_t unnamed = 0;
  for (const Tool& tool : tools) {
    if (names.size() + tool.name.size() + count_room <= room) {
      names += (names == opening ? "\n" : ", ") + tool.name;
    } else {
      ++unnamed;
    }
  }
  return names + (unnamed == 0 ? "" : " and " + std::to_string(unnamed) + " more");
}

McpTool transfer_tool(std::string_view name, const std::string& purpose, Duration patience,
                      const std::string& source_start, const std::string& target_start) {
  return {.name = name,
          .description = purpose +
                         " The copy appears whole or not at all. Patterns such as *.csv are not "
                         "expanded. It waits for a running cell. A transfer that takes over " +
                         describe(patience) +
                         " goes on, and the answer says so: call this again with the same "
                         "arguments to wait for it.",
          .arguments = {{"from", ArgumentKind::text,
                         "The file or folder to copy, relative to " + source_start + ".", true},
                        {"to", ArgumentKind::text,
                         "The copy's path, relative to " + target_start +
                             ", or with a final '/' the folder to put it in. Missing folders are "
                             "made. Leave out to keep the name."},
                        {"overwrite", ArgumentKind::flag,
                         "Replace existing files. Without it, one of them refuses the transfer."},
                        session_argument()},
          .read_only = false};
}

std::string describe_root(const AllSettings& settings, std::string_view root) {
  return "the user's shared folder (" + masked_phrase(settings, root) +
         ", where the MCP server runs)";
}

} // namespace

Json McpTool::listing() const {
  Json properties = Json::object();
  Json required = Json::array();
  for (const McpArgument& argument : arguments) {
    Json schema = schema_of(argument.kind);
    schema["description"] = argument.description;
    properties[argument.name] = std::move(schema);
    if (argument.required) {
      required.push_back(argument.name);
    }
  }
  Json tool{{"name", name},
            {"description", description},
            {"inputSchema",
             {{"type", "object"},
              {"properties", std::move(properties)},
              {"additionalProperties", false}}}};
  if (!required.empty()) {
    tool["inputSchema"]["required"] = std::move(required);
  }
  if (read_only) {
    tool["annotations"]["readOnlyHint"] = *read_only;
  }
  return tool;
}

std::vector<std::string_view> McpTool::argument_names() const {
  std::vector<std::string_view> names;
  std::ranges::transform(arguments, std::back_inserter(names), &McpArgument::name);
  return names;
}

std::string McpTool::usage() const {
  constexpr std::array wanted{"a string", "true or false", "a whole number",
                              "seconds, or a time such as '5m'"};
  std::string text = std::string(name) + " takes";
  for (const McpArgument& argument : arguments) {
    text.append(&argument == arguments.data() ? " '" : ", '")
        .append(argument.name)
        .append(argument.required ? "' (" : "' (optional: ")
        .append(wanted.at(static_cast<std::size_t>(argument.kind)))
        .append(")");
  }
  return text + '.';
}

McpArgument session_argument() {
  return {"session", ArgumentKind::text,
          "Leave out for this server's default session. Each name is a separate kernel, which "
          "outlives this server."};
}

McpTool execute_code_tool(const Config& config, Duration patience) {
  McpTool tool{
      .name = "execute_code",
      .description =
          "Runs Python code as a notebook cell in a persistent kernel on " +
          describe_place(config.settings) +
          ". State persists between calls: variables, imports, functions and loaded data stay, "
          "also after an exception, so build on them. If state is ever lost, the answer begins by "
          "saying so" +
          (config.settings.checkpoint == Checkpoint::off ? ""
                                                         : ", and what a checkpoint brought back") +
          ". Returns what the code printed, the value of a final expression, and "
          "matplotlib plots as images. Install a package with `%pip install NAME`, and run a "
          "shell command with `!command`. Top-level await works; there is no stdin. A cell that "
          "takes over " +
          describe(patience) +
          " goes on running, and you get its output so far: continue with wait_for_cell or "
          "interrupt_cell. A session runs one cell at a time. Other conversations may share the "
          "default session; for one of your own, set new_session in your first call.",
      .arguments = {{"code", ArgumentKind::text, "The Python source to run.", true}}};
  tool.description +=
      describe_cell_tools(config, limits::mcp_description_bytes - tool.description.size());
  const CellRequest any;
  const auto add = [&]<class Value>(const CellOptionRow& row, const Value& /*value*/) {
    if (!row.for_models.empty()) {
      tool.arguments.push_back({row.name, kind_of<Value>(), describe_option(row, config.settings)});
    }
  };
  for_each_cell_option(add, any);
  tool.arguments.push_back(session_argument());
  tool.arguments.push_back({"new_session", ArgumentKind::flag,
                            "Run the code in a new session that nobody else uses. The answer gives "
                            "its name, which later calls pass as session."});
  tool.arguments.push_back({"copy_from", ArgumentKind::text,
                            "The name of another session. This one first gets a copy of its "
                            "variables, and the answer lists any that were left out. Use it once, "
                            "with new_session or an unused session name; to replace the variables "
                            "of a session in use, also set reset."});
  return tool;
}

McpTool wait_for_cell_tool(Duration patience) {
  return {.name = "wait_for_cell",
          .description = "Waits up to " + describe(patience) +
                         " for the session's running cell. Returns its further output, and its "
                         "result if it has ended. If it is still running, call this again.",
          .arguments = {session_argument()},
          .read_only = true};
}

McpTool interrupt_cell_tool() {
  return {.name = "interrupt_cell",
          .description =
              "Asks the session's running cell to stop, as Ctrl-C would, and returns its result. "
              "State is kept. If the cell goes on, the answer says so: then wait for it, or call "
              "this with force.",
          .arguments = {{"force", ArgumentKind::flag,
                         "Kill the cell's kernel, for a cell that won't stop. The session loses "
                         "all state that no checkpoint holds."},
                        session_argument()},
          .read_only = false};
}

McpTool list_variables_tool() {
  return {
      .name = "list_variables",
      .description =
          "Lists the session's variables, each with its type and a short summary, "
          "such as a data frame's shape. Use it to see what the kernel still holds. "
          "Modules and names that begin with _ are left out. If state was lost or restored, the "
          "answer begins by saying so. It waits for a running cell.",
      .arguments = {session_argument()},
      .read_only = true};
}

McpTool upload_file_tool(const AllSettings& settings, std::string_view root, Duration patience) {
  return transfer_tool("upload_file",
                       "Copies a file or a folder from " + describe_root(settings, root) +
                           " to the kernel's machine, so that execute_code can read it. Nothing "
                           "outside the shared folder can be uploaded.",
                       patience, "the shared folder", "the kernel's working directory");
}

McpTool download_file_tool(const AllSettings& settings, std::string_view root, Duration patience) {
  return transfer_tool("download_file",
                       "Copies a file or a folder from the kernel's machine to " +
                           describe_root(settings, root) +
                           ", to hand results to the user. Returns the copy's path, not its "
                           "content. Nothing outside the shared folder can be written.",
                       patience, "the kernel's working directory", "the shared folder");
}

} // namespace holdfast::cli
