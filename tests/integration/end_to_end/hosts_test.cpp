#include "protocol/backends/shell_words.hpp"
#include "tests/integration/end_to_end/host_fixture.hpp"

namespace holdfast::testing {
namespace {

HOLDFAST_TEST_AT(Hosts, Place::local, Place::ssh, Place::docker, Place::modal, Place::k8s,
                 Place::slurm);

TEST_P(Hosts, AKernelOutlivesItsHostAndAnswersOnEitherWire) {
  cell("x = 41");
  for (const char* wire : {"files", "stream", "files"}) {
    stop_host();
    flags["--wire"] = wire;
    EXPECT_TRUE(kept(cell("x"), "41"));
  }
}

TEST_P(Hosts, AfterACrashTheRunningCellGoesOnAndTheQueuedOneNeverRuns) {
  begin("x = 1\n" + hold + "x = 2; print('orphan')");
  send("x = 3");
  host().call("version", Json::object());
  crash_host();

  const auto next = send("x");
  release();
  const auto answer = result(next);
  EXPECT_TRUE(kept(answer, "2"));
  EXPECT_EQ(answer["output"], "");
  EXPECT_THAT(answer.value("background_output", ""), HasSubstr("orphan\n"));
}

TEST_P(Hosts, ANewHostCanWaitForTheResultOfAnOrphan) {
  begin(hold + "6 * 7");
  stop_host();
  release();
  EXPECT_TRUE(has(result(host().send("wait", {{"session", "a"}})),
                  R"("status": "success", "value": "42", "output": "held\n")"));
}

TEST_P(Hosts, TheDeadlineHoldsWithNoHostAndTheNextOneReportsIt) {
  const auto pids = kernel_pids();
  begin(hold, {{"timeout", 1}});
  crash_host();
  wait_until_gone(pids);
  EXPECT_TRUE(lost(cell("1"), "timeout"));
  EXPECT_TRUE(kept(cell("2"), "2"));
}

TEST_P(Hosts, TwoOnOneStateDirectoryTakeTurnsInOneKernel) {
  const auto other = start_host();
  const std::string count = "n = globals().get('n', 0) + 1\nn";
  std::vector<std::pair<rigs::ServeClient*, RequestId>> calls;
  for (int round = 0; round < 4; ++round) {
    for (auto* const client : {&host(), other.get()}) {
      calls.emplace_back(client, client->send("execute", request(count)));
    }
  }
  std::string values;
  for (const auto& [client, id] : calls) {
    const auto answer = client->result(id);
    EXPECT_TRUE(has(answer, R"("status": "success", "kernel": {"state_lost": false})"));
    values += answer.value("value", "");
  }
  std::ranges::sort(values);
  EXPECT_EQ(values, "12345678");
}

TEST_P(Hosts, OneCanCloseWhatAnotherStarted) {
  const auto pids = cell("x = 1; [os.getpid(), os.getppid()]").at("value");
  EXPECT_EQ(start_host()->call("close", {{"session", "a"}})["closed"], 1);
  wait_until_gone(pids);
  expect_clean_start();
}

HOLDFAST_TEST_AT(OneHost, Place::local);

TEST_P(OneHost, ADamagedRecordIsNamedAndHarmsNoOtherSession) {
  cell("x = 1");
  const auto record = std::filesystem::directory_iterator(scratch.path() / "state/records")->path();
  cell("x = 2", {{"session", "b"}});
  stop_host();
  rigs::write_file(record, rigs::read_file(record).substr(0, 40) + "\xff");

  EXPECT_THAT(host().call("sessions", Json::object()).dump(), HasSubstr("damaged"));
  const auto answer = cell("'x' in globals()");
  EXPECT_THAT(answer.dump(), HasSubstr(record.filename()));
  EXPECT_TRUE(answer["ran"] == "no" || answer["kernel"]["state_lost"] == true) << answer;
  EXPECT_TRUE(kept(cell("x", {{"session", "b"}}), "2"));
  host().call("close", {{"session", "a"}});
  expect_clean_start();
}

TEST_P(OneHost, AnEmptiedRecordIsDamageAndNotAFreshStart) {
  cell("x = 1");
  const auto record = std::filesystem::directory_iterator(scratch.path() / "state/records")->path();
  rigs::write_file(record, "");
  EXPECT_EQ(cell("x")["error_code"], "start_failed");
  EXPECT_EQ(cell("x = 2", {{"reset", true}})["kernel"]["state_reset"], true);
}

TEST_P(OneHost, ANewerStateDirectoryIsRefusedAndNothingRuns) {
  std::filesystem::create_directory(scratch.path() / "state");
  rigs::write_file(scratch.path() / "state/format", "99\n");
  EXPECT_THAT(host().response(send("open('ran', 'w')")).dump(), HasSubstr("has format 99"));
  EXPECT_EQ(aside("print(os.path.exists('ran'))"), "False\n");
}

TEST_P(OneHost, BadRequestsAreRefusedAndHarmNoSession) {
  cell("x = 1");
  host().send_line("{\"id\": ");
  EXPECT_EQ(host().response(nullptr)["error"]["code"], -32700);
  EXPECT_THAT(host().response(send("2", {{"backend", "ssh://"}})).dump(),
              HasSubstr("host is missing"));
  EXPECT_THAT(host().response(send("2", {{"timeout", -1}})).dump(), HasSubstr("timeout"));
  EXPECT_TRUE(kept(cell("x"), "1"));
}

TEST_P(OneHost, WhenEveryKernelIsBusyANewOwnerIsToldSo) {
  cell("1");
  stop_host();
  flags["--max-kernels"] = "1";
  flags["--connect-timeout"] = "2";
  const auto running = begin(hold);
  EXPECT_TRUE(has(cell("1", {{"session", "b"}}), R"("error_code": "busy", "ran": "no")"));
  release();
  EXPECT_TRUE(has(result(running), R"("status": "success")"));
}

TEST_P(OneHost, KernelsGetTheOriginalFdLimitAndRunningOutIsSaidClearly) {
  program =
      write_script(scratch.path() / "limited", "#!/bin/sh\nulimit -Sn 48; ulimit -Hn 96\nexec " +
                                                   quote_word(program.string()) + " \"$@\"");
  flags["--wire"] = "stream";
  EXPECT_TRUE(has(cell("import resource; resource.getrlimit(resource.RLIMIT_NOFILE)"),
                  R"json("value": "(48, 96)")json"));
  Json answer{{"status", "success"}};
  int sessions = 0;
  for (; answer["status"] == "success" && sessions < 64; ++sessions) {
    answer = cell("1", {{"session", std::to_string(sessions)}});
  }
  EXPECT_GT(sessions, 48 / 4);
  EXPECT_EQ(answer["ran"], "no");
  EXPECT_THAT(answer.value("error", ""), HasSubstr("ulimit -n"));
  EXPECT_TRUE(kept(cell("2"), "2"));
}

} // namespace
} // namespace holdfast::testing
