#include "actors/platform/operations/file_tree.hpp"

#include "actors/platform/operations/file_calls.hpp"
#include "actors/platform/operations/host_path.hpp"

namespace holdfast {

FileTree::Spot FileTree::spot(std::string_view path) {
  if (path.empty()) {
    return {base_, top_};
  }
  const std::size_t name_start = path.rfind('/') + 1;
  std::string name(path.substr(name_start));
  if (const std::string_view folder = path.substr(0, name_start);
      !latest_ || folder != latest_path_) {
    latest_path_ = folder;
    const std::vector<std::string> steps = names_in_path(folder);
    latest_ = enter_folder(base_, top_);
    for (auto step = steps.begin(); latest_ && step != steps.end(); ++step) {
      latest_ = enter_folder(latest_.get(), *step);
    }
  }
  return {latest_.get(), std::move(name)};
}

} // namespace holdfast
