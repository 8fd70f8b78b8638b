#include "actors/platform/process/spawn.hpp"

#include <gtest/gtest.h>

namespace holdfast::testing {
namespace {

/// The tests own their process, as the program does.
class HostProcess : public ::testing::Environment {
  void SetUp() override { prepare_host_process(); }
};

[[maybe_unused]] const auto* const host_process =
    ::testing::AddGlobalTestEnvironment(new HostProcess);

} // namespace
} // namespace holdfast::testing
