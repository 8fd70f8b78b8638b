#include "actors/host/host_machine.hpp"
#include "tests/unit/machines/fake_world.hpp"

namespace holdfast::fakes {
namespace {

struct Host : testing::Test, SlowStorePort<HostPort> {
  FakeServices world;
  Settings settings{.max_kernels = 2};
  HostMachine host{world, *this, settings};
  /// The latest session of each owner.
  std::map<Owner, SessionId> ids;
  std::map<SessionId, Mailbox<ToSession>> sessions;
  std::uint64_t calls = 0;
  std::set<CallId> open_calls;
  std::map<CallId, Result> failed;
  std::set<SessionId> released;
  std::optional<CloseOutcome> closed;
  bool shut_down = false;

  void start_session(SessionId session, const Target& target) override {
    ids[target.owner] = session;
  }
  void tell_session(SessionId session, ToSession message) override {
    sessions[session].messages.push_back(std::move(message));
  }
  [[nodiscard]] bool is_open(CallId call) const override { return open_calls.contains(call); }
  void answer(CallId call, const Result& result) override {
    if (open_calls.erase(call) > 0) {
      failed[call] = result;
    }
  }
  void release_session(SessionId session) override { released.insert(session); }

  CallId new_call() { return *open_calls.insert(CallId{++calls}).first; }
  SessionId execute(const Owner& owner) {
    host.handle(Execute{new_call(), shared({.target = {owner, box.backend}})});
    return ids[owner];
  }
  SessionId want_slot(const Owner& owner) {
    const SessionId session = execute(owner);
    host.handle(SlotWanted{session, {7}});
    return session;
  }
  void report_idle(SessionId session, bool quiet = true) {
    const auto& mail = sessions[session];
    host.handle(SessionIdle{session, mail.messages.size() - mail.count<SlotGranted>(), quiet});
  }
  bool granted(SessionId session) { return sessions[session].count<SlotGranted>() > 0; }
  bool evicted(SessionId session) { return sessions[session].count<Evict>() > 0; }
  void begin_close(const Owner& owner) {
    host.handle(Close{owner, [this](const CloseOutcome& outcome) { closed = outcome; }});
  }
  void let_store_answer() {
    run_store_jobs([this](StoreJobDone done) { host.handle(done); });
  }
  void answer_close(SessionId session, CloseOutcome outcome) {
    host.handle(
        SessionClosed{session, sessions[session].last<EndHistory>().close, std::move(outcome)});
  }
  void shut() {
    host.handle(Shutdown{[this] { shut_down = true; }});
  }
};

TEST_F(Host, GivesEachOwnerOneSessionAndEachCellItsOwnId) {
  const SessionId session = execute({"a"});
  EXPECT_EQ(execute({"a"}), session);
  EXPECT_NE(execute({"a", "x"}), session);
  host.handle(Wait{.target = box});
  host.handle(Interrupt{box});
  host.handle(Cancel{.target = box});
  host.handle(Cancel{.target = {{"stranger"}, box.backend}});
  const auto cells = sessions[session].all<Execute>();
  EXPECT_NE(cells.at(0).cell_id, cells.at(1).cell_id);
  EXPECT_EQ(sessions[session].messages.size(), 5);
  EXPECT_EQ(ids.size(), 2);
}

TEST_F(Host, SharesOutMaxKernelsInTheOrderOfAsking) {
  const SessionId first = want_slot({"a"});
  EXPECT_EQ(sessions[first].last<SlotGranted>().ticket.value, 7);
  EXPECT_TRUE(granted(want_slot({"b"})));
  const SessionId gave_up = want_slot({"c"});
  const SessionId next = want_slot({"d"});
  const SessionId last = want_slot({"e"});
  host.handle(SlotReturned{gave_up});
  host.handle(SlotReturned{gave_up});
  EXPECT_FALSE(granted(next));
  host.handle(SlotReturned{first});
  EXPECT_FALSE(granted(gave_up));
  EXPECT_TRUE(granted(next));
  EXPECT_FALSE(granted(last));
}

TEST_F(Host, EvictsOneIdleKernelForEachThatIsWantedTheLeastRecentlyUsedFirst) {
  const SessionId recent = want_slot({"a"});
  const SessionId old = want_slot({"b"});
  report_idle(old);
  report_idle(recent);
  EXPECT_FALSE(evicted(old));
  const SessionId newcomer = want_slot({"c"});
  EXPECT_TRUE(evicted(old));
  host.handle(SlotReturned{old});
  EXPECT_TRUE(granted(newcomer));
  EXPECT_FALSE(evicted(recent));
  want_slot({"d"});
  EXPECT_TRUE(evicted(recent));
}

TEST_F(Host, SparesChildrenWhileASessionsOwnKernelIsIdle) {
  const SessionId child = want_slot({"a", "x"});
  const SessionId parent = want_slot({"a"});
  report_idle(child);
  report_idle(parent);
  want_slot({"b"});
  EXPECT_TRUE(evicted(parent));
  EXPECT_FALSE(evicted(child));
}

TEST_F(Host, NeverEvictsASessionWithAMessageOnItsWay) {
  settings.max_kernels = 1;
  const SessionId session = want_slot({"a"});
  report_idle(session);
  execute({"a"});
  want_slot({"b"});
  host.handle(SessionIdle{session, 1, true});
  EXPECT_FALSE(evicted(session));
  report_idle(session);
  EXPECT_TRUE(evicted(session));
}

TEST_F(Host, ForgetsTheOldestSessionThatHasNoKernelAndNothingToDo) {
  const SessionId with_kernel = want_slot({"with kernel"});
  report_idle(with_kernel);
  const SessionId busy = execute({"busy"});
  const SessionId clearing = execute({"clearing"});
  report_idle(clearing, false);
  for (std::size_t count = 2; count < limits::remembered_sessions; ++count) {
    report_idle(execute({std::to_string(count)}));
  }
  const SessionId oldest = ids[{"2"}];
  EXPECT_EQ(sessions[oldest].count<Leave>(), 0);
  report_idle(execute({"one more"}));
  EXPECT_EQ(sessions[oldest].count<Leave>(), 1);
  for (const SessionId kept : {with_kernel, busy, clearing}) {
    EXPECT_EQ(sessions[kept].count<Leave>(), 0);
  }
  const SessionId successor = execute({"2"});
  EXPECT_NE(successor, oldest);
  host.handle(SessionFailed{oldest});
  EXPECT_EQ(execute({"2"}), successor);
}

TEST_F(Host, ACloseEndsLiveAndStoredHistoriesOfTheOwnerAndAddsUpTheirAnswers) {
  const SessionId live = execute({"a"});
  const SessionId neighbour = execute({"b"});
  world.store.put({.target = box});
  world.store.put({.target = {{"a", "x"}, box.backend}});
  begin_close({"a"});
  let_store_answer();
  EXPECT_EQ(sessions[live].count<EndHistory>(), 1);
  EXPECT_EQ(sessions[neighbour].count<EndHistory>(), 0);
  answer_close(live, {1, {"out of reach"}});
  EXPECT_FALSE(closed);
  answer_close(ids[{"a", "x"}], {1});
  EXPECT_EQ(closed.value().closed, 2);
  EXPECT_THAT(closed->problems, ElementsAre("out of reach"));
  host.handle(SessionFailed{live});
  EXPECT_THAT(closed->problems, ElementsAre("out of reach"));
}

TEST_F(Host, ACloseOfNothingIsAnsweredAndSoIsOneThatTheDirectoryHoldsUp) {
  begin_close({"a"});
  let_store_answer();
  EXPECT_THAT(closed.value().problems, IsEmpty());
  begin_close({"a"});
  pass_time(world, host, settings.connect_timeout, [this] { host.handle(Tick{}); });
  EXPECT_THAT(closed->problems, ElementsAre(HasSubstr("did not answer")));
}

TEST_F(Host, ACallDoesNotOvertakeItsOwnersCloseAndNoOtherOwnerWaits) {
  const SessionId session = execute({"a"});
  begin_close({"a"});
  execute({"a"});
  host.handle(Wait{.target = box});
  EXPECT_EQ(sessions[execute({"b"})].count<Execute>(), 1);
  let_store_answer();
  ASSERT_EQ(sessions[session].messages.size(), 4);
  EXPECT_TRUE(std::holds_alternative<EndHistory>(sessions[session].messages[1]));
}

TEST_F(Host, ACallWaitsUntilEveryOwnerOfItsSessionHasRemovedTheMachine) {
  const BackendAddress cluster{BackendKind::slurm, "slurm://"};
  world.store.put({.target = {{"a"}, cluster}});
  world.store.put({.target = {{"a", "x"}, cluster}});
  begin_close({"a"});
  let_store_answer();
  const SessionId parent = ids[{"a"}];
  host.handle(Execute{new_call(), shared({.target = {{"a"}, cluster}})});
  EXPECT_EQ(sessions[execute({"b"})].count<Execute>(), 1);
  answer_close(parent, {1});
  EXPECT_EQ(sessions[parent].count<Execute>(), 0);
  answer_close(ids[{"a", "x"}], {1});
  EXPECT_EQ(sessions[parent].count<Execute>(), 1);
}

TEST_F(Host, AFailedSessionFailsItsOwnCallsAndFreesItsSlot) {
  settings.max_kernels = 1;
  const SessionId broken = want_slot({"a"});
  const SessionId other = want_slot({"b"});
  begin_close({"a"});
  let_store_answer();
  host.handle(SessionFailed{broken});
  host.handle(SessionFailed{broken});
  EXPECT_EQ(failed.at(CallId{1}).error_code, ErrorCode::internal);
  EXPECT_EQ(failed.at(CallId{1}).ran, Ran::unknown);
  EXPECT_EQ(failed.size(), 1);
  EXPECT_THAT(closed.value().problems, ElementsAre(HasSubstr("Close it again")));
  EXPECT_THAT(released, ElementsAre(broken));
  EXPECT_TRUE(granted(other));
  EXPECT_NE(execute({"a"}), broken);
}

TEST_F(Host, AFailedSessionsOpenCallsAndInterruptsAreEachAnsweredOnce) {
  const SessionId session = execute({"a"});
  for (int answered = 0; answered < 20; ++answered) {
    execute({"a"});
    open_calls.erase(CallId{calls});
  }
  const CallId wait = new_call();
  host.handle(Wait{wait, box});
  std::vector<bool> found;
  const Interrupt interrupt{box, [&](bool answer) { found.push_back(answer); }};
  host.handle(interrupt);
  host.handle(interrupt);
  sessions[session].last<Interrupt>().done(true);
  host.handle(SessionFailed{session});
  EXPECT_EQ(failed.size(), 2);
  EXPECT_EQ(failed.at(CallId{1}).cell_id, sessions[session].all<Execute>().at(0).cell_id);
  EXPECT_EQ(failed.at(wait).cell_id, "");
  EXPECT_THAT(found, ElementsAre(true, false));
}

TEST_F(Host, AShutdownGrantsNoMoreSlotsAndEndsWhenEverySessionHasStopped) {
  settings.max_kernels = 1;
  const std::array all{want_slot({"a"}), want_slot({"b"}), execute({"c"})};
  shut();
  host.handle(SlotWanted{all[2], {1}});
  host.handle(SlotReturned{all[0]});
  EXPECT_FALSE(granted(all[1]) || granted(all[2]));
  for (const SessionId session : all) {
    EXPECT_EQ(sessions[session].count<Leave>(), 1);
    EXPECT_FALSE(shut_down);
    host.handle(SessionStopped{session});
  }
  EXPECT_TRUE(shut_down && host.stopped());
}

TEST_F(Host, AHostThatWasNeverUsedStopsAtOnceAndLeavesNoHistory) {
  shut();
  EXPECT_TRUE(shut_down);
  EXPECT_THAT(world.history, IsEmpty());
}

} // namespace
} // namespace holdfast::fakes
