#include "faults/real/test_environment.hpp"

#include "faults/rigs/ssh_rig.hpp"
#include "protocol/base/serial.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

/// A container's memory: enough for its kernels, and little enough for `oom` to use up quickly.
constexpr std::size_t container_megabytes = 96;
constexpr std::size_t kernel_megabytes = 32;

std::string megabytes_for(const TestEnvironment::Layout& layout) {
  return std::to_string(container_megabytes + layout.kernels * kernel_megabytes);
}

class LocalMachine final : public RealMachine {
public:
  explicit LocalMachine(std::size_t number) : number_(number) {}

  [[nodiscard]] std::string uri() const override {
    return machine_address(BackendKind::local, number_).uri;
  }

private:
  std::size_t number_;
};

class SshMachine final : public RealMachine {
public:
  explicit SshMachine(std::size_t number)
      : number_(number), rig_({.as_a_machine = rigs::SshRig::can_be_a_machine()}) {}

  [[nodiscard]] std::string uri() const override { return address().uri; }
  rigs::TcpProxy* network() override { return &rig_.network(); }
  [[nodiscard]] rigs::Finished run(const std::string& program) const override {
    return rigs::run({"ssh", "-F", rig_.client_config(), "-oBatchMode=yes", "rig", program});
  }

  void switch_power(Power from, Power to) override {
    if (from == Power::running) {
      rig_.stop();
      rig_.network().reset();
    } else if (to == Power::running) {
      rig_.start();
    }
  }

  [[nodiscard]] std::string client_config() const {
    return "Host " + std::string(backend_name(address())) + "\n  Include " +
           rig_.client_config().string() + '\n';
  }

private:
  [[nodiscard]] BackendAddress address() const {
    return machine_address(BackendKind::ssh, number_);
  }

  std::size_t number_;
  rigs::SshRig rig_;
};

class DockerMachine final : public RealMachine {
public:
  DockerMachine(rigs::DockerRig& engine, const rigs::Container::Options& options,
                rigs::TcpProxy& proxy)
      : container_(engine, options), proxy_(proxy) {}

  [[nodiscard]] std::string uri() const override { return container_.uri(); }
  rigs::TcpProxy* network() override { return &proxy_; }
  [[nodiscard]] rigs::Finished run(const std::string& program) const override {
    return container_.exec({program});
  }

  void switch_power(Power from, Power to) override {
    if (to == Power::removed) {
      container_.remove();
    } else if (to == Power::stopped) {
      if (from != Power::removed) {
        container_.stop();
      }
      gone_ = from == Power::removed;
    } else if (from == Power::paused) {
      container_.unpause();
    } else if (from != Power::running) {
      if (from == Power::removed || std::exchange(gone_, false)) {
        container_.create();
      } else {
        container_.start();
      }
    }
    if (to == Power::paused) {
      container_.pause_when_settled();
    }
  }

private:
  rigs::Container container_;
  rigs::TcpProxy& proxy_;
  /// The container was removed, and must be created again when the machine starts.
  bool gone_ = false;
};

class PodMachine final : public RealMachine {
public:
  PodMachine(const rigs::Pod::Options& options, rigs::TcpProxy& proxy)
      : pod_(options), proxy_(proxy) {}

  [[nodiscard]] std::string uri() const override { return pod_.uri(); }
  rigs::TcpProxy* network() override { return &proxy_; }
  [[nodiscard]] rigs::Finished run(const std::string& program) const override {
    return pod_.exec({program});
  }

  void switch_power(Power /*from*/, Power to) override {
    if (to == Power::removed) {
      pod_.remove();
    } else if (to == Power::stopped) {
      pod_.stop();
    } else {
      pod_.start();
    }
  }

private:
  rigs::Pod pod_;
  rigs::TcpProxy& proxy_;
};

class SlurmMachine final : public RealMachine {
public:
  [[nodiscard]] std::string uri() const override { return partition_.uri(); }
  rigs::Partition* partition() override { return &partition_; }

private:
  rigs::Partition partition_;
};

} // namespace

BackendAddress machine_address(BackendKind kind, std::size_t number) {
  const std::string name = number == 0 ? "box" : "box" + std::to_string(number + 1);
  switch (kind) {
  case BackendKind::ssh:
    return {kind, "ssh://" + name};
  case BackendKind::docker:
    return {kind, "docker://" + name};
  case BackendKind::k8s:
    return {kind, "k8s://default/" + name};
  case BackendKind::slurm:
    return {kind, "slurm://" + name};
  default:
    return number == 0 ? BackendAddress{} : BackendAddress{BackendKind::cmd, "cmd:env BOX=" + name};
  }
}

