#pragma once

#include "protocol/machines/machine.hpp"
#include "protocol/machines/session/errand.hpp"
#include "protocol/machines/session/ledger.hpp"
#include "protocol/machines/session/session_port.hpp"
#include "protocol/machines/session/transcript.hpp"

#include <list>
#include <map>

namespace holdfast {

/// One owner on one backend: queues its cells, keeps its record, decides on respawn and fallback,
/// and settles every call. docs/architecture.md has the diagram of a turn.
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
  enum class Phase { slot, lock, watching, starting, running, closing_unlocked, closing };

  /// The errand whose turn it is.
  struct Turn {
    Errand errand;
    Phase phase = Phase::lock;
    Time began;
    /// Of the phase for `slot` and `lock`, of the call afterwards.
    Time deadline;
    Time retry_at;
    Duration slot_wait{};
    std::optional<Transcript> transcript;
    std::optional<Time> cell_started_at;
    std::uint64_t tool_calls = 0;
    /// What an orphan ahead of this cell printed.
    std::string orphan_output;
    bool orphan_running = false;
    /// Why the cell must not be sent any more.
    std::optional<std::string> called_off;
    /// Why there is no kernel.
    std::optional<Refusal> fallback;
    /// What the record's news said before this cell fell back.
    bool earlier_throwaway = false;
    /// Another host's kernel that this close has already killed.
    std::optional<KernelAddress> killed_unlocked;
    bool had_history = false;
  };

  /// A result that `wait` can ask for again.
  struct Kept {
    Result result;
    /// The record's cell id at the time: another one means that a later cell has run.
    std::string latest_cell;
    /// What it would have told, had anybody been listening.
    News untold;
  };

  // session_queue.cpp: calls come and go.
  void on(Tick /*unused*/) {}
  void on(Execute order);
  void on(const Wait& order);
  void on(const Cancel& order);
  void on(Interrupt order);
  void on(EndHistory order);
  void on(Leave order);
  bool call_off(std::string reason);
  void turn_away(const Errand& errand, ErrorCode code, std::string_view message);
  void answer_impatient(Errand& errand, bool has_turn);

  // session_machine.cpp: the turn, its slot and its lock.
  void on(SlotGranted grant);
  void guarded(const std::function<void()>& step);
  void advance();
  void begin_turn();
  void seek_lock();
  void wait_for_lock();
  void pause_for_lock();
  void open_record();
  void end_turn();
  void report_to_host();
  void return_slot();
  [[nodiscard]] bool fetching_result() const;

  // session_upkeep.cpp: kernel actors, and what happens between turns.
  void on(Evict order);
  void on(const KernelDied& news);
  void on(KernelStopped news);
  KernelId new_kernel_actor(std::string python, std::optional<KernelAddress> address,
                            KernelPlan::Kind kind = KernelPlan::Kind::lasting);
  void tell_kernel(ToKernel message);
  void drop_kernel_actor();
  void dispose_retired();
  void after_disposal(const JobEnded& end);
  bool change_idle_record(const std::function<void()>& change);
  [[nodiscard]] std::vector<KernelAddress> retired_addresses() const;

  // session_cell.cpp: a cell's way to a kernel.
  void on(const KernelAnswered& news);
  void on(CellEvents news);
  void on(ToolsCounted news);
  void on(JobEnded news);
  void begin_cell();
  void begin_look();
  void proceed();
  void start_kernel();
  void watch_cell(CellNumber number);
  RunCell prepare_cell();
  void run_throwaway(Refusal refusal);
  void after_start(JobEnded end);
  void after_orphan(const JobEnded& end);
  void keep_orphan_output();
  void after_cell(const JobEnded& end);
  void set_deadline(Time deadline);
  void learn_secrets(const std::vector<std::string>& values);
  void catch_up(const Superseded& news);
  void lose_kernel(const Death& death, Ran ran);
  [[nodiscard]] bool follows_own_cell() const;
  [[nodiscard]] Birth birth() const;
  [[nodiscard]] std::string python() const;
  [[nodiscard]] const std::optional<std::string>& cwd() const;
  [[nodiscard]] Duration timeout() const;
  [[nodiscard]] Duration call_budget() const;
  [[nodiscard]] Time connect_by() const;

  // session_result.cpp: from an outcome to the one result.
  void conclude(const JobEnded& end);
  void judge(Result& result, const Finished& finished);
  void judge(Result& result, const Gone& gone);
  void judge(Result& result, const Unreached& unreached);
  void judge_aborted(Result& result);
  void abandon_or_keep(Result& result);
  void fail(ErrorCode code, std::string_view message);
  void settle(Result result, bool tell_news);
  static void tell(Result& result, const News& news);
  void mark_told(const News& news);
  bool deliver(const Result& result, const std::vector<Waiter>& waiters);
  void answer_from_memory();
  [[nodiscard]] Result blank_result(const Errand& errand) const;
  [[nodiscard]] Result progress(bool final);
  void set_error(Result& result, ErrorCode code, std::string_view message) const;
  [[nodiscard]] Transcript::Listener listener();
  [[nodiscard]] std::string clean(std::string_view text) const;
  [[nodiscard]] const std::string& cell_id() const;

  // session_close.cpp
  void close_from_outside();
  void begin_close();
  void dispose_now(std::string python, std::vector<KernelAddress> kernels);
  void after_close(const JobEnded& end);
  void finish_close(std::optional<std::string> problem);
  [[nodiscard]] Duration close_budget() const;
  static bool cleared_away(const Outcome& outcome);

  Services& services_;
  SessionPort& port_;
  const Settings& settings_;
  SessionId id_;
  Target target_;
  Journal journal_;
  Ledger ledger_;
  std::vector<std::string> far_secrets_;
  Secrets secrets_;

  std::list<Errand> queue_;
  std::optional<Turn> turn_;
  std::optional<Kept> kept_;

  KernelId last_kernel_;
  /// The actor for the record's kernel, or for the turn's job.
  std::optional<KernelId> kernel_;
  /// Actors that clear kernels away in the background, and what each clears.
  std::map<KernelId, std::vector<KernelAddress>> disposals_;
  std::size_t live_kernel_actors_ = 0;

  SlotTicket ticket_;
  bool holds_slot_ = false;
  std::uint64_t orders_ = 0;
  std::optional<std::pair<std::uint64_t, bool>> reported_;
  bool leaving_ = false;
  bool stopped_ = false;
};

} // namespace holdfast
