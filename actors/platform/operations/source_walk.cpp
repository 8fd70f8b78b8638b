#include "actors/platform/operations/source_walk.hpp"

#include "actors/platform/operations/file_calls.hpp"

#include <algorithm>

#include <fcntl.h>

namespace holdfast {

SourceWalk::SourceWalk(const HostPath& source) : unconfined_(source.is_unconfined()) {
  auto [folder, rest] = source.follow();
  if (rest.size() > 1) {
    throw std::system_error(ENOENT, std::generic_category());
  }
  levels_.push_back({.folder = std::move(folder), .names = {rest.empty() ? "." : rest.front()}});
}

bool SourceWalk::advance() {
  if (S_ISDIR(std::exchange(status_, {}).st_mode)) {
    descend();
  }
  while (!levels_.empty() && levels_.back().names.empty()) {
    levels_.pop_back();
  }
  if (levels_.empty()) {
    return false;
  }
  Level& level = levels_.back();
  name_ = std::move(level.names.back());
  level.names.pop_back();
  path_ = levels_.size() == 1 ? "" : join_path(level.path, name_);
  checked(::fstatat(level.folder.get(), name_.c_str(), &status_,
                    follows_link() ? 0 : AT_SYMLINK_NOFOLLOW));
  return true;
}

void SourceWalk::descend() {
  Level level{.folder = open(), .path = path_};
  for_each_name(level.folder.get(), [&](const char* name) { level.names.emplace_back(name); });
  std::ranges::sort(level.names, std::greater{});
  levels_.push_back(std::move(level));
}

Fd SourceWalk::open() const {
  const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  return Fd(checked(::openat(levels_.back().folder.get(), name_.c_str(),
                             follows_link() ? flags : flags | O_NOFOLLOW)));
}

std::string SourceWalk::link_target() const {
  auto target = read_link(levels_.back().folder.get(), name_);
  if (!target) {
    throw std::system_error(ENOENT, std::generic_category());
  }
  return std::move(*target);
}

} // namespace holdfast
