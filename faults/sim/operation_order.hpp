#pragma once

#include "faults/play/history.hpp"

namespace holdfast::faults {

/// An `operate` document, as far as the model needs it.
struct OperationOrder {
  Step::Kind kind = Step::Kind::get;
  /// For `set` and `get`: the variable.
  std::string name;
  /// Empty in a wire transcript.
  std::optional<StepIndex> step;
  std::uint64_t serial = 0;
  CellNumber after;
  std::optional<Duration> patience;
  std::optional<Duration> idle_timeout;
  /// The id of the checkpoint to save into, or empty.
  std::string checkpoint;

  /// The arguments of the wire's `restore`.
  struct Holder {
    std::string kernel;
    std::uint64_t ended = 0;
    std::uint64_t values = 0;
    /// The new kernel is to start without the checkpoint.
    bool clean = false;
  };
  /// With this, the kind `restore` loads the checkpoint. Without, it is the wire's `load`.
  std::optional<Holder> holder;
};

/// The `kind` that stands for a step on the wire.
std::string wire_kind(const Step& step);
/// The `arguments` that stand for a step in the simulator.
std::string model_arguments(const History& history, StepIndex step);
/// What the step moves: a `set`'s JSON, or bytes of every value that stand for an archive.
std::string cargo_bytes(const History& history, StepIndex step);

OperationOrder read_operation_order(std::string_view document);

} // namespace holdfast::faults
