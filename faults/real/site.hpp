#pragma once

#include "faults/rigs/docker_rig.hpp"
#include "faults/rigs/tcp_proxy.hpp"
#include "protocol/transport/backend_address.hpp"

#include <memory>

namespace holdfast::faults {

/// A real machine for one run. Its methods may block, and throw when a step fails.
class RealMachine {
public:
  enum class Power { running, paused, stopped, removed };

  virtual ~RealMachine() = default;

  /// How a host names it.
  [[nodiscard]] virtual std::string uri() const = 0;
  /// What lies between the hosts and it, if anything does.
  virtual rigs::TcpProxy* network() { return nullptr; }
  /// Runs a program there, out of Holdfast's sight.
  [[nodiscard]] virtual rigs::Finished run(const std::string& program) const {
    return rigs::run({program});
  }
  /// Only to a state that this kind of machine has. To pause, its network must be stalled.
  virtual void switch_power(Power /*from*/, Power /*to*/) {}
};

/// The machines of one run, the directories that they and its hosts use, and how to reach them.
class Site {
public:
  struct Plan {
    BackendKind kind = BackendKind::local;
    std::size_t machines = 1;
    /// How many kernels a container must have memory for.
    std::size_t kernels = 1;
    /// For Docker.
    rigs::DockerRig* engine = nullptr;
    std::filesystem::path engine_socket;
  };

  /// Throws `rigs::Unavailable`.
  explicit Site(const Plan& plan);

  /// Throws unless a machine can run programs from `shared` and reach a socket in it.
  void prove();

  RealMachine& machine(std::size_t number) { return *machines_.at(number); }
  /// Every machine sees it under this path.
  [[nodiscard]] std::filesystem::path shared() const { return scratch_.path() / "far"; }
  /// Where a machine's kernels make their directories.
  [[nodiscard]] std::filesystem::path kernels(std::size_t machine) const;
  /// Where witness.py looks for a file named after each fault that it is to produce.
  [[nodiscard]] std::filesystem::path faults(std::size_t machine) const;

  [[nodiscard]] const Argv& host_flags() const { return host_flags_; }
  [[nodiscard]] const EnvironmentChanges& host_environment() const { return host_environment_; }

private:
  void add_ssh_servers(std::size_t count);
  void add_containers(const Plan& plan);

  rigs::Scratch scratch_;
  Argv host_flags_;
  EnvironmentChanges host_environment_;
  /// In front of the Docker engine, and so of all containers.
  std::optional<rigs::TcpProxy> engine_proxy_;
  std::vector<std::unique_ptr<RealMachine>> machines_;
};

/// The address of a target's `number`th machine, as the simulator and the history know it.
BackendAddress machine_address(BackendKind kind, std::size_t number);

} // namespace holdfast::faults
