#pragma once

#include <atomic>
#include <cstdint>

namespace holdfast {

/// How far a transfer has come on the host. Any thread may read it.
struct TransferProgress {
  /// False until the totals are known.
  std::atomic<bool> counted = false;
  std::atomic<std::uint64_t> total_files = 0;
  std::atomic<std::uint64_t> total_bytes = 0;
  /// Links count as files of no bytes.
  std::atomic<std::uint64_t> files = 0;
  std::atomic<std::uint64_t> bytes = 0;

  void set_totals(std::uint64_t all_files, std::uint64_t all_bytes) {
    total_files = all_files;
    total_bytes = all_bytes;
    counted = true;
  }
};

} // namespace holdfast
