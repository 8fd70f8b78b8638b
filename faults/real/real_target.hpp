#pragma once

#include "faults/play/history.hpp"
#include "faults/play/interruption.hpp"
#include "faults/scenario/generator.hpp"

#include <filesystem>
#include <memory>

namespace holdfast::rigs {
class DockerRig;
}

namespace holdfast::faults {

/// The outcome of playing a scenario on real hosts and machines.
struct RealRun {
  /// The scenario as it was played, after `RealTarget::adapt`.
  Scenario scenario;
  History history;
  /// The longest that this machine took over something that takes the simulator no time.
  Duration lag{};
};

/// Plays scenarios on real hosts, real Python and real faults. Each run has machines of its own,
/// so threads may play several at once.
class RealTarget {
public:
  /// `kind` is `local`, `ssh`, `docker`, or under `with_cluster` `k8s` or `slurm`. `holdfast` is
  /// the program. Throws `rigs::Unavailable`.
  RealTarget(BackendKind kind, std::filesystem::path holdfast);
  RealTarget(const RealTarget&) = delete;
  RealTarget& operator=(const RealTarget&) = delete;
  ~RealTarget();

  /// Throws `Interrupted`, or another `std::runtime_error` if the rig fails.
  [[nodiscard]] RealRun play(const Scenario& scenario) const;
  /// A short scenario, with only such faults as can be produced here.
  [[nodiscard]] Scenario draw(std::uint64_t seed) const;
  /// The two steps of `draw`, for a caller that draws its own scenarios.
  [[nodiscard]] Restrictions restrictions() const;
  [[nodiscard]] Scenario without_impossible_faults(Scenario scenario) const;

private:
  /// Replaces each backend that the scenario names with one of this target's machines.
  [[nodiscard]] Scenario adapt(Scenario scenario) const;

  BackendKind kind_;
  std::filesystem::path holdfast_;
  std::unique_ptr<rigs::DockerRig> engine_;
  std::filesystem::path engine_socket_;
};

/// `holdfast`, beside this program or else on `PATH`. Throws `rigs::Unavailable`.
std::filesystem::path find_holdfast();

} // namespace holdfast::faults
