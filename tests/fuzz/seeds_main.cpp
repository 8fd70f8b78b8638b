#include "tests/fuzz/target.hpp"

#include <iostream>

/// Stands in for libFuzzer: checks each seed, whole and cut short.
int main() {
  using namespace holdfast::fuzz;
  const std::vector<std::string> inputs = seeds();
  require(!inputs.empty(), "a target has seeds");
  std::size_t number = 0;
  for (const std::string_view seed : inputs) {
    std::cerr << "seed " << ++number << '\n';
    check(seed);
    check(seed.substr(0, seed.size() / 2));
  }
}
