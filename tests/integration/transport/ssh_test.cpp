#include "tests/integration/transport/ssh_fixture.hpp"

namespace holdfast::testing {
namespace {

TEST_F(Ssh, CommandsShareOneConnectionWhichEndsWithTheWorld) {
  const ScopedVariable sockets("XDG_RUNTIME_DIR", scratch.path());
  const auto open = start(echo_program);
  EXPECT_EQ(run("print(1)")->output, "hf1-reached\n1\n");
  EXPECT_EQ(run("sys.exit(7)")->exit->code, 7);
  EXPECT_TRUE(echoes(*open));
  EXPECT_EQ(rig->network().connections_ever(), 1U);

  open->process.reset();
  world.reset();
  rigs::wait_until("it is closed", [&] { return rig->network().open_connections() == 0; });
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

TEST_F(Ssh, SettingsForATerminalAreSetAside) {
  serve({.client_config = "RequestTTY force\nRemoteCommand tmux\nSessionType none\nStdinNull yes\n"
                          "PermitLocalCommand yes\nLocalCommand echo local\nControlMaster auto\n"
                          "ControlPersist 600\nControlPath " +
                          (scratch.path() / "theirs").string()});
  EXPECT_EQ(run("print(sys.stdin.isatty())")->output, "hf1-reached\nFalse\n");
  EXPECT_FALSE(std::filesystem::exists(scratch.path() / "theirs"));
}

TEST_F(Ssh, AfterDistrustNewCommandsGetANewConnectionAndOldOnesGoOn) {
  const auto healthy = start(echo_program);
  const auto suspicious = start(echo_program);
  ASSERT_TRUE(echoes(*healthy) && echoes(*suspicious));
  rig->network().stall_open_connections();
  suspicious->process->distrust();
  suspicious->process.reset();
  EXPECT_EQ(run("print(1)")->exit->code, 0);

  rig->network().heal();
  EXPECT_TRUE(echoes(*healthy));
  healthy->process.reset();
  run_until([&] { return rig->network().open_connections() == 1; });
}

TEST_F(Ssh, ADropEndsItsCommandsWithoutProofAndTheNextOneConnectsAgain) {
  const auto cut = start(echo_program);
  ASSERT_TRUE(echoes(*cut));
  rig->network().reset();
  run_until([&] { return cut->exit.has_value(); });
  const auto drop = classify_failure(backend, python, *cut->exit, "", false);
  EXPECT_EQ(drop.outlook, Outlook::passing);
  EXPECT_FALSE(drop.never_connected);
  EXPECT_EQ(run("print(1)")->exit->code, 0);
}

TEST_F(Ssh, ALowMaxSessionsIsLearntSoThatCommandsShareConnectionsAgain) {
  serve({.server_config = "MaxSessions 2"});
  const auto connections_for_six = [&] {
    const auto before = rig->network().connections_ever();
    std::vector<std::unique_ptr<Started>> six(6);
    for (auto& one : six) {
      one = start("print(input(), flush=True); input()");
      EXPECT_TRUE(echoes(*one));
    }
    for (auto& one : six) {
      one->process->write("bye\n");
      run_until([&] { return one->exit.has_value(); });
    }
    return rig->network().connections_ever() - before;
  };
  for (int lesson = 0; lesson < 3; ++lesson) {
    connections_for_six();
  }
  EXPECT_EQ(connections_for_six(), 0U);
}

TEST_F(Ssh, AttemptsInACellFindAConnectionWithRoomWhenTheServerRefusesThem) {
  serve({.server_config = "MaxSessions 1"});
  const auto holder = start(echo_program);
  ASSERT_TRUE(echoes(*holder));
  mid_cell = true;
  EXPECT_EQ(failure().outlook, Outlook::passing);
  EXPECT_EQ(rig->network().connections_ever(), 1U);
  rigs::wait_until("one has room", [&] { return run("print(1)")->exit->code == 0; });
  EXPECT_EQ(rig->network().connections_ever(), 2U);
}

TEST_F(Ssh, FourKindsOfTroubleGiveFourErrorsInTheToolsOwnWords) {
  python = write_script(scratch.path() / "broken", "#!/bin/sh\necho no libfoo >&2\nexit 3\n");
  const auto broken = failure();
  EXPECT_EQ(broken.code, ErrorCode::start_failed);
  EXPECT_THAT(broken.message, HasSubstr("(exit code 3): no libfoo"));

  python = "python9";
  const auto missing = failure();
  EXPECT_EQ(missing.code, ErrorCode::no_python);
  EXPECT_THAT(missing.message, HasSubstr("python9: not found"));

  backend.uri = rigs::SshRig::uri_with_wrong_key();
  const auto denied = failure();
  EXPECT_EQ(denied.outlook, Outlook::permanent);
  EXPECT_THAT(denied.message, HasSubstr("Permission denied (publickey)"));

  rig->network().refuse();
  const auto closed = failure();
  EXPECT_EQ(closed.outlook, Outlook::lasting);
  EXPECT_THAT(closed.message, HasSubstr("Connection refused"));
  EXPECT_TRUE(missing.never_connected && denied.never_connected && closed.never_connected);
}

TEST_F(Ssh, AJumpHostOfTheUsersConfigIsUsed) {
  serve({.client_config = "Host inner\nProxyJump rig"});
  backend.uri = "ssh://inner";
  EXPECT_EQ(run("print(1)")->output, "hf1-reached\n1\n");
  EXPECT_EQ(rig->network().connections_ever(), 2U);
}

} // namespace
} // namespace holdfast::testing
