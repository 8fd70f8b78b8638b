#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

struct SessionWithMachine : SessionFixture {
  SessionWithMachine() { session.emplace(world, *this, settings, SessionId{1}, job); }

  [[nodiscard]] Record record() const { return parse_record(store.texts.at(record_key(job))); }
  void close(bool whole_session = true) {
    send(EndHistory{{host.count<SessionClosed>() + 1}, whole_session});
  }
  std::vector<std::string> problems() { return host.last<SessionClosed>().outcome.problems; }
  /// The cause that a cell reports when it finds no machine.
  std::optional<Cause> cause_on_next_machine() {
    const CallId call = execute();
    end_job(Gone{{.cause = Cause::removed}});
    kernel_starts();
    cell_succeeds();
    return answers.at(call).kernel.cause;
  }

  const Target job{{"a"}, {BackendKind::slurm, "slurm://"}};
  const Unreached no_machine{{.outlook = TransportFailure::Outlook::machine_gone}};
};

TEST_F(SessionWithMachine, TheRecordNamesTheMachineBeforeItIsAskedFor) {
  execute();
  EXPECT_TRUE(record().has_machine);
  EXPECT_THAT(record().engine, testing::StartsWith("holdfast-"));
  EXPECT_EQ(plans.at(worker).engine, record().engine);
}

TEST_F(SessionWithMachine, IsListedAsPendingUntilItsFirstKernelStarts) {
  const auto state = [this] { return list_sessions(store, world.wall_time()).at(0).state; };
  execute();
  end_job(Unreached{{.code = ErrorCode::pending}});
  EXPECT_EQ(state(), "pending");
  run_cell();
  EXPECT_EQ(state(), "idle");
  execute();
  end_job(Gone{{.cause = Cause::removed}}, Ran::yes);
  EXPECT_EQ(state(), "ended");
}

TEST_F(SessionWithMachine, OnlyAnOutrightRefusalOfTheFirstRequestProvesThatThereIsNone) {
  const TransportFailure refusal{.outlook = TransportFailure::Outlook::permanent,
                                 .never_connected = true};
  execute();
  end_job(Unreached{refusal, true});
  EXPECT_THAT(store.texts, IsEmpty());
  execute();
  end_job(Unreached{refusal, false});
  EXPECT_TRUE(record().has_machine);
  execute();
  end_job(Unreached{refusal, true});
  EXPECT_TRUE(record().has_machine);
}

TEST_F(SessionWithMachine, ACloseEndsTheKernelAndThenRemovesTheMachine) {
  run_cell();
  close();
  EXPECT_FALSE(orders.last<DisposeKernels>().remove_machine);
  end_job(Unreached{});
  EXPECT_TRUE(orders.last<DisposeKernels>().remove_machine);
  end_job(no_machine);
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_THAT(store.texts, IsEmpty());
}

TEST_F(SessionWithMachine, AMachineThatCouldNotBeRemovedIsTriedAgainByTheNextClose) {
  execute();
  close();
  pass(1s);
  end_job(Unreached{{.message = "cut"}});
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("its machine could not be removed (cut)")));
  close();
  pass(1s);
  end_job(no_machine);
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_THAT(store.texts, IsEmpty());
}

TEST_F(SessionWithMachine, ARemovalDoesNotOvertakeAStartThatWasJustCalledOff) {
  execute();
  pass(5s);
  close();
  pass(1s - 1ms);
  EXPECT_EQ(orders.count<DisposeKernels>(), 0);
  pass(1ms);
  EXPECT_TRUE(orders.last<DisposeKernels>().remove_machine);
}

TEST_F(SessionWithMachine, ACloseOfOneOwnerLeavesTheMachineForTheSessionsClose) {
  run_cell();
  close(false);
  end_job(Disposed{});
  EXPECT_EQ(orders.count<DisposeKernels>(), 1);
  EXPECT_TRUE(record().closed && record().has_machine);
}

TEST_F(SessionWithMachine, AMachineThatIsGonePastTheIdleLimitLeftForThatReason) {
  run_cell();
  EXPECT_EQ(cause_on_next_machine(), Cause::removed);
  pass(*settings.idle_timeout);
  EXPECT_EQ(cause_on_next_machine(), Cause::idle);
}

TEST_F(SessionWithMachine, AKernelThatIsNewOrHasAnsweredDidNotIdleOut) {
  EXPECT_EQ(cell_ending_with(Gone{{.cause = Cause::removed}}, Ran::yes).kernel.cause,
            Cause::removed);
  run_cell();
  pass(*settings.idle_timeout);
  const CallId call = execute();
  send(KernelAnswered{worker, Hello{.address = second_kernel}});
  end_job(Gone{{.cause = Cause::removed}}, Ran::yes);
  EXPECT_EQ(answers.at(call).kernel.cause, Cause::removed);
}

} // namespace
} // namespace holdfast::fakes
