#pragma once

#include "faults/play/history.hpp"

namespace holdfast::faults {

/// Counts how often runs reach the rare corners, to show that a campaign tests what it claims to.
class Probes {
public:
  Probes();

  void add(const History& history);
  void add(const Probes& other);

  /// Every probe's name and count.
  [[nodiscard]] std::vector<std::pair<std::string_view, std::uint64_t>> counts() const;
  [[nodiscard]] std::vector<std::string_view> unreached() const;

private:
  std::vector<std::uint64_t> counts_;
};

} // namespace holdfast::faults
