#pragma once

#include "actors/platform/process/child.hpp"
#include "tools/holdfast/config/config.hpp"
#include "tools/holdfast/rpc/line_splitter.hpp"

namespace holdfast::cli {

/// One run of an MCP server. Its whole process group ends when this is destroyed, which a callback
/// may do, and also when the host is killed.
class ServerProcess {
public:
  ServerProcess(Reaper& reaper, const ToolServerEntry& entry, LineSplitter::Listener lines,
                std::function<void(CommandExit)> on_exit);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess() { lines_->stop(); }

  void send(std::string line) { server_.write(std::move(line) + '\n'); }
  /// The end of its stderr so far.
  [[nodiscard]] const std::string& errors() const { return server_.errors(); }

private:
  std::shared_ptr<LineSplitter> lines_;
  Child server_;
  std::optional<Child> guard_;
};

} // namespace holdfast::cli
