#include "actors/platform/operations/host_path.hpp"

#include "actors/platform/host_settings.hpp"
#include "actors/platform/operations/file_calls.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/input_field.hpp"
#include "protocol/schema/wording.hpp"

#include <algorithm>
#include <deque>

#include <fcntl.h>
#include <sys/stat.h>

namespace holdfast {
namespace {

std::string working_directory_if_any() {
  std::error_code gone;
  return std::filesystem::current_path(gone);
}

std::string made_absolute(const std::string& written, const std::string& start) {
  std::string path = with_home_expanded(written).value_or(written);
  if (path.starts_with('/')) {
    return path;
  }
  if (start.empty()) {
    throw UsageError("the working directory is gone, so " + in_quotes(written) +
                     " has nowhere to start; give an absolute path");
  }
  return join_path(start, path);
}

std::string without_links(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::weakly_canonical(path, unreadable);
}

/// Whether `folder` is at `path`, or is one of the folders that `path` names on its way.
bool is_on_the_way(const struct stat& folder, std::filesystem::path path) {
  for (struct stat status{};; path = path.parent_path()) {
    if (::stat(path.c_str(), &status) == 0 && status.st_dev == folder.st_dev &&
        status.st_ino == folder.st_ino) {
      return true;
    }
    if (!path.has_relative_path()) {
      return false;
    }
  }
}

} // namespace

void check_transfer_path(const char* field, std::string path) {
  // A path is a word, except that it may hold any byte.
  std::ranges::replace_if(
      path, [](unsigned char byte) { return byte >= 0x80; }, '?');
  std::ignore = InputField(field, std::move(path)).word();
}

std::vector<std::string> names_in_path(std::string_view path) {
  std::vector<std::string> names;
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    if (!name.empty() && name != ".") {
      names.emplace_back(name);
    }
    path.remove_prefix(std::min(path.size(), name.size() + 1));
  }
  return names;
}

std::optional<std::string> own_name(std::string_view path) {
  const std::vector<std::string> names = names_in_path(path);
  const bool is_home = names.size() == 1 && path.starts_with('~');
  if (names.empty() || names.back() == ".." || is_home) {
    return std::nullopt;
  }
  return names.back();
}

HostPath::HostPath(std::string written, const std::optional<std::string>& root)
    : written_(std::move(written)),
      root_(root ? std::optional(made_absolute(*root, working_directory_if_any())) : std::nullopt),
      start_(root_ ? *root_ : working_directory_if_any()), path_(made_absolute(written_, start_)) {}

std::string HostPath::name() const {
  if (const auto spelled = own_name(path_)) {
    return *spelled;
  }
  return own_name(without_links(path_)).value_or("root");
}

bool HostPath::can_only_be_a_folder() const {
  return path_.ends_with('/') || path_.ends_with("/.") || path_.ends_with("/..");
}

bool HostPath::is_common_folder(const Fd& folder) const {
  struct stat status {};
  checked(::fstat(folder.get(), &status));
  const bool is_shared =
      (status.st_mode & S_ISVTX) != 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
  const auto leads_to = [&](const std::string& path) {
    return is_on_the_way(status, path) || is_on_the_way(status, without_links(path));
  };
  return is_shared || leads_to(start_) || leads_to(with_home_expanded("~").value_or("/"));
}

HostPath::Reached HostPath::follow_to_parent() const {
  return walk(std::string_view(path_).substr(0, path_.rfind('/')));
}

std::vector<std::string> HostPath::names_from_start(std::string_view absolute) const {
  std::vector<std::string> names = names_in_path(absolute);
  if (!root_) {
    return names;
  }
  for (const std::string& spelling : {*root_, without_links(*root_)}) {
    const std::vector<std::string> start = names_in_path(spelling);
    const auto [in_start, in_names] = std::ranges::mismatch(start, names);
    if (!spelling.empty() && in_start == start.end()) {
      return {in_names, names.end()};
    }
  }
  refuse_way_out();
}

HostPath::Reached HostPath::walk(std::string_view path) const {
  constexpr int folder_only = O_PATH | O_DIRECTORY | O_CLOEXEC;
  std::deque<std::string> ahead;
  const auto put_first = [&](const std::vector<std::string>& names) {
    ahead.insert(ahead.begin(), names.begin(), names.end());
  };
  put_first(names_from_start(path));
  std::vector<Fd> folders;
  folders.emplace_back(checked(::open(root_.value_or("/").c_str(), folder_only)));
  std::vector<std::string> rest;
  for (std::size_t links = 0; !ahead.empty();) {
    const std::string name = std::move(ahead.front());
    ahead.pop_front();
    const int here = folders.back().get();
    if (!rest.empty()) {
      name == ".." ? rest.pop_back() : rest.push_back(name);
    } else if (root_ && name == "..") {
      folders.size() > 1 ? folders.pop_back() : refuse_way_out();
    } else if (const auto link = root_ ? read_link(here, name) : std::nullopt) {
      if (++links > limits::followed_links) {
        throw std::system_error(ELOOP, std::generic_category());
      }
      const bool is_absolute = link->starts_with('/');
      put_first(is_absolute ? names_from_start(*link) : names_in_path(*link));
      folders.resize(is_absolute ? 1 : folders.size());
    } else if (Fd next{::openat(here, name.c_str(), folder_only | (root_ ? O_NOFOLLOW : 0))}) {
      folders.push_back(std::move(next));
    } else if (errno == ENOENT || (errno == ENOTDIR && ahead.empty())) {
      rest.push_back(name);
    } else {
      checked(-1);
    }
  }
  return {std::move(folders.back()), std::move(rest)};
}

void HostPath::refuse_way_out() const {
  throw OperationDataError("outside_root", on_the_host(written_) + " leads out of '" +
                                               printable(root_.value_or("")) +
                                               "', to which transfers are confined");
}

} // namespace holdfast
