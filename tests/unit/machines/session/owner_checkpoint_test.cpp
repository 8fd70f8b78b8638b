#include "actors/session/restore_report.hpp"
#include "tests/unit/machines/session/session_fixture.hpp"

namespace holdfast::fakes {
namespace {

struct OwnerCheckpoints : SessionFixture {
  OwnerCheckpoints() { settings.checkpoint = Checkpoint::automatic; }

  void another_kernel_starts() {
    executions = 0;
    const std::string name = std::to_string(++kernels);
    end_job(Hello{.address = {"/tmp/holdfast-" + name, {name}}, .capabilities = {"operate"}});
  }
  void run_first_cell() {
    execute();
    another_kernel_starts();
    cell_succeeds();
  }
  /// Returns the cell for which a new kernel is restoring.
  CallId begin_restore() {
    run_first_cell();
    kernel_dies_idle();
    const CallId call = execute();
    another_kernel_starts();
    return call;
  }
  void restore_answers(std::string_view json) {
    OperationData& data = *orders.last<RunOperation>().request->data;
    data.write(json);
    data.commit();
    send(OperationEnded{worker, OperationDone{}, Ran::yes});
  }
};

TEST_F(OwnerCheckpoints, ARestoreNamesTheLastKernelAndTheCellGetsAllOfItsTime) {
  const CallId call = begin_restore();
  EXPECT_EQ(orders.last<RunOperation>().request->arguments,
            R"({"kernel":"1","ended":1,"values":0,"clean":false})");
  pass(50s);
  restore_answers(R"(  {"cell": 1, "names": 2, "lost": []})");
  EXPECT_GT(orders.last<RunCell>().deadline, world.clock + settings.timeout);
  cell_succeeds();
  EXPECT_EQ(answers.at(call).kernel.cause, Cause::oom);
  EXPECT_EQ(answers.at(call).kernel.restored, (Restored{.cell = 1, .names = 2}));
  EXPECT_FALSE(run_cell().kernel.restored);
}

TEST_F(OwnerCheckpoints, ACellWithCheckpointsOffStartsCleanAndIsToldWhereTheVariablesAre) {
  run_first_cell();
  kernel_dies_idle();
  settings.checkpoint = Checkpoint::off;
  const CallId call = execute();
  another_kernel_starts();
  EXPECT_TRUE(orders.last<RunOperation>().request->arguments.ends_with(R"("clean":true})"));
  restore_answers(R"({"reason": "off", "kept": "/far/kept-1"})");
  cell_succeeds();
  EXPECT_FALSE(answers.at(call).kernel.restored);
  EXPECT_NE(answers.at(call).kernel.note.find("/far/kept-1"), std::string::npos);
  EXPECT_TRUE(store.record().checkpoint);
}

TEST_F(OwnerCheckpoints, StaleVariablesTurnAwayTheWaitingCellsUpToAReset) {
  const CallId first = begin_restore();
  const CallId queued = execute();
  const CallId with_reset = execute({.reset = true});
  const CallId after_reset = execute();
  restore_answers(R"({"cell": 1, "cells_missed": 1, "names": 2, "lost": []})");
  EXPECT_EQ(answers.at(first).error_code, ErrorCode::restored_stale);
  EXPECT_EQ(answers.at(queued).error_code, ErrorCode::restored_stale);
  EXPECT_FALSE(answers.contains(with_reset) || answers.contains(after_reset));
  EXPECT_FALSE(store.record().checkpoint);
}

TEST_F(OwnerCheckpoints, ThreeKernelsAreTriedAndTheCheckpointStays) {
  const CallId call = begin_restore();
  for (int retry = 0; retry < 2; ++retry) {
    send(OperationEnded{worker, Overdue{}, Ran::yes});
    another_kernel_starts();
  }
  send(OperationEnded{worker, Overdue{}, Ran::yes});
  EXPECT_EQ(answers.at(call).error_code, ErrorCode::start_failed);
  EXPECT_TRUE(store.record().checkpoint);
}

TEST_F(OwnerCheckpoints, ALoadThatFailsKeepsTheOldKernel) {
  run_first_cell();
  const KernelAddress old = store.record().kernel->handle.address;
  send(Operate{CallId{100}, std::make_shared<OperationRequest>(
                                OperationRequest{.target = box, .use = VariableUse::replaces})});
  another_kernel_starts();
  send(OperationEnded{worker, Gone{{Cause::exit}}, Ran::yes});
  EXPECT_TRUE(operated.at(CallId{100}).failure);
  EXPECT_EQ(store.record().kernel->handle.address, old);
  EXPECT_TRUE(store.record().unreported.empty());
}

TEST(RestoreReports, WhatAnUntoldRestoreLackedIsStillLacking) {
  const Restored earlier{.cell = 7, .cells_missed = 2, .lost = {{"conn", "a socket"}}};
  EXPECT_EQ(report_of_restore({Restored{.cell = 7}}, earlier, {}).restored, earlier);
  EXPECT_EQ(report_of_restore({Restored{.cell = 1}}, earlier, {}).restored,
            (Restored{.cell = 1, .lost = earlier.lost}));
}

} // namespace
} // namespace holdfast::fakes
