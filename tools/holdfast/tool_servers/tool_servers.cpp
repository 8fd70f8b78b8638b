#include "tools/holdfast/tool_servers/tool_servers.hpp"

#include "tools/holdfast/tool_servers/function_names.hpp"
#include "tools/holdfast/tool_servers/tool_data.hpp"
#include "tools/holdfast/tool_servers/tool_server.hpp"

#include <algorithm>
#include <set>

namespace holdfast::cli {
namespace {

/// Its call starts the server, and reports what is wrong if that has no such tool or can't start.
Tool tool_without_schema(const ToolServer& server, const std::string& name,
                         const std::string& module) {
  const std::string of_server = "the MCP server '" + server.entry().name + "'";
  return {.name = name,
          .description =
              server.tools()
                  ? "The config names this tool, but " + of_server + " does not list it."
                  : "A tool of " + of_server +
                        ", which has not listed it yet. For its signature, run `import " + module +
                        "` again.",
          .parameters = open_parameters()};
}

/// By the server's own names.
std::vector<Tool> tools_for_cell(const ToolServer& server, std::string_view code,
                                 const std::string& module) {
  const ToolServerEntry& entry = server.entry();
  std::vector<Tool> tools = server.tools().value_or(std::vector<Tool>{});
  std::vector<std::string> names = entry.tools;
  if (entry.offers_all() && !server.tools()) {
    names = server.remembered_names();
    for (std::string& name : find_tool_mentions(code, module, entry.prefix()).tools) {
      if (std::ranges::count(names, name, python_spelling) == 0) {
        names.push_back(std::move(name));
      }
    }
  }
  for (const std::string& name : names) {
    if (std::ranges::count(tools, name, &Tool::name) == 0) {
      tools.push_back(tool_without_schema(server, name, module));
    }
  }
  return tools;
}

} // namespace

class ToolServers::ListWait final : public Activity {
public:
  ListWait(ToolServers& servers, CellRequest& cell, std::function<void()> ready)
      : servers_(servers), cell_(cell), ready_(std::move(ready)),
        timeout_(cell.timeout.value_or(servers.config_.settings.timeout)),
        began_(servers.world_.now()), alarm_(servers.world_.make_alarm([this] { finish(); })),
        on_list_(std::make_shared<std::function<void()>>([this] {
          if (--awaited_ == 0) {
            alarm_->set(began_);
          }
        })) {
    // The other half is left for the cell, which may need none of the servers after all.
    alarm_->set(began_ + std::min(timeout_, cell.wait.value_or(timeout_)) / 2);
  }

  void add(ToolServer& server) { awaited_ += server.fetch_list(on_list_) ? 1U : 0U; }
  [[nodiscard]] bool is_empty() const { return awaited_ == 0; }

private:
  void finish() {
    on_list_.reset();
    const Duration waited = servers_.world_.now() - began_;
    // In whole seconds, since a message may give the timeout.
    if (const auto seconds =
            std::chrono::floor<std::chrono::seconds>(std::min(waited, timeout_ / 2));
        seconds.count() > 0) {
      cell_.timeout = timeout_ - seconds;
    }
    if (cell_.wait) {
      cell_.wait = std::max(*cell_.wait - waited, Duration{});
    }
    if (!servers_.leaving_) {
      std::exchange(ready_, nullptr)();
    }
  }

  ToolServers& servers_;
  CellRequest& cell_;
  std::function<void()> ready_;
  Duration timeout_;
  Time began_;
  std::unique_ptr<Alarm> alarm_;
  std::shared_ptr<std::function<void()>> on_list_;
  std::size_t awaited_ = 0;
};

ToolServers::ToolServers(RealWorld& world, const Config& config) : world_(world), config_(config) {
  for (const ToolServerEntry& entry : config.tool_servers) {
    servers_.push_back(std::make_unique<ToolServer>(world, config.settings, entry));
  }
  // Where two functions would have one name, the earlier server keeps it. Names in the config come
  // first, and then `a_b`'s tool `c` before `a`'s tool `b_c`.
  std::ranges::stable_sort(servers_, std::greater{}, [](const auto& server) {
    return std::pair(!server->entry().offers_all(), server->entry().name.size());
  });
}

ToolServers::~ToolServers() = default;

std::unique_ptr<Activity> ToolServers::wait_for_lists(CellRequest& cell,
                                                      std::function<void()> ready) {
  if (servers_.empty()) {
    return nullptr;
  }
  auto wait = std::make_unique<ListWait>(*this, cell, std::move(ready));
  for (const auto& server : servers_) {
    if (find_tool_mentions(cell.code, config_.settings.tools_module, server->entry().prefix())
            .any()) {
      wait->add(*server);
    }
  }
  return wait->is_empty() ? nullptr : std::move(wait);
}

ToolServers::CellCalls ToolServers::offer(CellRequest& cell) {
  CellCalls calls;
  std::set<std::string> taken;
  for (const Tool& tool : cell.tools) {
    taken.insert(tool.name);
  }
  for (const auto& server : servers_) {
    for (Tool& tool : tools_for_cell(*server, cell.code, config_.settings.tools_module)) {
      std::string function = server->entry().prefix() + tool.name;
      while (!taken.insert(function).second) {
        function += '_';
      }
      calls.routes_.emplace(function,
                            CellCalls::Route{server.get(), std::exchange(tool.name, function)});
      cell.tools.push_back(std::move(tool));
    }
  }
  return calls;
}

void ToolServers::CellCalls::add(const ToolCall& call, std::function<void(ToolReply)> answer) {
  const Route& route = routes_.at(call.tool);
  calls_.push_back(route.server->call(route.tool, call.arguments, std::move(answer)));
}

} // namespace holdfast::cli
