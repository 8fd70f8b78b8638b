#include "actors/platform/state/machine_marks.hpp"

#include "protocol/base/serial.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <unistd.h>

namespace holdfast {
namespace {

namespace fs = std::filesystem;

std::string first_line(const fs::path& path) {
  std::string line;
  std::ifstream file(path);
  std::getline(file, line);
  return line;
}

std::string digest_if_any(const std::string& text) {
  return text.empty() ? text : short_digest(text);
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> letters{};
  ::gethostname(letters.data(), letters.size() - 1);
  std::string name = letters.data();
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '.'; }, '-');
  return name;
}

std::string built_in_address() {
  std::string lowest;
  std::error_code no_sysfs;
  for (const auto& card : fs::directory_iterator("/sys/class/net", no_sysfs)) {
    // Bridges and tunnels have no device, and an address of any other type was made up or set.
    if (fs::exists(card.path() / "device", no_sysfs) &&
        first_line(card.path() / "addr_assign_type") == "0") {
      const std::string address = first_line(card.path() / "address");
      lowest = lowest.empty() ? address : std::min(lowest, address);
    }
  }
  return lowest;
}

/// In clock ticks since the boot. Empty where other users' processes are hidden.
std::string start_of_init() {
  // The fields that follow the program's name begin with the third, and this is the 22nd.
  constexpr int place = 20;
  const std::string line = first_line("/proc/1/stat");
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string field;
  for (int count = 0; count < place; ++count) {
    fields >> field;
  }
  return fields ? field : std::string{};
}

} // namespace

MachineMarks MachineMarks::of_this_machine() {
  const std::string boot = first_line("/proc/sys/kernel/random/boot_id");
  const std::string init = start_of_init();
  return {.name = host_name(),
          .id = digest_if_any(first_line("/etc/machine-id")),
          .hardware = digest_if_any(built_in_address()),
          .boot = boot.empty() && init.empty() ? "" : boot + '/' + init};
}

WallTime boot_date() {
  timespec up{};
  ::clock_gettime(CLOCK_BOOTTIME, &up);
  return std::chrono::floor<WallTime::duration>(std::chrono::system_clock::now() -
                                                std::chrono::seconds(up.tv_sec) -
                                                std::chrono::nanoseconds(up.tv_nsec));
}

WallTime init_date() {
  const long long ticks = std::strtoll(start_of_init().c_str(), nullptr, 10);
  // A tick is added, since the count is rounded down.
  return boot_date() + std::chrono::milliseconds((ticks + 1) * 1000 / ::sysconf(_SC_CLK_TCK));
}

std::string short_digest(std::string_view text) {
  std::uint32_t hash = 0x811c9dc5; // FNV-1a
  for (const char letter : text) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x01000193;
  }
  return to_hex(hash, 8);
}

} // namespace holdfast
