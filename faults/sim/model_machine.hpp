#pragma once

#include "faults/sim/model_kernel.hpp"
#include "faults/sim/visit.hpp"

namespace holdfast::faults {

/// One far machine: its kernels, their directories, and the link to it.
class ModelMachine {
public:
  ModelMachine(Universe& universe, const BackendAddress& address);

  [[nodiscard]] Universe& universe() const { return universe_; }
  ModelLink& link() { return link_; }

  void strike(const Fault& fault, const Owner& victim);
  void heal();
  /// Processes and directories that are still there.
  [[nodiscard]] std::vector<std::string> leftovers() const;

  // For its commands and kernels.
  void later(Duration delay, std::function<void()> job);
  [[nodiscard]] std::string identity() const { return "boot/" + std::to_string(restarts_); }
  [[nodiscard]] bool writable() const { return !unwritable_.holds(universe_.now()); }
  [[nodiscard]] bool can_fork() const { return !forkless_.holds(universe_.now()); }
  static std::string directory_for(const Birth& birth) { return "/tmp/holdfast-" + birth.id; }
  [[nodiscard]] ModelKernel* kernel_in(const std::string& directory) const;
  ModelKernel& start_kernel(const Target& target, const Birth& birth, bool throwaway);
  void dispose(const KernelAddress& kernel);
  void remove_directory(const KernelAddress& kernel);

private:
  void restart(bool wipe);
  void resume();

  Universe& universe_;
  ModelLink link_;
  std::deque<Visit> visits_;
  std::list<ModelKernel> kernels_;
  std::map<std::string, ModelKernel*> directories_;
  std::vector<std::function<void()>> frozen_jobs_;
  std::size_t restarts_ = 0;
  std::optional<Duration> last_oom_;
  Spell unwritable_;
  Spell forkless_;
};

} // namespace holdfast::faults
