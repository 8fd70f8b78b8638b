#pragma once

#include "protocol/machines/machine.hpp"
#include "protocol/machines/messages.hpp"

#include <list>
#include <map>

namespace holdfast {

class HostPort {
public:
  virtual ~HostPort() = default;
  virtual void start_session(SessionId session, const Target& target) = 0;
  virtual void tell_session(SessionId session, ToSession message) = 0;
  /// The session has stopped.
  virtual void release_session(SessionId session) = 0;
};

/// Finds or makes each owner's session, shares out `max_kernels`, and closes.
class HostMachine final : public Machine<ToHost> {
public:
  /// `settings` must outlive the machine.
  HostMachine(Services& services, HostPort& port, const Settings& settings);

  void handle(ToHost message) override;
  [[nodiscard]] std::optional<Time> next_wake() const override { return std::nullopt; }
  [[nodiscard]] bool stopped() const override { return stopped_; }
  [[nodiscard]] std::string waiting_for() const override;

private:
  enum class Slot { none, wanted, held, evicting };

  struct Session {
    Target target;
    std::uint64_t orders = 0;
    /// It has dealt with every order, so nothing is on its way to it.
    bool idle = false;
    bool quiet = false;
    bool leaving = false;
    Slot slot = Slot::none;
    SlotTicket ticket;
    std::uint64_t last_used = 0;
  };

  struct Closing {
    std::size_t unanswered = 0;
    CloseOutcome outcome;
    std::function<void(const CloseOutcome&)> done;
  };

  void on(Tick /*unused*/) {}
  void on(Execute execute);
  void on(Wait wait);
  void on(Cancel cancel);
  void on(Interrupt interrupt);
  void on(Close close);
  void on(Shutdown shutdown);
  void on(SlotWanted request);
  void on(SlotReturned news);
  void on(SessionIdle news);
  void on(const SessionClosed& news);
  void on(SessionStopped news);

  SessionId session_for(const Target& target);
  void order(SessionId id, ToSession message);
  void dismiss(SessionId id);
  void share_slots();
  void forget_oldest();
  void finish_shutdown();
  std::vector<Target> targets_to_close(const Owner& owner, CloseOutcome& outcome);
  void remove_damaged(const std::string& key, CloseOutcome& outcome);

  Services& services_;
  HostPort& port_;
  const Settings& settings_;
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
  bool stopped_ = false;
};

} // namespace holdfast
