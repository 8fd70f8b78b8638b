// Brings a rig up, prints how to reach it as a line of JSON, and takes it down when stdin ends.

#include "faults/rigs/docker_rig.hpp"
#include "faults/rigs/ssh_rig.hpp"

#include <nlohmann/json.hpp>

#include <iostream>
#include <limits>

namespace holdfast::rigs {
namespace {

void offer(const nlohmann::json& way_in) {
  std::cout << way_in << std::endl;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
}

// `scp` needs this.
const SshRig::Options with_sftp{.server_config = "Subsystem sftp internal-sftp"};

void offer_slow_ssh() {
  constexpr std::size_t bytes_a_second = 10'000'000;
  SshRig rig(with_sftp);
  rig.network().throttle(bytes_a_second);
  offer({{"backend", SshRig::uri()}, {"ssh_config", rig.client_config().string()}});
}

void offer_far_ssh() {
  constexpr std::chrono::milliseconds one_way{50};
  SshRig rig;
  rig.network().delay(one_way);
  offer({{"backend", SshRig::uri()}, {"ssh_config", rig.client_config().string()}});
}

void offer_ssh() {
  const SshRig rig(with_sftp);
  // Past the proxy, whose delay would pull every ratio towards 1.
  const auto config = rig.home() / "direct_config";
  write_file(config,
             "Port " + std::to_string(rig.server_port()) + "\n" + read_file(rig.client_config()));
  offer({{"backend", SshRig::uri()}, {"ssh_config", config.string()}});
}

void offer_docker() {
  DockerRig rig;
  const Container container(rig, {});
  offer({{"backend", container.uri()}, {"docker_host", "unix://" + rig.socket().string()}});
}

} // namespace
} // namespace holdfast::rigs

int main(int count, char** arguments) {
  const std::string_view kind = count == 2 ? arguments[1] : "";
  using namespace holdfast::rigs;
  const auto bring_up = kind == "ssh"        ? offer_ssh
                        : kind == "slow-ssh" ? offer_slow_ssh
                        : kind == "far-ssh"  ? offer_far_ssh
                        : kind == "docker"   ? offer_docker
                                             : nullptr;
  if (bring_up == nullptr) {
    std::cerr << "usage: holdfast-rig ssh | slow-ssh | far-ssh | docker\n";
    return 2;
  }
  try {
    holdfast::prepare_host_process();
    bring_up();
  } catch (const Unavailable& reason) {
    std::cerr << reason.what() << '\n';
    return 3;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
  return 0;
}
