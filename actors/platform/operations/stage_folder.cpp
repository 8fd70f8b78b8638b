#include "actors/platform/operations/stage_folder.hpp"

#include "actors/platform/operations/file_calls.hpp"
#include "protocol/base/serial.hpp"

#include <random>
#include <tuple>
#include <vector>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace holdfast {
namespace {

constexpr std::string_view stage_prefix = ".holdfast-";
constexpr std::string_view stage_suffix = ".part";
constexpr std::size_t stage_digits = 16;
constexpr const char* stage_lock = "lock";

std::string new_stage_name() {
  std::random_device random;
  return std::string(stage_prefix) + to_hex(random(), stage_digits / 2) +
         to_hex(random(), stage_digits / 2) + std::string(stage_suffix);
}

bool is_stage_name(std::string_view name) {
  return name.size() == stage_prefix.size() + stage_digits + stage_suffix.size() &&
         name.starts_with(stage_prefix) && name.ends_with(stage_suffix);
}

/// NFS locks only a file that is open for writing. Invalid unless the lock is now ours.
Fd take_stage_lock(const Fd& stage, const char* name, int flags = 0) {
  Fd lock(::openat(stage.get(), name, O_RDWR | O_NOFOLLOW | O_CLOEXEC | flags, 0600));
  return lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(lock) : Fd();
}

/// The lock goes last, so that a process that is killed meanwhile leaves the rest to the next.
void remove_stage(int parent, const std::string& name, const Fd& stage, Fd lock) {
  for_each_name(stage.get(), [&](const char* entry) {
    if (std::string_view(entry) != stage_lock) {
      remove_tree(stage.get(), entry);
    }
  });
  ::unlinkat(stage.get(), stage_lock, 0);
  // NFS keeps a file that is open, and with it the folder.
  lock.reset();
  remove_tree(parent, name.c_str());
}

void remove_if_abandoned(int parent, const std::string& name) {
  const Fd stage = enter_folder(parent, name);
  struct stat status {};
  if (!stage || ::fstat(stage.get(), &status) != 0 || status.st_uid != ::geteuid()) {
    return;
  }
  // Its owner may have unlinked the lock just before letting go of it.
  if (Fd lock = take_stage_lock(stage, stage_lock); lock && is_taken(stage.get(), stage_lock)) {
    remove_stage(parent, name, stage, std::move(lock));
  }
}

/// What can't be listed or removed is no reason to refuse a download.
void remove_abandoned_stages(int parent) {
  const auto attempt = [](const auto& work) {
    try {
      work();
      return true;
    } catch (const std::system_error&) {
      return false;
    }
  };
  attempt([&] {
    for_each_name(parent, [&](const char* name) {
      if (is_stage_name(name)) {
        attempt([&] { remove_if_abandoned(parent, name); });
      }
    });
  });
}

} // namespace

StageFolder::StageFolder(int parent) : parent_(parent), name_(new_stage_name()) {
  remove_abandoned_stages(parent_);
  checked(::mkdirat(parent_, name_.c_str(), 0700));
  folder_ = enter_folder(parent_, name_);
  if (const int error = errno; !folder_) {
    ::unlinkat(parent_, name_.c_str(), AT_REMOVEDIR);
    throw std::system_error(error, std::generic_category());
  }
  // The lock gets its name only once it is held. Where the file system has no locks it never
  // does, and nobody takes this folder for abandoned.
  lock_ = take_stage_lock(folder_, "new", O_CREAT | O_EXCL);
  if (lock_) {
    std::ignore = ::renameat(get(), "new", get(), stage_lock);
  }
}

void StageFolder::remove() {
  // The user may have removed it already.
  if (is_taken(parent_, name_)) {
    remove_stage(parent_, name_, folder_, std::move(lock_));
  }
}

void StageFolder::keep() {
  ::unlinkat(get(), stage_lock, 0);
}

} // namespace holdfast
