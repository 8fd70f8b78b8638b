#pragma once

#include "faults/rigs/cluster_rig.hpp"
#include "faults/rigs/docker_rig.hpp"
#include "faults/rigs/tcp_proxy.hpp"
#include "protocol/backends/backend_address.hpp"

#include <memory>

namespace holdfast::faults {

/// A real machine for one run. Its methods may block, and throw when a step fails.
class RealMachine {
public:
  enum class Power { running, paused, stopped, removed };

  virtual ~RealMachine() = default;

  /// The backend address by which a host reaches this machine.
  [[nodiscard]] virtual std::string uri() const = 0;
  /// The proxy between the hosts and this machine, or null if there is none.
  virtual rigs::TcpProxy* network() { return nullptr; }
  /// The partition in which Holdfast makes its jobs, or null if this is not Slurm.
  virtual rigs::Partition* partition() { return nullptr; }
  /// Runs a program on the machine, without going through Holdfast.
  [[nodiscard]] virtual rigs::Finished run(const std::string& program) const {
    return rigs::run({program});
  }
  /// Changes to a state that this kind of machine supports. Its network must be stalled before a
  /// pause.
  virtual void switch_power(Power /*from*/, Power /*to*/) {}
};

/// The machines of one run, the directories that they and its hosts use, and how to reach them.
class TestEnvironment {
public:
  struct Layout {
    BackendKind kind = BackendKind::local;
    std::size_t machines = 1;
    /// How many kernels a container must have memory for.
    std::size_t kernels = 1;
    /// The engine and its socket, if `kind` is `docker`.
    rigs::DockerRig* engine = nullptr;
    std::filesystem::path engine_socket;
  };

  /// Throws `rigs::Unavailable`.
  explicit TestEnvironment(const Layout& layout);

  /// Throws unless a machine can run programs from `shared` and reach a socket in it.
  void check_usable();

  /// Whether a Slurm job of this run is still there, or the checkpoint store of one.
  [[nodiscard]] bool has_jobs() const;

  RealMachine& machine(std::size_t number) { return *machines_.at(number); }
  /// A directory that every machine sees under this same path.
  [[nodiscard]] std::filesystem::path shared() const { return scratch_.path() / "far"; }
  [[nodiscard]] std::filesystem::path state_dir() const { return scratch_.path() / "state"; }
  /// Where a machine's kernels make their directories.
  [[nodiscard]] std::filesystem::path kernels(std::size_t machine) const;
  /// Where process_observer.py looks for a file named after each fault that it is to produce.
  [[nodiscard]] std::filesystem::path faults(std::size_t machine) const;

  /// A command prefix that gives that host a machine id of its own.
  [[nodiscard]] Argv on_own_machine(std::size_t host) const;
  [[nodiscard]] const Argv& host_flags() const { return host_flags_; }
  [[nodiscard]] const EnvironmentChanges& host_environment() const { return host_environment_; }

private:
  void add_ssh_servers(std::size_t count);
  void add_containers(const Layout& layout);
  [[nodiscard]] std::filesystem::path login_state() const { return scratch_.path() / "login"; }
  void add_pods(const Layout& layout);
  void add_partitions(const Layout& layout);

  rigs::Scratch scratch_;
  Argv host_flags_;
  EnvironmentChanges host_environment_;
  /// The proxy in front of the Docker engine or the API server, which all containers share.
  std::optional<rigs::TcpProxy> engine_proxy_;
  std::vector<std::unique_ptr<RealMachine>> machines_;
};

/// The address of a target's `number`th machine, as the simulator and the history know it.
BackendAddress machine_address(BackendKind kind, std::size_t number);

} // namespace holdfast::faults
