#include "faults/sim/model_data.hpp"

#include "faults/sim/operation_order.hpp"

namespace holdfast::faults {
namespace {

constexpr Duration slow_access = std::chrono::milliseconds{300};
/// Far less than the host asks for, so that a modest input takes several reads.
constexpr std::size_t largest_read = 20'000;

} // namespace

ModelData::ModelData(SimulationState& simulation, StoreLanes& lanes, StepIndex step,
                     const bool& host_ended)
    : simulation_(simulation), lanes_(lanes), cargo_(simulation.history->steps[step].cargo),
      truth_(simulation.truth.host_ends[step]), host_ended_(host_ended) {
  if (const auto source = simulation.history->calls.at(step).source) {
    saved_ = &simulation.truth.host_ends[*source].written;
  } else if (simulation.history->steps[step].has_input()) {
    input_ = cargo_bytes(*simulation.history, step);
  }
}

void ModelData::access(std::size_t bytes) {
  truth_.used_after_end |= truth_.committed || truth_.discarded;
  truth_.moved = simulation_.now();
  accessed_ += bytes;
  if (cargo_.disk == Cargo::Disk::slow) {
    lanes_.stall(slow_access);
    truth_.moved += slow_access;
  } else if (cargo_.disk == Cargo::Disk::stuck && !std::exchange(was_stuck_, true)) {
    lanes_.stall(until_healed);
  } else if (cargo_.disk == Cargo::Disk::full && accessed_ >= cargo_.bytes / 2) {
    throw OperationDataError("disk_full", "simulated");
  }
}

std::string ModelData::read(std::size_t most) {
  std::string bytes =
      (saved_ != nullptr ? *saved_ : input_).substr(read_, std::min(most, largest_read));
  access(bytes.size());
  read_ += bytes.size();
  return bytes;
}

void ModelData::write(std::string_view bytes) {
  access(bytes.size());
  truth_.written += bytes;
}

void ModelData::commit() {
  truth_.used_after_end |= truth_.committed || truth_.discarded;
  if (!host_ended_) {
    truth_.committed = simulation_.now();
  }
  if (cargo_.disk == Cargo::Disk::stuck_at_end) {
    lanes_.stall(until_healed);
  }
}

void ModelData::discard() {
  truth_.discarded = simulation_.now();
}

} // namespace holdfast::faults
