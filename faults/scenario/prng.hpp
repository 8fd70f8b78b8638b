#pragma once

#include "protocol/base/time.hpp"

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace holdfast::faults {

/// Seeded random numbers that are the same with every compiler and library, which the standard's
/// distributions are not. The generator is SplitMix64.
class Prng {
public:
  explicit Prng(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30U)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31U);
  }

  /// A number from 0 to `end` - 1.
  std::size_t below(std::size_t end) { return bits() % end; }
  bool one_in(std::size_t odds) { return below(odds) == 0; }
  Duration up_to(Duration most) {
    return Duration(below(static_cast<std::size_t>(most.count()) + 1));
  }

  template <class Range> const auto& pick(const Range& choices) {
    return std::data(choices)[below(std::size(choices))];
  }
  template <class Choice> Choice pick(std::initializer_list<Choice> choices) {
    return std::data(choices)[below(choices.size())];
  }

private:
  std::uint64_t state_;
};

} // namespace holdfast::faults
