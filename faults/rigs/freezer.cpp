#include "faults/rigs/freezer.hpp"

#include "faults/rigs/programs.hpp"

#include <fstream>

namespace holdfast::rigs {

Freezer::Freezer(pid_t member) {
  std::ifstream groups("/proc/" + std::to_string(member) + "/cgroup");
  for (std::string line; !version_1_ && std::getline(groups, line);) {
    const std::string group = line.substr(line.find(':', line.find(':') + 1) + 1);
    version_1_ = line.find(":freezer:") != std::string::npos;
    if (version_1_) {
      file_ = "/sys/fs/cgroup/freezer" + group + "/freezer.state";
    } else if (line.starts_with("0::")) {
      file_ = "/sys/fs/cgroup" + group + "/cgroup.freeze";
    }
  }
}

bool Freezer::frozen() const {
  return read_file(file_).starts_with(version_1_ ? "FROZEN" : "1");
}

void Freezer::set(bool freeze) const {
  if (version_1_) {
    std::ofstream(file_) << (freeze ? "FROZEN" : "THAWED");
  } else {
    std::ofstream(file_) << (freeze ? "1" : "0");
  }
}

} // namespace holdfast::rigs
