#pragma once

#include "faults/rigs/docker_rig.hpp"
#include "faults/rigs/ssh_rig.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

namespace holdfast::testing {

inline bool is_switched_on(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && std::string_view(value) == "1";
}

/// Call from `SetUp`. Skips the test aloud where no sshd can run, unless `HOLDFAST_REQUIRE_SSH=1`.
inline void start_ssh(std::optional<rigs::SshRig>& rig, const rigs::SshRig::Options& options = {}) {
  try {
    rig.emplace(options);
  } catch (const rigs::Unavailable& reason) {
    ASSERT_FALSE(is_switched_on("HOLDFAST_REQUIRE_SSH")) << reason.what();
    GTEST_SKIP() << "ssh skipped: " << reason.what();
  }
}

/// The same for Docker. Tests keep away from a developer's own engine unless
/// `HOLDFAST_USE_MY_DOCKER=1`.
inline void start_docker(std::optional<rigs::DockerRig>& rig) {
  using Engine = rigs::DockerRig::Engine;
  try {
    rig.emplace(is_switched_on("HOLDFAST_USE_MY_DOCKER") ? Engine::users_if_it_answers
                                                         : Engine::always_private);
  } catch (const rigs::Unavailable& reason) {
    GTEST_SKIP() << "Docker skipped: " << reason.what()
                 << "; HOLDFAST_USE_MY_DOCKER=1 lets the tests use an engine that is running";
  }
}

inline std::filesystem::path write_script(const std::filesystem::path& path,
                                          const std::string& text) {
  rigs::write_file(path, text);
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  return path;
}

/// Not a zombie either.
inline bool is_alive(pid_t pid) {
  const auto status = rigs::read_file("/proc/" + std::to_string(pid) + "/stat");
  return !status.empty() && status.find(") Z ") == std::string::npos;
}

} // namespace holdfast::testing
