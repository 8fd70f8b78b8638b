#include "tools/sim/targets.hpp"

#include "faults/campaign/campaign.hpp"
#include "faults/rigs/programs.hpp"
#include "protocol/schema/wording.hpp"

#include <mutex>

namespace holdfast::sim {
namespace {

template <class Work> auto on_rig(const std::string& what, Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    faults::throw_if_interrupted();
    throw rigs::Unavailable(what + ": " + error.what());
  }
}

} // namespace

void side_by_side(std::size_t jobs, std::uint64_t count,
                  const std::function<bool(std::uint64_t)>& work) {
  std::mutex mutex;
  std::exception_ptr failure;
  faults::in_parallel(jobs, count, [&](std::uint64_t number) {
    try {
      return work(number);
    } catch (const std::exception&) {
      const std::scoped_lock lock(mutex);
      failure = failure ? failure : std::current_exception();
      return false;
    }
  });
  if (failure) {
    std::rethrow_exception(failure);
  }
}

std::unique_ptr<faults::RealTarget> open_target(const std::string& name) {
  faults::stop_on_signals();
  const BackendKind kind = name == "ssh"      ? BackendKind::ssh
                           : name == "docker" ? BackendKind::docker
                           : name == "k8s"    ? BackendKind::k8s
                           : name == "slurm"  ? BackendKind::slurm
                                              : BackendKind::local;
  return on_rig("--on " + name + " can't run here", [&] {
    return std::make_unique<faults::RealTarget>(kind, faults::find_holdfast());
  });
}

faults::RealRun play_on(const faults::RealTarget& target, const faults::Scenario& scenario) {
  return on_rig(in_quotes(scenario.name) + " could not be played",
                [&] { return target.play(scenario); });
}

} // namespace holdfast::sim
