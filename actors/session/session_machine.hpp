#pragma once

#include "actors/common/machine.hpp"
#include "actors/session/turns/any_turn.hpp"

#include <list>

namespace holdfast {

/// One owner on one backend. It gives each queued call a turn, and passes each message to that turn
/// or to the part of the session that it concerns. docs/architecture.md has the diagrams.
class SessionMachine final : public Machine<ToSession> {
public:
  /// `settings` must outlive the machine.
  SessionMachine(Services& services, SessionPort& port, const Settings& settings, SessionId id,
                 Target target);

  void handle(ToSession message) override;
  [[nodiscard]] std::optional<Time> next_wake() const override;
  [[nodiscard]] bool stopped() const override { return stopped_; }
  [[nodiscard]] std::string waiting_for() const override;

private:
  void on(Tick /*unused*/) { parts_.jobs.on_time(); }
  void on(StoreJobDone done) { parts_.jobs.on_done(done); }

  // From the host.
  void on(Execute order);
  void on(Operate order);
  void on(const Wait& order);
  void on(const Cancel& order);
  void on(Interrupt order);
  void on(EndHistory order);
  void on(Evict order);
  void on(Leave order);
  void on(SlotGranted grant);

  // From kernel actors.
  void on(const KernelAnswered& message);
  void on(const RemainsFound& message);
  void on(CellEvents message);
  void on(ToolsCounted message);
  void on(StartEnded message);
  void on(CellEnded message);
  void on(OperationExtended message);
  void on(OperationEnded message);
  void on(const DisposalEnded& message);
  void on(const InterruptEnded& message) { parts_.interrupts.on_ended(message); }
  void on(const KernelDied& message);
  void on(KernelStopped /*message*/) { parts_.kernels.on_stopped(); }

  void dispatch(ToSession message);
  void advance();
  void refuse_waiting_cells();
  [[nodiscard]] bool was_spared_in_vain(const QueuedCall& call) const;
  void begin_turn(QueuedCall call);
  void report_idle();
  void stop_when_alone();
  /// The turn, if there is one and `actor` works for it.
  [[nodiscard]] Turn* turn_served_by(KernelId actor) const;
  [[nodiscard]] Waiter new_waiter(CallId call, std::optional<Duration> patience) const;

  SessionParts parts_;
  SessionContext& context_ = parts_.context;
  AnyTurn turns_;
  /// Points into `turns_`. Null between turns.
  Turn* turn_ = nullptr;
  /// Messages that came while the state directory was being waited for.
  std::list<ToSession> held_;
  /// Cells that were not refused for stale variables, since a call ahead of them would replace
  /// those.
  struct SparedCells {
    CallId newest{};
    /// The id of the stale variables' checkpoint, which goes when they are replaced.
    std::string checkpoint;
  };
  std::optional<SparedCells> spared_;
  CallId newest_cell_{};
  /// How many of the host's orders it has handled, and what it last told the host when idle.
  std::uint64_t orders_ = 0;
  std::optional<std::pair<std::uint64_t, bool>> reported_;
  bool stopped_ = false;
};

} // namespace holdfast
