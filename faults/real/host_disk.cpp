#include "faults/real/host_disk.hpp"

#include "faults/rigs/programs.hpp"
#include "protocol/schema/record.hpp"

namespace holdfast::faults {
namespace {

std::optional<KernelAddress> kernel_in(const std::string& text) {
  try {
    const Record record = parse_record(text);
    return record.kernel ? std::optional(record.kernel->handle.address) : std::nullopt;
  } catch (const RecordError&) {
    return std::nullopt;
  }
}

} // namespace

void HostDisk::remember() {
  records_.clear();
  std::error_code none_yet;
  for (const auto& entry : std::filesystem::directory_iterator(state_dir_ / "records", none_yet)) {
    records_[entry.path()] = rigs::read_file(entry.path());
  }
}

void HostDisk::roll_back() const {
  for (const auto& [path, text] : records_) {
    if (const auto kernel = kernel_in(text); kernel && kernel == kernel_in(rigs::read_file(path))) {
      rigs::write_file(path, text);
    }
  }
}

// The directory is renamed first, because a host could add a file while it is being emptied.
void HostDisk::remove() {
  std::error_code none_yet;
  const std::filesystem::path gone = state_dir_.string() + "-gone" + std::to_string(++removals_);
  std::filesystem::rename(state_dir_, gone, none_yet);
  std::filesystem::remove_all(gone, none_yet);
  records_.clear();
}

} // namespace holdfast::faults
