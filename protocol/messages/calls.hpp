#pragma once

#include "protocol/messages/common.hpp"
#include "protocol/schema/operation.hpp"
#include "protocol/schema/session_info.hpp"

#include <functional>
#include <memory>

// What callers ask. The engine sends these to the host, which passes the first five on to a
// session.
namespace holdfast {

/// Runs a cell.
struct Execute {
  CallId call{};
  std::shared_ptr<const CellRequest> request;
  ToolHandler on_tool_call;
  /// The caller wants output as it comes.
  bool streaming = false;
  /// The host fills this in before it passes the call on.
  std::string cell_id;
  std::shared_ptr<const WholeOutput> whole_output;
};

/// Has the kernel do something that is not a cell.
struct Operate {
  CallId call{};
  std::shared_ptr<const OperationRequest> request;
};

/// Asks for the latest cell's result. After `patience`, the answer is `running`.
struct Wait {
  CallId call{};
  Target target;
  std::optional<Duration> patience;
};

/// The caller does not want the result. If the call sent a cell, that cell is stopped.
struct Cancel {
  CallId call{};
  Target target;
};

/// Stops the owner's cell. `done` is told whether there was one.
struct Interrupt {
  Target target;
  std::function<void(bool)> done;
  /// Kill the kernel instead of asking the cell to stop.
  bool force = false;
};

/// Ends the owner's histories on every backend, and those of its children.
struct Close {
  Owner owner;
  std::function<void(const CloseOutcome&)> done;
};

/// Stops all actors and leaves the kernels running.
struct Shutdown {
  std::function<void()> done;
};

} // namespace holdfast
