#include "tests/integration/transport/world_fixture.hpp"

#include <list>

namespace holdfast::testing {
namespace {

class Docker : public WorldTest {
protected:
  void SetUp() override { start_docker(rig); }

  [[nodiscard]] std::string docker_host() const {
    const auto found = rig->environment().find("DOCKER_HOST");
    const char* const users = std::getenv("DOCKER_HOST");
    return found != rig->environment().end() ? found->second.value_or("")
                                             : (users != nullptr ? users : "");
  }

  void expect_refusal(Outlook outlook, const std::string& words) {
    const auto refusal = failure();
    EXPECT_EQ(refusal.outlook, outlook) << refusal.message;
    EXPECT_THAT(refusal.message, HasSubstr(words));
    EXPECT_TRUE(refusal.never_connected) << refusal.message;
  }

  std::optional<rigs::DockerRig> rig;
};

TEST_F(Docker, EachStateOfAContainerIsToldApart) {
  const rigs::Container container(*rig, {});
  backend = parse_backend(container.uri(), "", docker_host());
  const ScopedVariable elsewhere("DOCKER_HOST", "unix://" + (scratch.path() / "none").string());
  const auto open = start(echo_program);
  EXPECT_TRUE(echoes(*open));
  ::setenv("DOCKER_HOST", backend.context.c_str(), 1);

  container.restart();
  run_until([&] { return open->exit.has_value(); });
  EXPECT_EQ(classify_failure(backend, python, *open->exit, "", false).outlook, Outlook::passing);

  python = "python9";
  expect_refusal(Outlook::lasting, "no Python");
  container.pause();
  expect_refusal(Outlook::lasting, "is paused");
  container.unpause();
  container.stop();
  expect_refusal(Outlook::lasting, "is not running");
  container.remove();
  expect_refusal(Outlook::machine_gone, "No such container");
  backend.context = "unix://" + (scratch.path() / "none").string();
  expect_refusal(Outlook::lasting, backend.context);
}

TEST_F(Docker, AnEngineThatHangsUpIsTriedAgainAndOneBehindADeadSshIsNot) {
  const auto socket = scratch.path() / "proxy";
  const rigs::TcpProxy to_nothing(socket, scratch.path() / "none");
  backend = parse_backend("docker://box", "", "unix://" + socket.string());
  expect_refusal(Outlook::passing, "error during connect");

  const rigs::ReservedPort closed;
  backend.context = "ssh://127.0.0.1:" + std::to_string(closed.number());
  expect_refusal(Outlook::lasting, "Connection refused");
}

TEST_F(Docker, AContextThatDoesNotExistIsNamed) {
  const ScopedVariable config("DOCKER_CONFIG", scratch.path());
  const ScopedVariable context("DOCKER_CONTEXT", "removed");
  backend = parse_backend("docker://box");
  expect_refusal(Outlook::permanent, "\"removed\"");
}

TEST_F(Docker, TheRigSurvivesAPauseThatMeetsAStartingExec) {
  const rigs::Container container(*rig, {});
  for (int round = 0; round < 8; ++round) {
    std::list<rigs::Program> execs;
    // Staggered, so that some reach the engine just ahead of the pause.
    for (const char* delay : {"0", "0.02", "0.05", "0.1"}) {
      execs.emplace_back(Argv{"sh", "-c", R"(sleep "$0"; exec docker exec "$1" /bin/sleep 0)",
                              delay, container.name()},
                         rig->environment());
    }
    container.pause_when_settled();
    EXPECT_THAT(container.exec({"/bin/cat"}).errors, HasSubstr("is paused"));
    container.unpause();
    for (rigs::Program& exec : execs) {
      exec.finish();
    }
    EXPECT_EQ(container.exec({"/bin/cat"}).code, 0);
  }
}

} // namespace
} // namespace holdfast::testing
