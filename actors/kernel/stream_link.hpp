#pragma once

#include "actors/kernel/dialer.hpp"
#include "actors/kernel/link.hpp"

namespace holdfast {

/// The `stream` wire: one long-lived command, which is written to once the kernel has said `hello`,
/// and pinged so that silence means a broken link. Between jobs it is pinged slowly, so that the
/// next job can use it at once. One that ends then is not replaced before that job: another host
/// may have taken the kernel over.
class StreamLink final : public Link {
public:
  StreamLink(KernelPort& port, Outbox& outbox, const KernelPlan& plan)
      : outbox_(outbox), dialer_(port, outbox, plan.connect_timeout),
        kept_while_idle_(!traits_of(plan.target.backend).may_charge_for_commands) {}

  void work(Time now, const Opening& opening, const Needs& needs) override;
  void rest(Time now) override;
  [[nodiscard]] std::optional<Time> next_wake() const override;
  void ping_soon() override { ping_wanted_ = true; }

  [[nodiscard]] bool carries(CommandId command) const override { return dialer_.carries(command); }
  [[nodiscard]] bool greeted() const override { return dialer_.state() == Dialer::State::greeted; }
  void heard(const Frame& frame, Time now) override;
  void bytes_moved(Time now) override;
  void suspect() override { suspected_ = true; }
  bool ended(const CommandEnded& end, Time now) override;
  std::optional<TransportFailure> check_silence(Time now) override;

  void reject(Time now) override;
  void close() override { dialer_.close(); }

private:
  enum class Trust {
    trusted,
    /// When the job began, there was reason to think the command dead. It gets nothing from the
    /// outbox until it answers a ping, so that `ran: no` can still be proved if it doesn't.
    doubted,
  };

  void resume(Time now, bool slept);
  void launch(Time now, Opening opening, const Needs& needs);
  void feed(Time now, const std::vector<Frame>& pulls);
  [[nodiscard]] Duration allowed_silence() const;
  [[nodiscard]] Time ping_time() const;
  [[nodiscard]] std::optional<Time> resting_ping_time() const;

  Outbox& outbox_;
  Dialer dialer_;
  const bool kept_while_idle_;
  Trust trust_ = Trust::trusted;
  /// These two hold until the next frame.
  bool suspected_ = false;
  bool pinged_at_rest_ = false;
  /// The `pull` frames as the present command last had them.
  std::vector<Frame> pulled_;
  Time last_ping_;
  Time rest_began_;
  bool ping_wanted_ = false;
};

} // namespace holdfast
