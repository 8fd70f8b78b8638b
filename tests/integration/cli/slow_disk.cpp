// Preloaded into the program, this makes its I/O on a file wait for as long as the folder
// $SLOW_DISK has an entry of the same name. It makes NAME.waiting there to say that it does.

#include <cstdlib>
#include <filesystem>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace {

// Null until this library has been set up. A sanitizer makes the folder of its `log_path` before
// that, when nothing may be allocated yet.
const char* const folder = std::getenv("SLOW_DISK");

void wait_for(const std::filesystem::path& file) {
  if (folder == nullptr || file.filename().empty()) {
    return;
  }
  const std::string gate = folder / file.filename();
  while (::access(gate.c_str(), F_OK) == 0) {
    ::close(::creat((gate + ".waiting").c_str(), S_IRUSR | S_IWUSR));
    ::usleep(10'000);
  }
}

void wait_for(int fd) {
  std::error_code closed;
  wait_for(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd), closed));
}

template <class Function> Function* original(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" {

ssize_t pread(int fd, void* bytes, size_t count, off_t offset) {
  wait_for(fd);
  return original(pread, "pread")(fd, bytes, count, offset);
}

ssize_t pwrite(int fd, const void* bytes, size_t count, off_t offset) {
  wait_for(fd);
  return original(pwrite, "pwrite")(fd, bytes, count, offset);
}

int mkdir(const char* path, mode_t mode) noexcept {
  if (folder != nullptr) {
    wait_for(path);
  }
  return ::mkdirat(AT_FDCWD, path, mode);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
