#include "tests/integration/end_to_end/host_fixture.hpp"

namespace holdfast::testing {
namespace {

/// Against the stand-in for Modal's SDK, whose files are described in `stand_in/modal`.
class Modal : public HostTest {
protected:
  void steer(const std::string& file, const std::string& text) {
    aside("open('next', 'w').write('" + text + "'); os.rename('next', 'sb-test/" + file + "')");
  }

  void finish_sandbox(const std::string& pids, const std::string& code) {
    steer("exit_code", code);
    aside("for pid in reversed(" + pids + "):\n    try: os.kill(pid, 9)\n    except OSError: pass");
    wait_until_gone(pids);
  }

  void expect_refusal(const std::string& words) {
    const auto answer = cell("open('ran', 'w')");
    EXPECT_TRUE(has(answer, R"("error_code": "unreachable", "ran": "no",
                               "kernel": {"state_lost": false})"));
    EXPECT_THAT(answer.value("error", ""), HasSubstr(words));
    EXPECT_FALSE(std::filesystem::exists(work + "/ran"));
  }
};
HOLDFAST_INSTANTIATE_AT(Modal, Place::modal);

TEST_P(Modal, AFinishedSandboxIsReportedOnceAsStateLost) {
  const auto pids = kernel_pids();
  stop_host();
  finish_sandbox(pids, "124");
  for (const bool first : {true, false}) {
    const auto answer = cell("1");
    EXPECT_TRUE(has(answer, R"("error_code": "unreachable", "ran": "no")"));
    EXPECT_THAT(answer.value("error", ""), HasSubstr("has finished: it timed out"));
    EXPECT_EQ(answer["kernel"]["state_lost"], first) << answer;
    EXPECT_TRUE(!first || has(answer, R"("kernel": {"cause": "removed"})")) << answer;
  }
}

TEST_P(Modal, ASandboxThatEndsInACellEndsTheCell) {
  const auto running = begin(hold);
  steer("exit_code", "137");
  cut_links();
  const auto answer = result(running);
  EXPECT_TRUE(has(answer, R"("status": "error", "ran": "yes", "output": "held\n",
                             "kernel": {"state_lost": true, "ended": true, "cause": "removed"})"));
  EXPECT_THAT(answer.value("error", ""), HasSubstr("it was terminated"));
}

TEST_P(Modal, ASandboxThatEndsJustAfterTheLookupIsNamed) {
  steer("ending", "3");
  expect_refusal("the sandbox has finished: exit code 3");
}

TEST_P(Modal, AServiceThatIsDownIsNamedThoughTheSdkWouldGoOnTrying) {
  steer("down", "service");
  expect_refusal("no connection to Modal's service at 127.0.0.1:");
}

TEST_P(Modal, AWorkerThatIsNotUpYetIsWaitedFor) {
  steer("down", "worker");
  const auto running = send("6 * 7");
  wait_for_file("sb-test/refused");
  aside("os.remove('sb-test/down')");
  EXPECT_TRUE(has(result(running), R"("status": "success", "value": "42")"));
}

TEST_P(Modal, TheSdkGetsToTryItsSecondAddress) {
  steer("down", "first");
  EXPECT_TRUE(has(cell("6 * 7"), R"("status": "success", "value": "42")"));
}

TEST_P(Modal, TroubleWithTheServiceLosesNothing) {
  for (const char* failure : {"ServiceError", "ConnectionError"}) {
    const auto running = begin("x = 1\n" + hold + "os.remove('released')");
    steer("failure", failure);
    cut_links();
    wait_for_file("sb-test/failed");
    aside("os.remove('sb-test/failure'); os.remove('sb-test/failed')");
    release();
    EXPECT_TRUE(has(result(running), R"("status": "success", "output": "held\n")"));
    EXPECT_TRUE(kept(cell("x"), "1"));
  }
}

TEST_P(Modal, BadCredentialsAreNamedAndTheKernelIsFoundOnceTheyAreMended) {
  cell("x = 1");
  stop_host();
  steer("failure", "AuthError");
  expect_refusal("refused the credentials");
  aside("os.remove('sb-test/failure')");
  EXPECT_TRUE(kept(cell("x"), "1"));
}

TEST_P(Modal, AMissingPackageIsNamedWithThePythonThatLacksIt) {
  environment["PYTHONPATH"] = std::nullopt;
  environment["HOLDFAST_MODAL_PYTHON"] = write_script(
      scratch.path() / "bare", "#!/bin/sh\nexec " + rigs::system_python() + " -S \"$@\"");
  expect_refusal("the modal package can't be imported by " + rigs::system_python());
}

TEST_P(Modal, AMissingPythonOnTheHostIsNamed) {
  environment["HOLDFAST_MODAL_PYTHON"] = "python9";
  expect_refusal("python9");
}

TEST_P(Modal, AnUnknownSandboxIsNamed) {
  flags["--backend"] = "modal://sb-other";
  expect_refusal("no such sandbox");
}

} // namespace
} // namespace holdfast::testing
