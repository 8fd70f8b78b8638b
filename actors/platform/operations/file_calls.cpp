#include "actors/platform/operations/file_calls.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

namespace holdfast {
namespace {

const char* code_for_errno(int error) {
  switch (error) {
  case ENOENT:
  case ENOTDIR:
    return "not_found";
  case EEXIST:
  case ENOTEMPTY:
    return "exists";
  case EACCES:
  case EPERM:
  case EROFS:
    return "permission_denied";
  case ENOSPC:
  case EDQUOT:
  case EFBIG:
    return "disk_full";
  default:
    return "io_error";
  }
}

} // namespace

void for_each_name(int folder, const std::function<void(const char*)>& visit) {
  const int readable = checked(::openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto close = [](DIR* opened) { ::closedir(opened); };
  const std::unique_ptr<DIR, decltype(close)> listing(::fdopendir(readable));
  if (!listing) {
    const Fd unused(readable);
    checked(-1);
  }
  for (errno = 0; const dirent* entry = ::readdir(listing.get()); errno = 0) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      visit(entry->d_name);
    }
  }
  checked(errno == 0 ? 0 : -1);
}

std::optional<std::string> read_link(int folder, const std::string& name) {
  std::string target(limits::transfer_path_bytes, '\0');
  const auto length = ::readlinkat(folder, name.c_str(), target.data(), target.size());
  if (length < 0 && (errno == EINVAL || errno == ENOENT)) {
    return std::nullopt;
  }
  target.resize(static_cast<std::size_t>(checked(length)));
  return target;
}

bool is_taken(int folder, const std::string& name) {
  struct stat status {};
  return ::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
}

Fd enter_folder(int folder, const std::string& name) {
  return Fd(::openat(folder, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

void remove_tree(int folder, const char* name) {
  if (::unlinkat(folder, name, 0) == 0 || errno == ENOENT) {
    return;
  }
  const Fd inner = enter_folder(folder, name);
  for_each_name(checked(inner.get()), [&](const char* entry) { remove_tree(inner.get(), entry); });
  checked(::unlinkat(folder, name, AT_REMOVEDIR));
}

std::string join_path(std::string_view folder, std::string_view path) {
  const bool needs_slash = !folder.empty() && !path.empty() && !folder.ends_with('/');
  return std::string(folder).append(needs_slash ? "/" : "").append(path);
}

std::string on_the_host(std::string_view path) {
  return "'" + printable(path) + "' on the host";
}

OperationDataError file_error(std::string_view action, std::string_view path,
                              const std::system_error& cause) {
  const int error = cause.code().value();
  return {code_for_errno(error),
          "can't " + std::string(action) + " " + on_the_host(path) + ": " + error_text(error)};
}

} // namespace holdfast
