#pragma once

#include "tests/integration/transport/world_fixture.hpp"

namespace holdfast::testing {

class Ssh : public WorldTest {
protected:
  void SetUp() override { serve({}); }

  void serve(const rigs::SshRig::Options& options) {
    start_ssh(rig, options);
    if (rig) {
      backend = parse_backend(rigs::SshRig::uri(), rig->client_config().string());
    }
  }

  std::optional<rigs::SshRig> rig;
};

} // namespace holdfast::testing