TestEnvironment::TestEnvironment(const Layout& layout)
    : host_flags_{"--state-dir=" + state_dir().string()},
      host_environment_(scratch_.environment()) {
  // A host that crashes leaves the directory of its ssh master there.
  host_environment_["XDG_RUNTIME_DIR"] = scratch_.path();
  std::filesystem::create_directory(shared());
  for (std::size_t number = 0; number < layout.machines; ++number) {
    std::filesystem::create_directories(kernels(number));
    std::filesystem::create_directories(faults(number));
    if (layout.kind == BackendKind::local) {
      machines_.push_back(std::make_unique<LocalMachine>(number));
    }
  }
  if (layout.kind == BackendKind::ssh) {
    add_ssh_servers(layout.machines);
  } else if (layout.kind == BackendKind::docker) {
    add_containers(layout);
  } else if (layout.kind == BackendKind::k8s) {
    add_pods(layout);
  } else if (layout.kind == BackendKind::slurm) {
    add_partitions(layout);
  }
}

// This fails if the engine is in a virtual machine, the user can't log in, or /tmp is `noexec`.
void TestEnvironment::check_usable() {
  const auto program = shared() / "proof";
  const Fd listener = rigs::unix_listener(shared() / "proof.socket");
  rigs::write_file(program, "#!" + rigs::system_python() + "\nimport _socket\n" +
                                "_socket.socket(_socket.AF_UNIX).connect(__file__ + '.socket')\n");
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  if (const rigs::Finished proof = machine(0).run(program); proof.code != 0) {
    throw rigs::Unavailable("a test program in /tmp failed on its machine: " + proof.output +
                            proof.errors);
  }
}

void TestEnvironment::add_ssh_servers(std::size_t count) {
  std::string config;
  for (std::size_t number = 0; number < count; ++number) {
    auto server = std::make_unique<SshMachine>(number);
    config += server->client_config();
    machines_.push_back(std::move(server));
  }
  const auto file = scratch_.path() / "ssh_config";
  rigs::write_file(file, config);
  host_flags_.push_back("--ssh-config=" + file.string());
}

void TestEnvironment::add_containers(const Layout& layout) {
  const auto socket = scratch_.path() / "docker";
  rigs::TcpProxy& proxy = engine_proxy_.emplace(socket, layout.engine_socket);
  host_environment_.insert({{"DOCKER_HOST", "unix://" + socket.string()},
                            {"DOCKER_CONTEXT", {}},
                            {"DOCKER_TLS_VERIFY", {}}});
  const rigs::Container::Options options{.memory = megabytes_for(layout) + "m", .shared = shared()};
  while (machines_.size() < layout.machines) {
    machines_.push_back(std::make_unique<DockerMachine>(*layout.engine, options, proxy));
  }
}

void TestEnvironment::add_pods(const Layout& layout) {
  rigs::TcpProxy& proxy = engine_proxy_.emplace(rigs::kubernetes_port);
  const auto config = scratch_.path() / "kubeconfig";
  rigs::write_file(config, rigs::kubeconfig_through(proxy.port()));
  host_environment_["KUBECONFIG"] = config;
  const rigs::Pod::Options options{.memory = megabytes_for(layout) + "Mi", .shared = shared()};
  while (machines_.size() < layout.machines) {
    machines_.push_back(std::make_unique<PodMachine>(options, proxy));
  }
}

void TestEnvironment::add_partitions(const Layout& layout) {
  host_environment_["XDG_STATE_HOME"] = login_state();
  host_flags_.push_back("--machine-arg=--mem=" + megabytes_for(layout) + "M");
  while (machines_.size() < layout.machines) {
    machines_.push_back(std::make_unique<SlurmMachine>());
  }
}

bool TestEnvironment::has_jobs() const {
  const auto stores = login_state() / "holdfast" / "slurm";
  return (std::filesystem::exists(stores) && !std::filesystem::is_empty(stores)) ||
         std::ranges::any_of(machines_, [](const auto& machine) {
           return machine->partition() != nullptr && machine->partition()->has_jobs();
         });
}

Argv TestEnvironment::on_own_machine(std::size_t host) const {
  const auto id = scratch_.path() / ("machine-id" + std::to_string(host));
  if (!std::filesystem::exists(id)) {
    rigs::write_file(id, to_hex(host, 32) + '\n');
  }
  Argv prefix{"unshare", "--mount"};
  if (::geteuid() != 0) {
    prefix.emplace_back("--map-root-user");
  }
  prefix.insert(prefix.end(),
                {"sh", "-c", R"(mount --bind "$0" /etc/machine-id && exec "$@")", id});
  // Without a command this only tries the mount, and throws with the reason if that is refused.
  rigs::output_of(prefix);
  return prefix;
}

std::filesystem::path TestEnvironment::kernels(std::size_t machine) const {
  return shared() / ("machine" + std::to_string(machine)) / "kernels";
}

std::filesystem::path TestEnvironment::faults(std::size_t machine) const {
  return kernels(machine).replace_filename("faults");
}

} // namespace holdfast::faults
