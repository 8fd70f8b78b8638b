#pragma once

#include "faults/play/history.hpp"
#include "faults/scenario/generator.hpp"

#include <filesystem>
#include <memory>
#include <stdexcept>

namespace holdfast::rigs {
class DockerRig;
}

namespace holdfast::faults {

/// Ctrl-C came. All that a run set up is taken down as this passes through it.
class Interrupted : public std::runtime_error {
public:
  Interrupted() : std::runtime_error("interrupted") {}
};

/// From now on, SIGINT, SIGTERM and SIGHUP make every real run throw `Interrupted`. A second signal
/// ends the process, and the rigs' janitors clean up behind it.
void stop_real_runs_on_signals();
void throw_if_interrupted();

/// A scenario played for real.
struct RealRun {
  /// As `RealTarget::adapt` made it.
  Scenario scenario;
  History history;
  /// The longest that this machine took over something that takes the simulator no time.
  Duration lag{};
};

/// Plays scenarios on real hosts, real Python and real faults. Each run has machines of its own,
/// so threads may play several at once.
class RealTarget {
public:
  /// `kind` is `local`, `ssh` or `docker`, and `holdfast` the program. Throws `rigs::Unavailable`.
  RealTarget(BackendKind kind, std::filesystem::path holdfast);
  RealTarget(const RealTarget&) = delete;
  RealTarget& operator=(const RealTarget&) = delete;
  ~RealTarget();

  /// Throws `Interrupted`, or another `std::runtime_error` if the rig fails.
  [[nodiscard]] RealRun play(const Scenario& scenario) const;
  /// A short scenario, with only such faults as can be produced here.
  [[nodiscard]] Scenario draw(std::uint64_t seed) const;
  /// The two halves of that, for a caller that draws its own steps.
  [[nodiscard]] Restrictions restrictions() const;
  [[nodiscard]] Scenario without_impossible_faults(Scenario scenario) const;

private:
  /// Each backend in a file only names a machine, and becomes one of this target's.
  [[nodiscard]] Scenario adapt(Scenario scenario) const;

  BackendKind kind_;
  std::filesystem::path holdfast_;
  std::unique_ptr<rigs::DockerRig> engine_;
  std::filesystem::path engine_socket_;
};

/// `holdfast`, beside this program or else on `PATH`. Throws `rigs::Unavailable`.
std::filesystem::path find_holdfast();

} // namespace holdfast::faults
