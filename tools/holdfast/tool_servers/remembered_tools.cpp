#include "tools/holdfast/tool_servers/remembered_tools.hpp"

#include "actors/platform/log.hpp"
#include "actors/platform/state/state_directory.hpp"
#include "protocol/base/json_view.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/serial.hpp"
#include "tools/holdfast/config/host_files.hpp"

#include <fstream>

namespace holdfast::cli {
namespace {

constexpr const char* names_folder = "mcp-servers";

/// A file that is missing or damaged is written again when the server next runs.
std::vector<std::string> read_tool_names(const std::filesystem::path& path) {
  std::vector<std::string> names;
  try {
    const std::string text = read_file_bytes(path, limits::record_bytes);
    const JsonView list = JsonView::parse(text);
    for (const JsonView name :
         list.kind() == JsonView::Kind::array ? list.items() : std::vector<JsonView>{}) {
      if (name.kind() == JsonView::Kind::string) {
        names.push_back(name.string());
      }
    }
  } catch (const std::runtime_error&) {
    return {};
  }
  return names;
}

} // namespace

RememberedTools::RememberedTools(RealWorld& world, const AllSettings& settings,
                                 const ToolServerEntry& entry)
    : world_(world), settings_(settings),
      file_name_(
          to_hex(std::hash<std::string>{}(entry.name + json_array(entry.argv, json_string))) +
          ".json") {
  if (entry.offers_all()) {
    const StateDirectory directory(settings.state_dir.value_or(""));
    names_ = read_tool_names(directory.path_of(names_folder) / file_name_);
  }
}

void RememberedTools::replace(const std::vector<Tool>& tools) {
  std::vector<std::string> names;
  std::ranges::transform(tools, std::back_inserter(names), &Tool::name);
  if (names == names_) {
    return;
  }
  names_ = std::move(names);
  auto write = [root = settings_.state_dir.value_or(""), name = file_name_,
                suffix = to_hex(world_.random()), text = json_array(names_, json_string)] {
    const std::filesystem::path folder = StateDirectory(root).make(names_folder);
    const std::filesystem::path draft = folder / (name + '.' + suffix);
    if (!(std::ofstream(draft) << text << std::flush)) {
      throw_store_error("write", draft, std::error_code(errno, std::generic_category()));
    }
    std::filesystem::rename(draft, folder / name);
  };
  world_.state_jobs().run(names_folder, std::move(write), limits::shortest_stall,
                          [](const StateJobs::Failure& failure) {
                            if (failure) {
                              log(LogLevel::warn,
                                  "can't remember the tools of an MCP server: " + *failure);
                            }
                          });
}

} // namespace holdfast::cli
