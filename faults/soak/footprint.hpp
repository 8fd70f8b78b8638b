#pragma once

#include "protocol/base/time.hpp"

#include <filesystem>
#include <vector>

#include <sys/types.h>

namespace holdfast::soak {

/// What some live processes use, in all.
struct Footprint {
  /// Anonymous memory. A page that several share counts in part for each.
  double megabytes = 0;
  std::size_t descriptors = 0;
  double cpu_seconds = 0;
};

Footprint footprint_of(const std::vector<pid_t>& processes);

/// The sizes of the files under a directory, in all.
std::size_t bytes_under(const std::filesystem::path& directory);

class Stopwatch {
public:
  [[nodiscard]] double seconds() const {
    return to_seconds(std::chrono::steady_clock::now() - began_);
  }

private:
  Time began_ = std::chrono::steady_clock::now();
};

} // namespace holdfast::soak
