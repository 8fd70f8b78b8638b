#include "tests/integration/end_to_end/host_fixture.hpp"

namespace holdfast::testing {
namespace {

HOLDFAST_TEST_AT(Link, Place::local, Place::ssh, Place::docker, Place::modal, Place::k8s,
                 Place::slurm);

TEST_P(Link, CutAgainAndAgainItDeliversEachByteOnce) {
  const auto running = begin("x = 1\nfor n in range(50): print(n, flush=True); time.sleep(0.02)");
  std::string streamed;
  for (int cuts = 0; cuts < 3 && streamed.find("49") == std::string::npos; ++cuts) {
    cut_links();
    while (host().waiting("output") == 0 && !host().has_response(running)) {
      host().pump(std::chrono::seconds{1});
    }
    while (host().waiting("output") > 0) {
      streamed += host().next("output")["params"].value("text", "");
    }
  }
  std::string expected;
  for (int number = 0; number < 50; ++number) {
    expected += std::to_string(number) + "\n";
  }
  EXPECT_EQ(result(running)["output"], expected);
  EXPECT_THAT(expected, HasSubstr(streamed));
  EXPECT_TRUE(kept(cell("x"), "1"));
}

TEST_P(Link, CutBetweenCellsItLosesNothing) {
  cell("hits = []");
  cut_links();
  EXPECT_TRUE(kept(cell("hits.append(1); len(hits)"), "1"));
}

TEST_P(Link, NoPythonAndABrokenOneAreToldApartInTheirOwnWords) {
  const auto missing = cell("1", {{"python", "python9"}});
  EXPECT_TRUE(has(missing, R"("error_code": "no_python", "ran": "no")"));
  EXPECT_THAT(missing.value("error", ""), HasSubstr("python9"));

  const auto broken =
      cell("1", {{"python", far_script("broken", "print('no libfoo')\nraise SystemExit(3)")}});
  EXPECT_EQ(broken["ran"], "no");
  EXPECT_EQ(broken["error_code"], "start_failed");
  EXPECT_THAT(broken.value("error", ""), HasSubstr("(exit code 3): no libfoo"));

  const auto homeless = cell("1", {{"cwd", work + "/missing"}});
  EXPECT_TRUE(has(homeless, R"("error_code": "start_failed", "ran": "no")"));
  EXPECT_THAT(homeless.value("error", ""), HasSubstr("/missing"));
  expect_clean_start();
}

class Prefix : public HostTest {
protected:
  void use_prefix(const std::string& script) {
    flags["--backend"] =
        "cmd:" + write_script(scratch.path() / "prefix", "#!/bin/sh\n" + script).string();
  }
};
HOLDFAST_INSTANTIATE_AT(Prefix, Place::local);

TEST_P(Prefix, NoiseFromTheTransportIsInNoResult) {
  use_prefix("printf chatter; echo 'warning: chatter' >&2; \"$@\"; printf chatter");
  EXPECT_THAT(cell("x = 1").dump(), Not(HasSubstr("chatter")));
  const auto answer = cell("print('mine'); x");
  EXPECT_TRUE(kept(answer, "1"));
  EXPECT_TRUE(has(answer, R"("output": "mine\n", "kernel": {"remote": true})"));
}

TEST_P(Prefix, OneThatAcceptsInputAndStaysSilentIsUnreachableAndIsEnded) {
  use_prefix("cat >/dev/null; sleep 300");
  flags["--connect-timeout"] = "1";
  EXPECT_TRUE(
      has(cell("1"), R"("error_code": "unreachable", "ran": "no", "kernel": {"mode": "session"})"));
  stop_host();
  rigs::wait_until("nothing is left", [&] { return scratch.processes().empty(); });
}

TEST_P(Prefix, OneThatLosesItsConnectionAndExitsWithZeroIsTriedAgain) {
  // The first attempt ends before the far side's shell has spoken, and the second one after.
  use_prefix("cd " + work + "\nmkdir first 2>/dev/null && exit 0\n" +
             "mkdir second 2>/dev/null && exec \"$@\" </dev/null\nexec \"$@\"");
  expect_clean_start();
  EXPECT_TRUE(std::filesystem::exists(work + "/second"));
}

TEST_P(Prefix, APythonThatAlwaysExitsWithZeroIsReportedAfterAFewTries) {
  use_prefix("echo >>" + work + "/attempts; exec \"$@\"");
  flags["--connect-timeout"] = "1h";
  const auto answer = cell("1", {{"python", far_script("mute", "")}});
  EXPECT_TRUE(has(answer, R"("error_code": "start_failed", "ran": "no")"));
  EXPECT_THAT(answer.value("error", ""), HasSubstr("ended before it answered (exit code 0)"));
  EXPECT_EQ(rigs::read_file(work + "/attempts").size(), 4U);
}

TEST_P(Prefix, NoCodeAppearsInACommandLine) {
  use_prefix("echo \"$@\" >>" + work + "/commands; exec \"$@\"");
  cell("needle = 1");
  EXPECT_TRUE(kept(cell("needle"), "1"));
  const auto commands = rigs::read_file(work + "/commands");
  EXPECT_THAT(commands, Not(HasSubstr("needle")));
  const bool on_files = std::string_view(GetParam().wire) == "files";
  EXPECT_GE(std::ranges::count(commands, '\n'), on_files ? 2 : 1);
}

} // namespace
} // namespace holdfast::testing
