#pragma once

#include "actors/runtime/world.hpp"
#include "protocol/schema/operation.hpp"
#include "protocol/schema/session_info.hpp"

#include <functional>
#include <memory>
#include <vector>

namespace holdfast {

/// The actors of one host, behind plain calls. Use it on the world's thread. Callbacks run later,
/// from the world's loop, and may call the engine again (but not destroy it).
class Engine {
public:
  /// `world` must outlive the engine.
  Engine(World& world, Settings settings);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  /// Stops at once, as a crash would: no callback runs, and kernels live on.
  ~Engine();

  CallId execute(CellRequest request, Caller caller);

  /// The result of the owner's latest cell; `running` if it has none after `patience`.
  CallId wait(Target target, std::optional<Duration> patience, Caller caller);

  /// Waits its turn with the owner's cells, and starts a kernel if there is none. `cancel`,
  /// `interrupt`, `close` and `shutdown` stop it.
  CallId operate(OperationRequest request, OperationHandler on_result);

  /// The caller no longer wants the answer, so a loss that it would have told rides on the next
  /// one. A cancelled `execute` is also interrupted, or dropped if it has not been sent. This also
  /// works after the answer, for a caller that could not pass it on: its loss is then told again.
  void cancel(CallId call);

  /// Asks the running cell to stop, whichever host sent it; `force` kills its kernel. Tells whether
  /// a cell was there. Queued cells stay queued.
  void interrupt(Target target, std::function<void(bool)> done, bool force = false);

  /// On all backends; for an owner without `child`, the session's children too.
  void close(Owner owner, std::function<void(const CloseOutcome&)> done);

  /// Leaves in good order: running cells go on as orphans, queued ones never run, and neither gets
  /// a result. `done` follows once closes under way and the clearing of dead kernels have ended.
  void shutdown(std::function<void()> done);

  /// One line for each actor that has not stopped, saying what it waits for.
  [[nodiscard]] std::vector<std::string> describe_actors() const;

private:
  struct System;
  std::unique_ptr<System> system_;
};

} // namespace holdfast
