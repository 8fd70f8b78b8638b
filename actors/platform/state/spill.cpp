#include "actors/platform/state/spill.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include <fcntl.h>

namespace holdfast {
namespace {

namespace fs = std::filesystem;

constexpr const char* extension = ".txt";

struct Spill {
  fs::file_time_type written;
  std::uintmax_t bytes;
  fs::path path;
};

/// Leaves room for one more file of `incoming` bytes.
void prune(const fs::path& folder, std::uintmax_t incoming) {
  std::vector<Spill> spills;
  std::error_code gone; // Another host may be pruning too.
  for (const auto& entry : fs::directory_iterator(folder)) {
    Spill spill{entry.last_write_time(gone), entry.file_size(gone), entry.path()};
    if (!gone && spill.path.extension() == extension) {
      spills.push_back(std::move(spill));
    }
  }
  std::ranges::sort(spills, std::greater{}, &Spill::written);
  const auto oldest_kept = fs::file_time_type::clock::now() - limits::spill_age;
  std::size_t count = 1;
  for (const auto& spill : spills) {
    incoming += spill.bytes;
    if (++count > limits::spill_files || incoming > limits::spill_directory_bytes ||
        spill.written < oldest_kept) {
      fs::remove(spill.path, gone);
    }
  }
}

} // namespace

fs::path write_spill(StateDirectory& directory, std::string_view cell_id, std::string_view text) {
  std::string name(cell_id);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  auto path = directory.make("spill") / (name + extension);
  try {
    prune(path.parent_path(), text.size());
    write_all(open_private(path, O_WRONLY | O_CREAT | O_TRUNC), text);
  } catch (const std::system_error& error) {
    ::unlink(path.c_str());
    throw_store_error("write", path, error.code());
  }
  return path;
}

} // namespace holdfast
