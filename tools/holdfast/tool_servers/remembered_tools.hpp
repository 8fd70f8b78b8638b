#pragma once

#include "actors/platform/real_world.hpp"
#include "tools/holdfast/config/config.hpp"

namespace holdfast::cli {

/// The names that `["*"]` stood for when a server last ran. A kernel outlives its host, so the next
/// host must put them on the list of a cell that uses a function which was imported earlier.
class RememberedTools {
public:
  RememberedTools(RealWorld& world, const AllSettings& settings, const ToolServerEntry& entry);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  void replace(const std::vector<Tool>& tools);

private:
  RealWorld& world_;
  const AllSettings& settings_;
  std::string file_name_;
  std::vector<std::string> names_;
};

} // namespace holdfast::cli
