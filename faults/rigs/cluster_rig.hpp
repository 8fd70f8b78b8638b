#pragma once

#include "faults/rigs/programs.hpp"

/// What there is to use under `with_cluster`, the script beside this file.
namespace holdfast::rigs {

/// Whether this process runs under `with_cluster KIND`.
bool is_in_cluster(std::string_view kind);
/// Throws `Unavailable` if it does not, so that nothing reaches a cluster of the user's.
void require_cluster(std::string_view kind);

/// Where the API server listens, on the cluster's own loopback.
inline constexpr std::uint16_t kubernetes_port = 6443;
/// The text of the cluster's kubeconfig, with the server at another port.
std::string kubeconfig_through(std::uint16_t port);

/// A running pod without a network. Its PID 1 only sleeps, so it never reaps a zombie.
class Pod {
public:
  struct Options {
    std::string memory = "512Mi";
    /// A directory that is seen inside under the same path.
    std::optional<std::filesystem::path> shared;
  };

  explicit Pod(Options options);
  Pod(const Pod&) = delete;
  Pod& operator=(const Pod&) = delete;
  ~Pod();

  [[nodiscard]] std::string uri() const { return "k8s://default/" + name_; }

  /// Kills the container, and has it crash at each restart until `start`.
  void stop();
  /// Waits until the container runs again. After `remove`, makes another pod of the same name.
  void start();
  void remove();
  /// Runs a program inside. It enters the namespaces directly, which is far cheaper than kubectl.
  [[nodiscard]] Finished exec(const Argv& argv) const;

private:
  [[nodiscard]] std::string manifest() const;
  [[nodiscard]] std::optional<pid_t> find_first_process() const;

  std::string name_;
  Options options_;
  /// The container sees this directory, and starts only while it holds the file `open`.
  std::filesystem::path gate_;
  bool exists_ = false;
  std::optional<pid_t> first_process_;
};

/// A Slurm partition of its own, so that what is done to it touches nobody else's jobs.
class Partition {
public:
  enum class Policy { starts_jobs, queues_jobs, refuses_jobs };

  Partition();
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;
  /// Cancels the jobs that are left.
  ~Partition();

  [[nodiscard]] std::string uri() const { return "slurm://" + name_; }
  [[nodiscard]] bool has_jobs() const;
  void set(Policy policy) const;

private:
  std::string name_;
};

/// These two return once the job has gone. It may have gone already.
void kill_job(const std::string& id);
/// Moves the time limit to the present, and has Holdfast's batch script read it again.
void expire_job(const std::string& id);

} // namespace holdfast::rigs
