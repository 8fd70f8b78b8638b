#include "tests/integration/end_to_end/host_fixture.hpp"

#include "protocol/wire/base64.hpp"

#include <sstream>
#include <thread>

namespace holdfast::testing {
namespace {

class Ssh : public HostTest {
protected:
  /// What a command of its own prints. This returns only once its stdout has no writer left.
  std::string command(const Argv& words) {
    Argv argv{HOLDFAST_PROGRAM, words.at(0), "--session=a"};
    for (const auto& [flag, value] : flags) {
      if (words.at(0) != "close" || flag == "--state-dir") {
        argv.push_back(std::string(flag).append("=").append(value));
      }
    }
    argv.insert(argv.end(), words.begin() + 1, words.end());
    return rigs::output_of(argv, environment);
  }

  void wait_until_no_connection_is_left() {
    const auto is_of_ssh = [](const std::filesystem::path& path) {
      return path.filename().native().starts_with("holdfast.ssh.");
    };
    rigs::wait_until("nothing is left", [&] {
      return scratch.processes().empty() && network().open_connections() == 0 &&
             std::ranges::none_of(std::filesystem::directory_iterator(scratch.path()), is_of_ssh);
    });
  }

  void expect_all_answer(int kernels) {
    flags["--max-kernels"] = std::to_string(kernels);
    flags["--connect-timeout"] = "120";
    for (const bool first : {true, false}) {
      std::vector<RequestId> ids;
      for (int index = 0; index < kernels; ++index) {
        const auto name = std::to_string(index);
        ids.push_back(send(first ? "x = " + name : "x", {{"session", name}}));
      }
      int index = 0;
      for (const auto id : ids) {
        const auto answer = result(id);
        EXPECT_TRUE(first ? has(answer, R"("status": "success")")
                          : kept(answer, std::to_string(index++)));
      }
    }
  }
};
HOLDFAST_INSTANTIATE_AT(Ssh, Place::ssh);

TEST_P(Ssh, ACellThatEndsInTimeDuringAnOutageKeepsItsResult) {
  const auto running = begin(hold + "print('after'); open('done', 'w'); x = 1", {{"timeout", 3}});
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds{3200};
  network().refuse();
  release();
  wait_for_file("done");
  std::this_thread::sleep_until(deadline);
  network().heal();
  EXPECT_TRUE(has(result(running), R"("status": "success", "output": "held\nafter\n")"));
  EXPECT_TRUE(kept(cell("x"), "1"));
}

TEST_P(Ssh, ACellWhoseAnswerIsLostRunsOnce) {
  cell("hits = []");
  const auto running = begin("hits.append(1)\n" + hold + "open('done', 'w').close()");
  network().hold_replies();
  release();
  wait_for_file("done");
  network().reset();
  EXPECT_TRUE(has(result(running), R"("status": "success", "ran": "yes")"));
  EXPECT_TRUE(kept(cell("len(hits)"), "1"));
}

TEST_P(Ssh, ACellSentIntoAStalledLinkRunsOnceThoughItsFirstCopyTurnsUpLate) {
  cell("hits = []");
  network().stall_open_connections();
  EXPECT_TRUE(kept(cell("hits.append(1); len(hits)"), "1"));
  const auto with_stalled = network().open_connections();
  network().heal();
  rigs::wait_until("the old link has drained",
                   [&] { return network().open_connections() < with_stalled; });
  EXPECT_TRUE(kept(cell("len(hits)"), "1"));
}

TEST_P(Ssh, ASilentStallIsNoticedAndTheCellIsFoundOverANewConnection) {
  const auto running = begin("x = 1\n" + hold + "print('after')");
  network().stall_open_connections();
  release();
  EXPECT_TRUE(has(result(running), R"("status": "success", "output": "held\nafter\n")"));
  EXPECT_TRUE(kept(cell("x"), "1"));
}

TEST_P(Ssh, WithAbandonALongDropGivesUpTheKernelWhichIsKilledBeforeTheNextCell) {
  flags["--on-unreachable"] = "abandon";
  flags["--reconnect-grace"] = "0.5";
  const auto pids = kernel_pids();
  const auto running = begin("x = 1\n" + hold);
  network().refuse();
  const auto answer = result(running);
  EXPECT_TRUE(has(answer, R"("error_code": "unreachable", "ran": "yes", "output": "held\n",
                             "kernel": {"ended": true})"));
  EXPECT_TRUE(lost(answer, "unreachable"));
  EXPECT_THAT(answer["kernel"].value("note", ""), HasSubstr("still be running"));

  network().heal();
  EXPECT_TRUE(has(cell("os.path.exists(f'/proc/{" + pids + "[0]}')"),
                  R"("value": "False", "kernel": {"reused": false, "state_lost": false})"));
  wait_until_gone(pids);
}

TEST_P(Ssh, ALongDropLosesNothing) {
  flags["--reconnect-grace"] = "0.5";
  const auto running = begin(hold + "x = 2; print('orphan')");
  network().refuse();
  EXPECT_TRUE(has(result(running), R"("error_code": "unreachable",
                                      "kernel": {"ended": false, "state_lost": false})"));
  network().heal();
  release();
  const auto next = cell("x");
  EXPECT_TRUE(kept(next, "2"));
  EXPECT_THAT(next.value("background_output", ""), HasSubstr("orphan"));
}

TEST_P(Ssh, ACellThatWasNeverSentSaysSoAndTheKernelIsFoundLater) {
  cell("x = 1");
  stop_host();
  flags["--reconnect-grace"] = "0.5";
  flags["--connect-timeout"] = "3";
  network().refuse();
  const auto refused = cell("x = 2");
  EXPECT_TRUE(has(refused, R"("error_code": "unreachable", "ran": "no",
                              "kernel": {"ended": false, "state_lost": false})"));
  EXPECT_THAT(refused.value("error", ""), HasSubstr("Connection refused"));
  network().heal();
  EXPECT_TRUE(kept(cell("x"), "1"));
}

TEST_P(Ssh, AWrongKeyAndAClosedPortAreToldApartInTheWordsOfSsh) {
  const auto denied = cell("1", {{"backend", rigs::SshRig::uri_with_wrong_key()}});
  EXPECT_TRUE(has(denied, R"("error_code": "unreachable", "ran": "no")"));
  EXPECT_THAT(denied.value("error", ""), HasSubstr("Permission denied"));
  EXPECT_EQ(network().connections_ever(), 1U);
  network().refuse();
  const auto closed = cell("1");
  EXPECT_TRUE(has(closed, R"("error_code": "unreachable", "ran": "no")"));
  EXPECT_THAT(closed.value("error", ""), HasSubstr("Connection refused"));
}

TEST_P(Ssh, NoCipherInCommonIsReportedAfterOneAttempt) {
  use_ssh({.server_config = "Ciphers aes128-ctr", .client_config = "Ciphers aes256-ctr"});
  const auto answer = cell("1");
  EXPECT_TRUE(has(answer, R"("error_code": "unreachable", "ran": "no")"));
  EXPECT_THAT(answer.value("error", ""), HasSubstr("no matching cipher found"));
  stop_host();
  EXPECT_EQ(network().connections_ever(), 1U);
}

TEST_P(Ssh, AKeyThatIsWithdrawnInACellCostsOneFailedLoginAndTheNextCallTriesAgain) {
  flags["--reconnect-grace"] = "3";
  const auto running = begin("x = 1\n" + hold);
  const auto authorized = ssh->home() / "user_key.pub";
  std::filesystem::rename(authorized, ssh->home() / "withdrawn");
  const auto before = network().connections_ever();
  network().reset();
  EXPECT_THAT(result(running).value("error", ""), HasSubstr("Permission denied"));
  EXPECT_EQ(network().connections_ever(), before + 1);

  std::filesystem::rename(ssh->home() / "withdrawn", authorized);
  release();
  EXPECT_TRUE(kept(cell("x"), "1"));
}

TEST_P(Ssh, HostsGoThroughTheUsersMasterAndNeverLogIn) {
  const auto socket = scratch.path() / "theirs";
  use_ssh({.client_config = "ControlPath " + socket.string()});
  const rigs::Program theirs({"ssh", "-F", ssh->client_config(), "-M", "-N", "rig"});
  rigs::wait_until("their master is up", [&] { return std::filesystem::exists(socket); });
  flags["--backend"] = rigs::SshRig::uri_with_wrong_key();
  cell("x = 0");
  for (const char* count : {"1", "2"}) {
    stop_host();
    EXPECT_TRUE(kept(cell("x += 1; x"), count));
  }
  stop_host();
  EXPECT_EQ(network().connections_ever(), 1U);
}

TEST_P(Ssh, CommandsShareOneLoginWhichCloseEnds) {
  command({"exec", "x = 41"});
  EXPECT_THAT(command({"exec", "x + 1"}), HasSubstr("42"));
  rigs::write_file(scratch.path() / "data", "sent");
  command({"upload", scratch.path() / "data", "copy"});
  EXPECT_EQ(rigs::read_file(work + "/copy"), "sent");
  EXPECT_THAT(command({"close"}), HasSubstr("closed 1 kernel"));
  EXPECT_EQ(network().connections_ever(), 1U);
  wait_until_no_connection_is_left();
}

TEST_P(Ssh, ACommandRunsItsCellOnceThoughTheKeptConnectionHasStalled) {
  command({"exec", "hits = []"});
  network().stall_open_connections();
  EXPECT_THAT(command({"exec", "hits.append(1); f'{len(hits)} hit'"}), HasSubstr("1 hit"));
  network().heal();
  rigs::wait_until("the old one has ended", [&] { return network().open_connections() == 1; });
  EXPECT_THAT(command({"exec", "f'{len(hits)} hit'"}), HasSubstr("1 hit"));
  EXPECT_EQ(network().connections_ever(), 2U);
}

TEST_P(Ssh, OnAKeptConnectionTheCommandLineFindsTheKernelAndHoldsNoCodeOrValue) {
  const auto log = scratch.path() / "commands";
  use_ssh({.server_config = R"(ForceCommand printf '%s\n' "$SSH_ORIGINAL_COMMAND" >>)" +
                            log.string() + R"(; eval "$SSH_ORIGINAL_COMMAND")"});
  flags["--env"] = "WORD=private-value";
  for (int run = 0; run < 2; ++run) {
    EXPECT_THAT(command({"exec", "import os; os.environ['WORD']"}), HasSubstr("private-value"));
  }
  std::istringstream lines(rigs::read_file(log));
  std::vector<std::string> frames;
  for (std::string line; std::getline(lines, line);) {
    // The program holds the text of one frame, with which it turns down an old Python.
    if (const auto last = line.rfind("'~hf1 "); last != std::string::npos) {
      frames.push_back(line.substr(last));
    }
  }
  ASSERT_EQ(frames.size(), GetParam().wire == std::string("stream") ? 1U : 0U);
  for (const std::string& frame : frames) {
    const auto payload = frame.substr(frame.rfind(' ') + 1);
    const std::string request = decode_base64(payload.substr(0, payload.size() - 1)).value();
    EXPECT_EQ(Json::parse(request).at("mode"), "attach");
    EXPECT_THAT(request, Not(HasSubstr("WORD")));
  }
}

TEST_P(Ssh, ACommandThatIsToldToKeepNoConnectionLeavesNone) {
  environment["HOLDFAST_KEEP_SSH"] = "0";
  command({"exec", "1"});
  wait_until_no_connection_is_left();
  const auto refused =
      rigs::run({HOLDFAST_PROGRAM, "close", "--all", "--state-dir=" + flags["--state-dir"]}, {},
                {{"HOLDFAST_KEEP_SSH", "no"}, {"XDG_CONFIG_HOME", scratch.path()}});
  EXPECT_EQ(refused.code, 2);
  EXPECT_THAT(refused.errors, HasSubstr("HOLDFAST_KEEP_SSH must be 0 or 1"));
}

TEST_P(Ssh, ChattyLoginShellsOfEveryFamilyWork) {
  for (const std::string shell : {"fish", "tcsh", "zsh"}) {
    if (!rigs::find_program(shell)) {
      GTEST_SKIP() << shell << " is not installed";
    }
    use_ssh({.server_config = "ForceCommand printf hi; echo warning >&2; exec " + shell +
                              " -c \"$SSH_ORIGINAL_COMMAND\""});
    std::filesystem::create_symlink(rigs::system_python(), ssh->home() / "it's a $python!");
    flags["--python"] = "~/it's a $python!";
    EXPECT_TRUE(has(cell("x = 1; print('mine')"), R"("output": "mine\n")")) << shell;
    EXPECT_TRUE(kept(cell("x"), "1")) << shell;
    stop_host();
    for (const char* count : {"12", "23"}) {
      EXPECT_THAT(command({"exec", "x += 11; x"}), HasSubstr(count)) << shell;
    }
  }
}

TEST_P(Ssh, TwelveKernelsAnswerWithTwoSessionsAConnectionAndALongTmpdir) {
  const auto long_path = scratch.path() / std::string(120, 't');
  std::filesystem::create_directory(long_path);
  use_ssh({.server_config = "MaxSessions 2"});
  environment["TMPDIR"] = environment["XDG_RUNTIME_DIR"] = flags["--remote-dir"] = long_path;
  expect_all_answer(12);
}

TEST_P(Ssh, AHundredKernelsStartAtOnceOverADefaultServer) {
  expect_all_answer(100);
}

TEST_P(Ssh, AHostThatIsKilledLeavesNoConnectionAndNoSocket) {
  begin(hold);
  crash_host();
  rigs::wait_until("nothing is left", [&] {
    return scratch.processes().empty() && network().open_connections() == 0;
  });
  for (const auto& entry : std::filesystem::directory_iterator(scratch.path())) {
    EXPECT_THAT(entry.path().filename(), Not(HasSubstr("ssh")));
  }
}

} // namespace
} // namespace holdfast::testing
