#pragma once

#include "protocol/base/json_view.hpp"
#include "tools/holdfast/config/config.hpp"

#include <set>

namespace holdfast::cli {

/// Collects, from the pages of `tools/list`, those tools of a server that the config offers.
class ToolListing {
public:
  explicit ToolListing(const ToolServerEntry& entry) : entry_(entry) {}

  /// Returns the next page's cursor as JSON, or nothing after the last page. Throws `UsageError`.
  std::optional<std::string> add_page(JsonView page);

  std::vector<Tool> take() { return std::move(tools_); }

private:
  void add_tool(JsonView tool);

  const ToolServerEntry& entry_;
  std::vector<Tool> tools_;
  std::set<std::string> names_;
  std::size_t pages_ = 0;
  std::size_t bytes_ = 0;
};

} // namespace holdfast::cli
