#include "actors/platform/state/known_machines.hpp"

#include "protocol/base/json_fields.hpp"
#include "protocol/base/json_tree.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include <fcntl.h>
#include <sys/stat.h>

namespace holdfast {
namespace {

namespace fs = std::filesystem;

constexpr const char* machines_folder = "machines";
/// Ends the name of a file that is still being written.
constexpr char draft_mark = '~';

std::string text_of(const MachineMarks& marks) {
  return json_text(
      {{"name", marks.name}, {"id", marks.id}, {"hardware", marks.hardware}, {"boot", marks.boot}});
}

/// A damaged file has no marks, so it matches no machine. Throws `std::system_error`.
MachineMarks marks_in(const Fd& file) {
  std::array<char, 1024> letters{};
  const auto size = checked(::read(file.get(), letters.data(), letters.size()));
  try {
    const JsonFields json(std::string_view(letters.data(), static_cast<std::size_t>(size)));
    return {json.text("name"), json.text("id"), json.text("hardware"), json.text("boot")};
  } catch (const JsonError&) {
    return {};
  }
}

bool is_context(std::string_view name) {
  return std::ranges::all_of(name, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
  });
}

} // namespace

KnownMachines::KnownMachines(StateDirectory& directory) : directory_(directory) {
  directory.check_format();
  try {
    read_files();
  } catch (const std::system_error& error) {
    if (error.code().value() != ENOENT) {
      throw_store_error("read", directory.path_of(machines_folder), error.code());
    }
  }
  std::ranges::sort(machines_, std::greater{}, &Machine::noted);
  context_ = choose_context();
}

void KnownMachines::read_files() {
  for (const auto& entry : fs::directory_iterator(directory_.path_of(machines_folder))) {
    if (std::string name = entry.path().filename(); is_context(name)) {
      const Fd file = open_private(entry.path(), O_RDONLY);
      struct stat status {};
      checked(::fstat(file.get(), &status));
      machines_.push_back(
          {std::move(name), marks_in(file), WallTime(std::chrono::seconds(status.st_mtim.tv_sec))});
    }
  }
}

std::string KnownMachines::choose_context() const {
  using Test = std::function<bool(const Machine&)>;
  const Test still_running = [this](const Machine& old) {
    return !marks_.boot.empty() && old.marks.boot == marks_.boot && old.marks.id == marks_.id;
  };
  const Test rebooted = [this](const Machine& old) {
    return old.marks.name == marks_.name && old.marks.id == marks_.id;
  };
  // Containers can share a network card, so it counts only across a boot of the hardware.
  const Test rebooted_and_changed = [this, booted = boot_date()](const Machine& old) {
    return !marks_.hardware.empty() && old.marks.hardware == marks_.hardware &&
           old.noted < booted && (old.marks.name == marks_.name || old.marks.id == marks_.id);
  };
  for (const Test& test : {still_running, rebooted, rebooted_and_changed}) {
    if (const auto found = std::ranges::find_if(machines_, test); found != machines_.end()) {
      return found->context;
    }
  }
  // Nothing is random, so hosts that start together agree, as do those that find the files deleted.
  const std::string usual = marks_.name + '_' + short_digest(marks_.id);
  const bool taken = std::ranges::any_of(machines_, [&](const Machine& other) {
    return other.context == usual && other.marks != MachineMarks{};
  });
  return taken ? marks_.name + '_' + short_digest(marks_.boot) : usual;
}

bool KnownMachines::ran_here(const std::string& boot, WallTime last_used) const {
  if (boot == marks_.boot) {
    return true;
  }
  const auto known = std::ranges::find_if(
      machines_, [&](const Machine& machine) { return machine.marks.boot == boot; });
  // A kernel of an earlier boot can't have been used during this one.
  return known != machines_.end() ? known->context == context_ : last_used <= init_date();
}

void KnownMachines::note_this_machine() const {
  const MachineMarks marks = MachineMarks::of_this_machine();
  const fs::path path = directory_.make(machines_folder) / context_;
  const std::string draft = path.string() + '.' + std::to_string(::gettid()) + draft_mark;
  try {
    if (fs::exists(path) && marks_in(open_private(path, O_RDONLY)) == marks) {
      return;
    }
    const Fd file = open_private(draft, O_WRONLY | O_CREAT | O_TRUNC);
    write_all(file, text_of(marks));
    // The file matters most after a reboot, and that may be a power cut.
    checked(::fdatasync(file.get()));
    checked(::rename(draft.c_str(), path.c_str()));
  } catch (const std::system_error& error) {
    ::unlink(draft.c_str());
    throw_store_error("write", path, error.code());
  }
}

std::string KnownMachines::name_in(const std::string& context) {
  return context.substr(0, context.rfind('_'));
}

} // namespace holdfast
