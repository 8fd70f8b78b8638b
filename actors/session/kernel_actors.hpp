#pragma once

#include "actors/session/locked_record.hpp"
#include "actors/session/session_context.hpp"

namespace holdfast {

/// Starts and counts a session's kernel actors. At most one is current: it does the turn's job, and
/// between turns it keeps the link to the record's kernel. The others work in the background.
class KernelActors {
public:
  KernelActors(const SessionContext& context, const LockedRecord& record)
      : context_(context), record_(record) {}

  /// Sends to the current actor. If there is none, starts one for the record's kernel.
  void tell(ToKernel message);
  /// Replaces the current actor with one that has no kernel yet.
  void replace(std::string python, const std::string& engine,
               KernelPlan::Kind kind = KernelPlan::Kind::lasting);
  /// Tells the current actor to leave. Its kernel lives on.
  void drop();
  /// Starts an actor that is not the current one. The caller must tell it to leave.
  KernelId start(std::string python, std::optional<KernelAddress> address,
                 const std::string& engine, KernelPlan::Kind kind = KernelPlan::Kind::lasting);
  void on_stopped() { --running_; }

  [[nodiscard]] bool is_current(KernelId actor) const { return actor == current_; }
  /// Whether any actor but the current one has yet to stop.
  [[nodiscard]] bool others_running() const { return running_ != (current_ ? 1 : 0); }

private:
  const SessionContext& context_;
  const LockedRecord& record_;
  KernelId last_;
  std::optional<KernelId> current_;
  std::size_t running_ = 0;
};

} // namespace holdfast
