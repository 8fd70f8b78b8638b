#include "tests/integration/end_to_end/host_fixture.hpp"

namespace holdfast::testing {
namespace {

class DockerRun : public HostTest {
protected:
  void SetUp() override {
    HostTest::SetUp();
    if (IsSkipped()) {
      return;
    }
    running = flags["--backend"].substr(std::string_view("docker://").size());
    image = line({"inspect", "--format={{.Config.Image}}", running});
    flags["--backend"] = "docker-run://" + image;
    flags["--connect-timeout"] = "60";
    flags["--config"] = scratch.path() / "config.toml";
    flags.erase("--cwd");
    flags.erase("--remote-dir");
    machine_arguments({});
  }

  static std::string line(Argv arguments) {
    std::string text = docker().docker(std::move(arguments));
    text.erase(text.find_last_not_of('\n') + 1);
    return text;
  }

  void machine_arguments(const Argv& arguments) {
    rigs::write_file(flags["--config"], "machine_arg = " + Json(arguments).dump());
  }

  /// The names of this test's containers, a line each.
  [[nodiscard]] std::string containers() const {
    return line({"ps", "--all", "--filter=label=holdfast.machine", "--filter=ancestor=" + image,
                 "--format={{.Names}}"});
  }

  static std::string volumes(const std::string& name) {
    return line({"volume", "ls", "--quiet", "--filter=name=" + name});
  }

  void close(const Json& owner = {{"session", "a"}}) { host().call("close", owner); }

  rigs::Finished command(Argv words) {
    words.insert(words.begin(), program);
    for (const auto& [flag, value] : flags) {
      words.insert(words.end(), {flag, value});
    }
    return rigs::run(words, {}, environment);
  }

  /// The server's sessions reach the engine, and the host's own `docker` would not.
  void go_through_login(const std::string& shell, const std::string& client_config = {}) {
    const std::string backend = flags["--backend"];
    use_ssh({.server_config = "ForceCommand echo welcome; exec env DOCKER_HOST=unix://" +
                              docker().socket().string() + " " + shell +
                              " -c \"$SSH_ORIGINAL_COMMAND\"",
             .client_config = client_config});
    flags["--via"] = std::exchange(flags["--backend"], backend);
    environment["DOCKER_HOST"] = "unix://" + (scratch.path() / "none").string();
  }

