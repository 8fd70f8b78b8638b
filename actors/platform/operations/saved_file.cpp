#include "actors/platform/operations/saved_file.hpp"

#include "actors/platform/log.hpp"
#include "actors/platform/operations/file_calls.hpp"
#include "actors/platform/operations/saved_format.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace holdfast {
namespace {

constexpr const char* staged_variables = "variables";
/// Without `O_NONBLOCK`, opening a pipe would wait for its writer.
constexpr int saved_file_reading = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

void sync_saved_folder(const Fd& folder) {
  // A folder that can be written but not read can't be synced, and some file systems sync none.
  if (const Fd readable{::openat(folder.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)}) {
    checked(::fsync(readable.get()) == 0 || errno == EINVAL ? 0 : -1);
  }
}

bool may_hold_variables(const Fd& file) {
  // The count of names is on the second line, which is short unless it lists lost ones.
  constexpr std::size_t opening_bytes = 4096;
  SavedFileCheck check("");
  try {
    check.add(read_at(file, 0, opening_bytes));
  } catch (const OperationDataError&) {
    return true;
  }
  return !check.has_contents() || check.contents().names > 0;
}

} // namespace

NewSavedFile::NewSavedFile(const HostPath& path)
    : shown_(on_the_host(path.written())), name_(path.name()), parent_(path.follow_to_parent()) {
  if (path.can_only_be_a_folder()) {
    throw OperationDataError("bad_name", shown_ + " names a folder; give the file's own name");
  }
  if (parent_.rest.empty()) {
    check_place(parent_.folder, false);
  }
  stage_.emplace(parent_.folder.get());
  file_ =
      Fd(::openat(stage_->get(), staged_variables, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (const int error = errno; !file_) {
    stage_->remove();
    throw std::system_error(error, std::generic_category());
  }
}

NewSavedFile::~NewSavedFile() {
  // NFS keeps a file that is open, and with it the folder.
  file_.reset();
  try {
    stage_->remove();
  } catch (const std::system_error& error) {
    log(LogLevel::warn, "can't remove '" + stage_->name() + "', beside " + shown_ + ": " +
                            error_text(error.code().value()));
  }
}

void NewSavedFile::check_place(const Fd& folder, bool is_empty) const {
  struct stat status {};
  if (::fstatat(folder.get(), name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    checked(errno == ENOENT ? 0 : -1);
    return;
  }
  const auto open = [&] {
    return Fd(checked(::openat(folder.get(), name_.c_str(), saved_file_reading | O_NOFOLLOW)));
  };
  if (!S_ISREG(status.st_mode) ||
      (status.st_size > 0 && read_at(open(), 0, saved_file_mark.size()) != saved_file_mark)) {
    const char* what = S_ISLNK(status.st_mode) ? " is a link" : " exists";
    throw OperationDataError("exists", shown_ + (S_ISDIR(status.st_mode) ? " is a folder" : what) +
                                           ", and only an earlier file of saved variables is "
                                           "replaced; give another name");
  }
  if (is_empty && status.st_size > 0 && may_hold_variables(open())) {
    throw OperationDataError(
        "exists",
        "this kernel has no variables to save, so " + shown_ +
            " was left as it is; check the session and the backend, or give another name");
  }
}

void NewSavedFile::commit(std::uint64_t names) {
  checked(::fsync(file_.get()));
  Fd folder(checked(enter_folder(parent_.folder.get(), ".").release()));
  for (const std::string& name : parent_.rest) {
    checked(::mkdirat(folder.get(), name.c_str(), 0777) == 0 || errno == EEXIST ? 0 : -1);
    sync_saved_folder(folder);
    folder = Fd(checked(enter_folder(folder.get(), name).release()));
  }
  // A long save leaves time for another file to take the name.
  check_place(folder, names == 0);
  checked(::renameat(stage_->get(), staged_variables, folder.get(), name_.c_str()));
  sync_saved_folder(folder);
}

Fd open_saved_file(const HostPath& path) {
  const HostPath::Reached reached = path.follow();
  if (reached.rest.size() > 1) {
    throw std::system_error(ENOENT, std::generic_category());
  }
  const std::string name = reached.rest.empty() ? "." : reached.rest.front();
  Fd file(checked(::openat(reached.folder.get(), name.c_str(), saved_file_reading)));
  struct stat status {};
  checked(::fstat(file.get(), &status));
  if (!S_ISREG(status.st_mode)) {
    throw OperationDataError("io_error", on_the_host(path.written()) +
                                             (S_ISDIR(status.st_mode) ? " is a folder, not a file"
                                                                      : " is not a regular file"));
  }
  return file;
}

Fd open_nameless_file(const std::string& folder) {
  if (Fd file{::open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600)}) {
    return file;
  }
  // NFS has no O_TMPFILE. There the file has a name for a moment, while it is still empty.
  std::string path = join_path(folder, "fork-XXXXXX");
  Fd file(checked(::mkostemp(path.data(), O_CLOEXEC)));
  checked(::unlink(path.c_str()));
  return file;
}

std::string read_at(const Fd& file, std::uint64_t offset, std::size_t most) {
  std::string bytes(most, '\0');
  std::size_t filled = 0;
  for (ssize_t got = 1; got > 0 && filled < most; filled += static_cast<std::size_t>(got)) {
    got = checked(
        ::pread(file.get(), &bytes[filled], most - filled, static_cast<off_t>(offset + filled)));
  }
  bytes.resize(filled);
  return bytes;
}

} // namespace holdfast
