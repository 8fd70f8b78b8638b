#pragma once

#include <cstdlib>

// The switches that tools/mutants writes into its scratch copy. The real source never includes
// this.
namespace mutation {

inline const long long active = [] {
  const char* id = std::getenv("HOLDFAST_MUTANT");
  return id == nullptr ? -1 : std::strtoll(id, nullptr, 16);
}();

inline bool on(long long id) {
  return id == active;
}

bool less(long long id, const auto& left, const auto& right) {
  return on(id) ? left <= right : left < right;
}

bool at_most(long long id, const auto& left, const auto& right) {
  return on(id) ? left < right : left <= right;
}

bool greater(long long id, const auto& left, const auto& right) {
  return on(id) ? left >= right : left > right;
}

bool at_least(long long id, const auto& left, const auto& right) {
  return on(id) ? left > right : left >= right;
}

} // namespace mutation
