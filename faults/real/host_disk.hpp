#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace holdfast::faults {

/// Produces the faults of the hosts' state directory.
class HostDisk {
public:
  explicit HostDisk(std::filesystem::path state_dir) : state_dir_(std::move(state_dir)) {}

  /// Notes the records as they are now, for `roll_back`.
  void remember();
  /// Undoes what was written since `remember`, but for a change of kernel, which a host syncs. No
  /// host may be running.
  void roll_back() const;
  void remove();

private:
  std::filesystem::path state_dir_;
  std::map<std::filesystem::path, std::string> records_;
  std::size_t removals_ = 0;
};

} // namespace holdfast::faults
