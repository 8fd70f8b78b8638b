#pragma once

#include "faults/rigs/cleanup_guard.hpp"
#include "faults/rigs/tcp_proxy.hpp"

#include <atomic>

namespace holdfast::rigs {

/// A Docker engine, and an image made from this machine's `sh` and Python. It touches only the
/// image and the containers that it made, and removes them at the end.
class DockerRig {
public:
  enum class Engine {
    /// The one that `docker` reaches, if it answers; otherwise a private one.
    users_if_it_answers,
    /// A private engine, which needs root.
    always_private,
    /// A private one that also listens on loopback, for clients with its throwaway certificate.
    private_with_tls,
  };

  /// Throws `Unavailable`.
  explicit DockerRig(Engine engine = Engine::users_if_it_answers);

  /// Points `docker`, and so Holdfast, at this engine.
  [[nodiscard]] const EnvironmentChanges& environment() const { return environment_; }
  /// Runs `docker` and returns its stdout. Throws if it fails.
  std::string docker(Argv arguments) const; // NOLINT(modernize-use-nodiscard)
  /// Where the engine listens. Throws `Unavailable` unless that is a Unix socket.
  [[nodiscard]] std::filesystem::path socket() const;
  /// What `docker context create --docker` takes to reach this engine, over TLS if it offers that.
  [[nodiscard]] std::string endpoint() const;

private:
  friend class Container;

  void start_private_engine();
  [[nodiscard]] Argv tls_options() const;
  void import_image() const;
  [[nodiscard]] bool answers() const;
  [[nodiscard]] std::string remove_containers() const;

  std::filesystem::path directory_;
  /// Names the image, the label on each container, and the private engine's cgroup.
  std::string name_;
  EnvironmentChanges environment_;
  std::optional<ReservedPort> tls_port_;
  std::optional<CleanupGuard> cleanup_;
  std::atomic<std::size_t> containers_ = 0;
};

/// A running container without a network. Its PID 1 only sleeps, so it never reaps a zombie.
class Container {
public:
  struct Options {
    /// By default, a name that no other container has.
    std::optional<std::string> name;
    std::string memory = "512m";
    /// Leaves only `/dev/shm` writable.
    bool read_only = false;
    bool without_dev_shm = false;
    /// The argument of `--tmpfs`, such as `/tmp:size=1m`.
    std::optional<std::string> tmpfs;
    /// A directory that is seen inside under the same path. Programs then run as the current user.
    std::optional<std::filesystem::path> shared;
  };

  Container(DockerRig& rig, const Options& options);
  Container(const Container&) = delete;
  Container& operator=(const Container&) = delete;
  ~Container();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string uri() const { return "docker://" + name_; }

  void restart() const;
  void stop() const;
  void start() const;
  /// Docker deadlocks if a container is paused while an exec is starting in it. So a `host` that is
  /// using the container is held still until its execs have started.
  void pause(std::optional<pid_t> host = {}) const;
  /// Pauses once no exec is starting. The caller must keep new requests from reaching the engine.
  void pause_when_settled() const;
  void unpause() const;
  void remove() const;
  /// Creates another container with the same name, after `remove`.
  void create() const;
  /// Runs a program inside.
  [[nodiscard]] Finished exec(const Argv& argv) const;

private:
  [[nodiscard]] long running_execs() const;

  const DockerRig& rig_;
  std::string name_;
  Options options_;
};

} // namespace holdfast::rigs
