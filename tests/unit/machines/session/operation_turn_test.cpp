#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

struct OperationTurns : SessionFixture {
  CallId operate(bool sets_variables = false) {
    const std::size_t starts = orders.count<StartKernel>();
    const CallId call{++calls};
    send(Operate{call, std::make_shared<OperationRequest>(
                           OperationRequest{.target = box, .sets_variables = sets_variables})});
    if (orders.count<StartKernel>() > starts) {
      kernel_starts({"operate"});
    }
    return call;
  }
  void operation_ends(OperationOutcome outcome = OperationDone{}, Ran ran = Ran::yes,
                      std::optional<UnsentInput> unsent = {}) {
    send(OperationEnded{worker, std::move(outcome), ran, std::move(unsent)});
  }
  OperationResult run_operation(bool sets_variables = false) {
    const CallId call = operate(sets_variables);
    operation_ends();
    return operated.at(call);
  }
  [[nodiscard]] std::string code(CallId call) const {
    return operated.at(call).failure.value().code;
  }
};

TEST_F(OperationTurns, AnOperationStartsAKernelAndIsNoCell) {
  EXPECT_FALSE(run_operation().failure);
  EXPECT_EQ(store.record().cells, CellNumber{});
  EXPECT_THAT(store.our_locks, IsEmpty());
  const Result first = run_cell();
  EXPECT_EQ(first.kernel.execution_count, 1);
  EXPECT_EQ(orders.count<StartKernel>(), 1);
  EXPECT_THAT(orders.last<RunCell>().packs, IsEmpty());
}

TEST_F(OperationTurns, ALossIsNamedAndLeftForTheNextCell) {
  run_operation();
  run_cell();
  kernel_dies_idle();
  EXPECT_EQ(run_operation().lost, Cause::oom);
  EXPECT_EQ(answers.at(wait()).status, Status::success);
  EXPECT_EQ(run_cell().kernel.cause, Cause::oom);
  EXPECT_FALSE(run_operation().lost);
}

TEST_F(OperationTurns, AKernelHoldsStateOnceItHasBeenGivenAValue) {
  run_operation();
  kernel_dies_idle();
  EXPECT_FALSE(run_operation().lost);
  operate(true);
  EXPECT_TRUE(parse_record(store.synced.at(key)).kernel->given_values);
  operation_ends();
  kernel_dies_idle();
  EXPECT_TRUE(run_cell().kernel.state_lost);
}

TEST_F(OperationTurns, AKernelThatWasDeadIsReplacedAndOneThatDiesMeanwhileFailsTheCall) {
  run_operation();
  const CallId call = operate(true);
  operation_ends(Gone{{Cause::idle}}, Ran::no, UnsentInput{"abc"});
  EXPECT_FALSE(store.record().unreported.loss);
  kernel_starts({"operate"});
  EXPECT_EQ(orders.last<RunOperation>().input.bytes, "abc");
  operation_ends(Gone{{Cause::oom}});
  EXPECT_EQ(code(call), "kernel_died");
  EXPECT_EQ(operated.at(call).lost, Cause::oom);
}

TEST_F(OperationTurns, WhatAnOrphanPrintedOutlivesItsKernel) {
  Record record = with_orphan();
  record.kernel->capabilities = {"operate"};
  store.put(record);
  operate();
  EXPECT_EQ(orders.last<RunOperation>().orphan, CellNumber{3});
  operation_ends(Gone{{Cause::oom}, CellNumber{3}}, Ran::no, UnsentInput{});
  cell_prints("score 0.93");
  end_job(Gone{{Cause::oom}}, Ran::yes);
  kernel_starts({"operate"});
  operation_ends();
  EXPECT_EQ(store.spills.at("spill/0ld"), "score 0.93");
  const Result next = run_cell();
  EXPECT_EQ(next.background_output, "score 0.93");
  EXPECT_THAT(next.kernel.note, HasSubstr("spill/0ld"));
}

TEST_F(OperationTurns, AKernelThatHasBeenSentNoCellHasNoResultToWaitFor) {
  store.put({.target = box, .cells = {3}, .cell_id = "0ld"});
  run_operation();
  EXPECT_EQ(answers.at(wait()).error_code, ErrorCode::no_cell);
}

TEST_F(OperationTurns, AWaitPassesOverOperations) {
  run_operation();
  execute();
  operate();
  const CallId during_cell = wait();
  cell_succeeds("hi");
  EXPECT_EQ(answers.at(during_cell).output, "hi");
  EXPECT_EQ(answers.at(wait()).output, "hi");
}

TEST_F(OperationTurns, AnOlderKernelAndAMachineWithoutOneSayUnsupported) {
  send(Operate{CallId{100}, std::make_shared<OperationRequest>()});
  end_job(Refusal{"nowhere writable"});
  EXPECT_EQ(code(CallId{100}), "unsupported");
  run_cell();
  EXPECT_EQ(code(operate()), "unsupported");
}

TEST_F(OperationTurns, ACancelRemovesOnlyItsOwnOperationFromTheQueue) {
  operate();
  const CallId kept = operate();
  const CallId dropped = operate();
  cancel(dropped);
  EXPECT_EQ(code(dropped), "interrupted");
  EXPECT_FALSE(operated.contains(kept));
}

TEST_F(OperationTurns, OnlyOneThatNeverArrivedSaysThatNothingWasDone) {
  for (const Ran ran : {Ran::no, Ran::unknown}) {
    const CallId call = operate();
    operation_ends(Aborted{}, ran);
    EXPECT_EQ(operated.at(call).failure->message.ends_with("Nothing was done"), ran == Ran::no);
  }
}

TEST_F(OperationTurns, ADeadKernelThatRanCellsUnknownToTheRecordIsALoss) {
  const CallId call = operate();
  operation_ends(Gone{{Cause::oom}, CellNumber{2}});
  EXPECT_EQ(operated.at(call).lost, Cause::oom);
}

TEST_F(OperationTurns, TheFirstCellAfterThemStillNamesTheNewKernelsPython) {
  send(Operate{CallId{100}, std::make_shared<OperationRequest>()});
  end_job(Hello{.address = first_kernel, .python_version = "3.11.2", .capabilities = {"operate"}});
  operation_ends();
  EXPECT_EQ(run_cell().kernel.python_version, "3.11.2");
  EXPECT_EQ(run_cell().kernel.python_version, "");
}

TEST_F(OperationTurns, ProgressIsWrittenDownForOtherHosts) {
  operate();
  send(OperationExtended{worker, world.clock + 1h});
  EXPECT_GT(store.record().busy_until, world.wall_time() + 1h);
}

TEST_F(OperationTurns, AnInterruptStopsItAndACloseThoseThatWaitToo) {
  const CallId first = operate();
  const CallId second = operate();
  const CallId third = operate();
  send(Interrupt{box, [](bool found) { EXPECT_TRUE(found); }});
  EXPECT_EQ(orders.count<AbortJob>(), 1);
  operation_ends(Aborted{});
  send(EndHistory{{1}});
  operation_ends(Aborted{}, Ran::no);
  EXPECT_THAT((std::vector{code(first), code(second), code(third)}), testing::Each("interrupted"));
  EXPECT_EQ(orders.count<RunOperation>(), 2);
}

} // namespace
} // namespace holdfast::fakes
