#include "tests/integration/transport/ssh_fixture.hpp"

#include <csignal>

namespace holdfast::testing {
namespace {

const std::string printed_one = "hf1-reached\n1\n";

/// Every connection to the server but the master's own is a login by Holdfast.
class UsersMaster : public Ssh {
protected:
  void SetUp() override { open_master({}); }

  void open_master(rigs::SshRig::Options options, const std::string& host = "rig") {
    master.reset();
    options.client_config += "\nHost *\nControlPath " + scratch.path().string() + "/" + socket_name;
    serve(options);
    if (rig) {
      start_master(host);
    }
  }

  void start_master(const std::string& host = "rig") {
    master.emplace(Argv{"ssh", "-F", rig->client_config(), "-M", "-N", host});
    rigs::wait_until("their master is up", [&] { return master_answers(host); });
    connections_before_ = rig->network().connections_ever();
  }

  bool master_answers(const std::string& host = "rig") {
    return rigs::run({"ssh", "-F", rig->client_config(), "-O", "check", host}).code == 0;
  }

  std::size_t logins() { return rig->network().connections_ever() - connections_before_; }

  /// As where a login takes a second factor.
  void deny_our_logins() { backend.uri = rigs::SshRig::uri_with_wrong_key(); }

  /// Each server gets a socket of its own, with a `%` in the expanded path.
  std::string socket_name = "%p-100%%";
  std::optional<rigs::Program> master;

private:
  std::size_t connections_before_ = 0;
};

TEST_F(UsersMaster, ServesBeforeAnyLoginAndIsLeftOpen) {
  const auto open = start(echo_program);
  EXPECT_TRUE(echoes(*open));
  const auto ended = run("print(len(sys.stdin.read())); sys.exit('why')");
  EXPECT_EQ(ended->output, "hf1-reached\n0\n");
  EXPECT_EQ(ended->exit->errors, "why\n");
  EXPECT_EQ(logins(), 0U);

  open->process->distrust();
  open->process.reset();
  world.reset();
  EXPECT_TRUE(master_answers());
}

TEST_F(UsersMaster, IsFoundBehindAJumpHostByItsHashedPath) {
  socket_name = "%C";
  open_master({.client_config = "Host inner\nProxyJump rig\nHostName localhost"}, "inner");
  backend.uri = "ssh://inner";
  EXPECT_EQ(run("print(1)")->output, printed_one);
  EXPECT_EQ(logins(), 0U);
}

TEST_F(UsersMaster, ASlowLoginShellIsNotTakenForAStall) {
  open_master({.server_config = R"(ForceCommand sleep 4; eval "$SSH_ORIGINAL_COMMAND")"});
  EXPECT_EQ(run("print(1)")->output, printed_one);
  EXPECT_EQ(logins(), 0U);
}

TEST_F(UsersMaster, AStaleSocketIsPassedOver) {
  EXPECT_EQ(run("print(1)")->output, printed_one);
  master->signal(SIGKILL);
  master->finish();
  EXPECT_EQ(run("print(1)")->output, printed_one);
  EXPECT_EQ(logins(), 1U);
}

TEST_F(UsersMaster, OneThatIsStoppedIsPassedOver) {
  master->signal(SIGSTOP);
  EXPECT_EQ(run("print(1)")->output, printed_one);
  master->signal(SIGCONT);
  EXPECT_EQ(logins(), 1U);
  EXPECT_TRUE(master_answers());
}

TEST_F(UsersMaster, OneWhoseLinkHasStalledIsPassedOverAndGetsNoInput) {
  const auto log = scratch.path() / "log";
  rig->network().stall_open_connections();
  run("print('ran', file=open('" + log.string() + "', 'a'), flush=True)");
  rig->network().heal();
  // The server opens sessions in order, so by the end of this one it has dealt with the first.
  rigs::output_of({"ssh", "-F", rig->client_config(), "rig", "true"});
  rigs::wait_until("the late session is over",
                   [&] { return std::ranges::none_of(rig->processes(), is_alive); });
  EXPECT_EQ(rigs::read_file(log), "ran\n");
  EXPECT_EQ(logins(), 1U);
}

TEST_F(UsersMaster, AStalledOneIsWaitedForOnceOurLoginIsDenied) {
  deny_our_logins();
  rig->network().stall_open_connections();
  const auto waiting = start("print(1)", Wire::files);
  run_until([&] { return logins() == 1 && rig->network().open_connections() == 1; });
  rig->network().heal();
  run_until([&] { return waiting->exit.has_value(); });
  EXPECT_EQ(waiting->output, printed_one);
  EXPECT_EQ(logins(), 1U);
}

TEST_F(UsersMaster, OneThatIsFullIsPassedOver) {
  open_master({.server_config = "MaxSessions 1"});
  const auto holder = start(echo_program);
  ASSERT_TRUE(echoes(*holder));
  EXPECT_EQ(run("print(1)")->output, printed_one);
  EXPECT_EQ(logins(), 1U);
  EXPECT_TRUE(echoes(*holder));
}

TEST_F(UsersMaster, AFullOneIsTriedAgainWithoutASecondFailedLogin) {
  open_master({.server_config = "MaxSessions 1"});
  deny_our_logins();
  const auto holder = start(echo_program);
  ASSERT_TRUE(echoes(*holder));
  for (int attempt = 0; attempt < 3; ++attempt) {
    const auto full = failure();
    EXPECT_EQ(full.outlook, Outlook::passing);
    EXPECT_THAT(full.message, HasSubstr("no session to spare"));
    EXPECT_THAT(full.message, HasSubstr("Permission denied"));
  }
  holder->process.reset();
  rigs::wait_until("a session is free", [&] { return run("print(1)")->output == printed_one; });
  EXPECT_EQ(logins(), 1U);
}

TEST_F(UsersMaster, OneThatIsOpenedAgainInACellIsFoundAfterOneFailedLogin) {
  deny_our_logins();
  master->signal(SIGTERM);
  master->finish();
  mid_cell = true;
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_THAT(failure().message, HasSubstr("Permission denied"));
  }
  EXPECT_EQ(logins(), 1U);
  start_master();
  EXPECT_EQ(run("print(1)")->output, printed_one);
  EXPECT_EQ(logins(), 0U);
}

} // namespace
} // namespace holdfast::testing
