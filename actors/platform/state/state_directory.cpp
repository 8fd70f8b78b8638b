#include "actors/platform/state/state_directory.hpp"

#include "protocol/base/serial.hpp"
#include "protocol/schema/record_store.hpp"

#include <array>
#include <charconv>

#include <fcntl.h>
#include <sys/stat.h>

namespace holdfast {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr const char* format_file = "format";

void make_private_directories(const fs::path& path) {
  if (!fs::exists(path.parent_path())) {
    make_private_directories(path.parent_path());
  }
  if (::mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    checked(-1);
  }
}

} // namespace

StateDirectory::StateDirectory(const fs::path& root) {
  std::error_code no_working_directory;
  root_ = fs::absolute(root, no_working_directory);
}

fs::path StateDirectory::path_of(std::string_view folder) const {
  return root_ / folder;
}

void StateDirectory::check_format() {
  if (format_checked_) {
    return;
  }
  if (root_.empty()) {
    throw StoreError("there is no state directory; name one with --state-dir");
  }
  const auto path = root_ / format_file;
  std::array<char, 16> text{};
  try {
    checked(::read(open_private(path, O_RDONLY).get(), text.data(), text.size()));
  } catch (const std::system_error& error) {
    if (error.code().value() == ENOENT) {
      return;
    }
    throw_store_error("use the state directory", root_, error.code());
  }
  // An empty file counts as our own format, since a power cut can leave it so.
  int found = format_version;
  if (text[0] != '\0' && std::from_chars(text.begin(), text.end(), found).ec != std::errc{}) {
    throw StoreError(path.string() + " holds no format version; remove it, or use another " +
                     "--state-dir");
  }
  if (found > format_version) {
    throw StoreError("the state directory " + root_.string() + " has format " +
                     std::to_string(found) + ", and this Holdfast reads format " +
                     std::to_string(format_version) + "; upgrade, or use another --state-dir");
  }
  format_checked_ = true;
}

fs::path StateDirectory::make(std::string_view folder) {
  check_format();
  auto path = path_of(folder);
  struct stat status {};
  try {
    if (::stat(path.c_str(), &status) != 0 || !format_checked_) {
      initialise();
      make_private_directories(path);
      checked(::stat(path.c_str(), &status));
    }
    if (status.st_uid != ::geteuid()) {
      throw StoreError(path.string() + " belongs to another user; use another --state-dir");
    }
    if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
      checked(::chmod(path.c_str(), S_IRWXU));
    }
  } catch (const std::system_error& error) {
    throw_store_error("use the state directory", root_, error.code());
  }
  return path;
}

// It is the target of a symbolic link, which appears whole and for only one of several hosts.
std::string StateDirectory::identity() {
  const fs::path link = make("identity") / "id";
  try {
    std::uint64_t drawn = 0;
    checked(::getentropy(&drawn, sizeof drawn));
    if (::symlink(to_hex(drawn).c_str(), link.c_str()) != 0 && errno != EEXIST) {
      checked(-1);
    }
    return fs::read_symlink(link);
  } catch (const std::system_error& error) {
    throw_store_error("use", link, error.code());
  }
}

void StateDirectory::initialise() const {
  make_private_directories(root_);
  // A directory with other things in it, such as somebody's home, keeps its permissions.
  if (fs::is_empty(root_)) {
    ::chmod(root_.c_str(), S_IRWXU);
  }
  if (!fs::exists(root_ / format_file)) {
    write_all(open_private(root_ / format_file, O_WRONLY | O_CREAT),
              std::to_string(format_version) + "\n");
  }
}

Fd open_private(const fs::path& path, int flags) {
  return Fd(checked(
      ::open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR)));
}

bool is_at(const Fd& file, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return ::fstat(file.get(), &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

void throw_store_error(std::string_view action, const fs::path& path,
                       const std::error_code& cause) {
  throw StoreError("can't " + std::string(action) + " " + path.string() + ": " +
                   error_text(cause.value()));
}

} // namespace holdfast