  const std::string hostname = "os.uname().nodename";
  std::string running;
  std::string image;
};

// The wire makes no difference to most of these, and each makes containers.
INSTANTIATE_TEST_SUITE_P(, DockerRun, ::testing::Values(Setting{Place::docker, "stream"}),
                         [](const auto& setting) { return name_of(setting.param); });

class DockerVia : public DockerRun {};
HOLDFAST_INSTANTIATE_AT(DockerVia, Place::docker);

TEST_P(DockerRun, OwnersThatStartAtOnceShareOneContainerWhichOnlyTheSessionsCloseRemoves) {
  const auto other_host = start_host();
  const auto theirs = other_host->send("execute", request(hostname, {{"child", "d"}}));
  const auto child = send(hostname, {{"child", "c"}});
  const auto name = cell("x = 1; " + hostname).at("value");
  EXPECT_EQ(result(child).at("value"), name);
  EXPECT_EQ(other_host->result(theirs).at("value"), name);
  EXPECT_EQ(line({"inspect", "--format={{.HostConfig.NetworkMode}} {{len .Mounts}}", containers()}),
            "none 0");

  close({{"session", "a"}, {"child", "c"}});
  EXPECT_TRUE(kept(cell("x"), "1"));
  EXPECT_EQ(cell(hostname, {{"reset", true}}).at("value"), name);
  close();
  EXPECT_EQ(containers(), "");
}

TEST_P(DockerRun, AStartThatWasCutShortAfterTheContainerWasCreatedUsesThatContainer) {
  const auto made = scratch.path() / "made";
  write_script(scratch.path() / "docker",
               "#!/bin/sh\nPATH=${PATH#*:}\n[ $1 = run ] || exec docker \"$@\"\n"
               "shift 2; docker create \"$@\" >>" +
                   made.string() + "; kill -KILL 0");
  environment["PATH"] = scratch.path().string() + ":" +
                        rigs::find_program("docker")->parent_path().string() + ":/usr/bin:/bin";
  EXPECT_TRUE(has(cell("6 * 7"), R"("value": "42")"));
  EXPECT_EQ(rigs::read_file(made), line({"inspect", "--format={{.Id}}", containers()}) + "\n");
}

TEST_P(DockerRun, ARemovedContainerIsReplacedAndANamesakeIsLeftAlone) {
  machine_arguments({"--network", "host", "--env=GREETING=it's $HOME"});
  EXPECT_TRUE(has(cell("x = 1; print(os.environ['GREETING'])"), R"("output": "it's $HOME\n")"));
  const std::string name = containers();
  line({"rm", "--force", name});
  const auto next = cell("'x' in globals()");
  EXPECT_TRUE(lost(next, "removed"));
  EXPECT_TRUE(has(next, R"("status": "success", "value": "False")"));

  line({"rm", "--force", name});
  const rigs::Container namesake(docker(), {.name = name});
  EXPECT_THAT(cell("1").value("error", ""), HasSubstr("is not Holdfast's"));
  close();
  EXPECT_EQ(namesake.exec({"sh", "-c", "echo /tmp/*"}).output, "/tmp/*\n");
}

TEST_P(DockerRun, AnIdleContainerLeavesWithoutAHostAndItsVariablesComeBack) {
  // The rig's image has no chmod of its own.
  machine_arguments({"--user=1234", "--volume=/bin/chmod:/bin/chmod:ro"});
  flags["--checkpoint"] = "auto";
  cell("x = 41");
  const std::string name = containers();
  crash_host();
  flags["--idle-timeout"] = "0.2";
  EXPECT_EQ(command({"exec", "--session=a", "x += 1"}).code, 0);
  flags.erase("--idle-timeout");
  rigs::wait_until("the container has left", [&] { return containers().empty(); });

  const auto next = cell("x, os.getuid()");
  EXPECT_TRUE(has(next, R"js("value": "(42, 1234)", "kernel": {"cause": "idle"})js"));
  EXPECT_EQ(volumes(name), name);
  close();
  EXPECT_EQ(volumes(name), "");
}

TEST_P(DockerRun, OnlyVolumesInWhichNothingWasSavedForAWeekArePruned) {
  for (const std::string age : {"old", "recent"}) {
    line({"volume", "create", "--label=holdfast.machine=x", "--label=holdfast.made=1",
          image + "-" + age});
  }
  line({"run", "--rm", "--network=none", "--volume=" + image + "-old:/v", image,
        rigs::system_python(), "-c", "import os; os.utime('/v', (1, 1))"});
  cell("1");
  EXPECT_EQ(volumes(image), image + "-recent");
  line({"volume", "rm", image + "-recent"});
}

TEST_P(DockerRun, AStartThatFailsSaysWhyAndLeavesNothing) {
  flags["--checkpoint"] = "auto";
  const std::string before = volumes("holdfast-");
  const auto answer = cell("1", {{"python", "/none/python"}});
  EXPECT_TRUE(has(answer, R"("error_code": "no_python", "ran": "no")"));
  EXPECT_THAT(answer.value("error", ""), HasSubstr("/none/python"));
  EXPECT_EQ(containers(), "");
  EXPECT_EQ(volumes("holdfast-"), before);

  const auto refused = command({"exec", "1", "--machine-arg", "--no-such=1"});
  EXPECT_THAT(refused.errors, HasSubstr("unknown flag: --no-such"));
}

TEST_P(DockerRun, APullIsPendingGoesOnWithoutAHostAndTellsWhyItFailed) {
  const rigs::ReservedPort port;
  const std::string pulled = "127.0.0.1:" + std::to_string(port.number()) + "/empty";
  flags["--backend"] = "docker-run://" + pulled;
  EXPECT_THAT(command({"exec", "1"}).errors, HasSubstr("connection refused"));

  rigs::Program registry({rigs::system_python(), HOLDFAST_STAND_INS "/registry.py",
                          std::to_string(port.number()), scratch.path() / "gate"});
  rigs::wait_until("the registry listens", [&] {
    registry.pump(std::chrono::milliseconds{10});
    return !registry.collected().output.empty();
  });
  flags["--connect-timeout"] = "1";
  rigs::wait_until("a call is pending", [&] {
    return has(Json::parse(command({"exec", "--json", "1"}).output),
               R"("error_code": "pending", "ran": "no")");
  });
  rigs::write_file(scratch.path() / "gate", "");
  rigs::wait_until("the image is there", [&] { return !line({"images", "-q", pulled}).empty(); });
  flags["--connect-timeout"] = "60";
  EXPECT_THAT(command({"exec", "1"}).errors, HasSubstr("the image has no sh"));
  line({"rmi", pulled});
}

TEST_P(DockerRun, ASessionKeepsTheFirstContextThatHadAnEngine) {
  environment["DOCKER_CONFIG"] = scratch.path() / "docker";
  environment["DOCKER_HOST"] = std::nullopt;
  const std::map<std::string, std::string> endpoints{
      {"live", docker().endpoint()}, {"dead", "host=unix://" + (scratch.path() / "no").string()}};
  for (const auto& [name, endpoint] : endpoints) {
    rigs::output_of({"docker", "context", "create", name, "--docker", endpoint}, environment);
  }
  const auto run_in = [&](const char* context, const char* code) {
    environment["DOCKER_CONTEXT"] = context;
    return command({"exec", code});
  };
  EXPECT_THAT(run_in("dead", "1").errors, HasSubstr("can't reach"));
  EXPECT_EQ(run_in("live", "x = 7").code, 0);
  EXPECT_EQ(run_in("dead", "x").output, "7\n");
  EXPECT_EQ(command({"close", "--all"}).code, 0);
  EXPECT_EQ(containers(), "");
}

TEST_P(DockerRun, TheDoctorLeavesNoContainer) {
  const auto report = command({"doctor"});
  EXPECT_EQ(report.code, 0) << report.output;
  EXPECT_EQ(containers(), "");
}

TEST_P(DockerVia, ARunningContainerIsReachedFromLoginShellsOfEveryFamily) {
  flags["--backend"] = "docker://" + running;
  for (const std::string shell : {"fish", "tcsh"}) {
    if (!rigs::find_program(shell)) {
      GTEST_SKIP() << shell << " is not installed";
    }
    go_through_login(shell);
    cell("x = 1");
    stop_host();
    EXPECT_TRUE(kept(cell("x"), "1")) << shell;
    close();
    stop_host();
  }
}

TEST_P(DockerVia, AContainerIsMadeAndRemovedThroughTheUsersMaster) {
  const auto socket = scratch.path() / "theirs";
  go_through_login("sh", "ControlPath " + socket.string());
  if (IsSkipped()) {
    return;
  }
  const rigs::Program theirs({"ssh", "-F", ssh->client_config(), "-M", "-N", "rig"});
  rigs::wait_until("their master is up", [&] { return std::filesystem::exists(socket); });
  flags["--via"] = rigs::SshRig::uri_with_wrong_key();
  cell("x = 1");
  stop_host();
  EXPECT_TRUE(kept(cell("x"), "1"));
  line({"rm", "--force", containers()});
  EXPECT_TRUE(lost(cell("1"), "removed"));
  EXPECT_NE(containers(), "");
  close();
  EXPECT_EQ(containers(), "");
  EXPECT_EQ(network().connections_ever(), 1U);
}

} // namespace
} // namespace holdfast::testing
