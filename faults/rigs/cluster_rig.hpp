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

/// The Slurm jobs that were submitted with `option`.
class JobGroup {
public:
  JobGroup();
  JobGroup(const JobGroup&) = delete;
  JobGroup& operator=(const JobGroup&) = delete;
  /// Cancels those that are left.
  ~JobGroup();

  /// For `sbatch`.
  [[nodiscard]] std::string option() const { return "--account=" + account_; }
  /// Whether any is queued or running.
  [[nodiscard]] bool any() const;

private:
  std::string account_;
};

} // namespace holdfast::rigs
