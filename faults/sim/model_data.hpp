#pragma once

#include "faults/sim/store_lanes.hpp"

namespace holdfast::faults {

/// The host's end of one step's operation, in memory, on a disk that behaves as the step says.
class ModelData final : public OperationData {
public:
  /// Once `host_ended` is true, nothing that the host's code goes on to do has any effect.
  ModelData(SimulationState& simulation, StoreLanes& lanes, StepIndex step, const bool& host_ended);

  std::string read(std::size_t most) override;
  void write(std::string_view bytes) override;
  void commit() override;
  void discard() override;

private:
  /// Takes the disk's time for one read or write, or fails.
  void access(std::size_t bytes);

  SimulationState& simulation_;
  StoreLanes& lanes_;
  const Cargo& cargo_;
  Truth::HostEnd& truth_;
  const bool& host_ended_;
  std::string input_;
  /// For a load: what its `save` wrote, or has yet to write. It is the input.
  const std::string* saved_ = nullptr;
  std::size_t read_ = 0;
  std::size_t accessed_ = 0;
  bool was_stuck_ = false;
};

} // namespace holdfast::faults
