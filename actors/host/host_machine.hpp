#pragma once

#include "actors/common/machine.hpp"
#include "actors/common/store_jobs.hpp"
#include "actors/host/open_calls.hpp"
#include "protocol/messages/to_host.hpp"
#include "protocol/messages/to_session.hpp"
#include "protocol/schema/record.hpp"

#include <list>
#include <map>
#include <set>

namespace holdfast {

/// The effects of the host's state machine.
class HostPort : public StorePort, public CallerPort {
public:
  virtual void start_session(SessionId session, const Target& target) = 0;
  virtual void tell_session(SessionId session, ToSession message) = 0;
  /// Frees the actor of a session that has stopped.
  virtual void release_session(SessionId session) = 0;
};

/// Finds or makes each owner's session, shares out `max_kernels`, and spreads a close over
/// the sessions that it covers.
class HostMachine final : public Machine<ToHost> {
public:
  /// `settings` must outlive the machine.
  HostMachine(Services& services, HostPort& port, const Settings& settings);

  void handle(ToHost message) override;
  [[nodiscard]] std::optional<Time> next_wake() const override { return jobs_.next_wake(); }
  [[nodiscard]] bool stopped() const override { return stopped_; }
  [[nodiscard]] std::string waiting_for() const override;

private:
  enum class Slot { none, wanted, held, evicting };

  struct Session {
    Target target;
    /// How many messages it has been sent, not counting `SlotGranted`.
    std::uint64_t orders = 0;
    /// It has dealt with every order, so nothing is on its way to it.
    bool idle = false;
    /// As in its latest `SessionIdle`.
    bool quiet = false;
    bool leaving = false;
    Slot slot = Slot::none;
    SlotTicket ticket;
    std::uint64_t last_used = 0;
    /// The closes that it has yet to answer.
    std::vector<CloseId> closes;
    OpenCalls calls;
  };

  struct Closing {
    std::size_t unanswered = 0;
    CloseOutcome outcome;
    std::function<void(const CloseOutcome&)> done;
    /// The session whose machine it removes, if it does.
    std::optional<std::string> removes;
  };

  void on(Tick /*unused*/) { jobs_.on_time(); }
  void on(StoreJobDone done) { jobs_.on_done(done); }
  void on(SessionFailed report);
  void on(Execute execute);
  void on(Operate operate);
  void on(Wait wait);
  void on(Cancel cancel);
  void on(Interrupt interrupt);
  void on(Close close);
  void on(Shutdown shutdown);
  void on(SlotWanted request);
  void on(SlotReturned report);
  void on(SessionIdle report);
  void on(const SessionClosed& report);
  void on(SessionStopped report);

  SessionId session_for(const Target& target);
  void order(SessionId id, ToSession message);
  void dismiss(SessionId id);
  void share_slots();
  void forget_oldest();
  void finish_shutdown();
  void end_histories(const Close& close, StoredTargets found);
  void note_arrival(ToHost& message);
  void note_start();
  void record(Event event);
  void dispatch(ToHost message);
  void release_held();
  [[nodiscard]] bool must_wait(const ToHost& message) const;

  Services& services_;
  HostPort& port_;
  const Settings& settings_;
  StoreJobs jobs_;
  /// The sessions whose records a close is looking for. Their calls must not overtake that.
  std::multiset<std::string> searched_;
  /// Each owner's close removes the session's one machine by name. A call that followed only its
  /// own owner's close could make the next machine, and lose it to another's.
  std::set<std::string> removing_;
  std::list<ToHost> held_;
  /// Tells this host's cell ids from another's.
  std::string id_prefix_;
  std::uint64_t cells_ = 0;
  std::uint64_t uses_ = 0;

  SessionId last_session_;
  std::map<SessionId, Session> sessions_;
  std::map<Target, SessionId> by_target_;

  std::list<SessionId> slot_queue_;
  std::size_t slots_taken_ = 0;
  std::size_t evictions_ = 0;

  CloseId last_close_;
  std::map<CloseId, Closing> closings_;
  std::function<void()> shutdown_done_;
  bool used_ = false;
  bool stopped_ = false;
};

} // namespace holdfast
