#include "faults/soak/footprint.hpp"

#include "faults/rigs/programs.hpp"

#include <ctime>

namespace holdfast::soak {
namespace {

// Pages of files are left out: their share changes with what else runs on the machine.
double anonymous_megabytes(const std::filesystem::path& process) {
  constexpr std::string_view key = "Pss_Anon:";
  const std::string text = rigs::read_file(process / "smaps_rollup");
  const auto at = text.find(key);
  return at == std::string::npos ? 0 : std::stod(text.substr(at + key.size())) * 1024 / 1e6;
}

double cpu_seconds(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(process, &clock) != 0 || ::clock_gettime(clock, &time) != 0) {
    return 0;
  }
  return to_seconds(std::chrono::seconds{time.tv_sec} + Duration{time.tv_nsec});
}

} // namespace

Footprint footprint_of(const std::vector<pid_t>& processes) {
  Footprint sum;
  for (const pid_t pid : processes) {
    const std::filesystem::path process = "/proc/" + std::to_string(pid);
    std::error_code gone;
    sum.megabytes += anonymous_megabytes(process);
    sum.descriptors += static_cast<std::size_t>(
        std::distance(std::filesystem::directory_iterator(process / "fd", gone), {}));
    sum.cpu_seconds += cpu_seconds(pid);
  }
  return sum;
}

std::size_t bytes_under(const std::filesystem::path& directory) {
  std::size_t bytes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(directory)) {
    std::error_code no_file;
    const auto size = entry.file_size(no_file);
    bytes += no_file ? 0 : size;
  }
  return bytes;
}

} // namespace holdfast::soak
