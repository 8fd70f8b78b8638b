#pragma once

#include "faults/play/history.hpp"

namespace holdfast::faults {

/// A `cell` document, as far as the model needs it.
struct CellOrder {
  StepIndex step = 0;
  std::string token;
  Duration timeout{};
  bool interrupts_on_timeout = false;
  std::optional<Duration> idle_timeout;
  std::optional<std::string> cwd;
  /// Set if the host pulls the cell's whole output.
  std::optional<Duration> patience;
  /// The id of the checkpoint to save into, or empty.
  std::string checkpoint;
};

/// The code that stands for a step in the simulator.
std::string model_code(const History& history, StepIndex step);

/// The document may be deflated. Throws `std::logic_error` if its code is not the step's.
CellOrder read_order(const History& history, std::string_view document);

} // namespace holdfast::faults
