#include "tests/integration/end_to_end/host_fixture.hpp"

#include <regex>

namespace holdfast::testing {
namespace {

/// A private Docker config whose current context, `first`, leads to the test's container.
class DockerContext : public HostTest {
protected:
  void SetUp() override {
    HostTest::SetUp();
    if (IsSkipped()) {
      return;
    }
    name = use_container().name();
    environment["DOCKER_CONFIG"] = scratch.path() / "docker";
    environment["DOCKER_HOST"] = environment["DOCKER_CONTEXT"] = std::nullopt;
    add_context("first", docker().endpoint());
    add_context("dead", "host=unix://" + (scratch.path() / "none").string());
    switch_to("first");
  }

  /// Another engine, as the context `second`. False if none can run here.
  bool add_second_engine() {
    try {
      second.emplace(rigs::DockerRig::Engine::private_with_tls);
    } catch (const rigs::Unavailable&) {
      return false;
    }
    add_context("second", second->endpoint());
    return true;
  }

  void add_context(const std::string& context, const std::string& endpoint) {
    rigs::output_of({"docker", "context", "create", context, "--docker", endpoint}, environment);
  }

  void switch_to(const std::string& context) {
    rigs::output_of({"docker", "context", "use", context}, environment);
  }

  std::string name;
  std::optional<rigs::DockerRig> second;
};
HOLDFAST_INSTANTIATE_AT(DockerContext, Place::docker);

TEST_P(DockerContext, ASessionKeepsItsEngineUntilItIsClosedAndNewOnesFollowTheSwitch) {
  if (!add_second_engine()) {
    GTEST_SKIP() << "a second engine needs root";
  }
  const std::string which = "__import__('socket').gethostname()";
  const auto first_box = cell("x = 1; " + which).at("value");
  const auto pids = kernel_pids();

  switch_to("second");
  cut_links();
  EXPECT_TRUE(kept(cell("x"), "1"));
  EXPECT_THAT(cell("1", {{"session", "b"}}).value("error", ""), HasSubstr("No such container"));

  const rigs::Container namesake(*second, {.name = name});
  const auto second_box = cell(which, {{"session", "b"}}).at("value");
  EXPECT_NE(second_box, first_box);
  stop_host();
  EXPECT_TRUE(kept(cell("x"), "1"));
  EXPECT_EQ(cell(which, {{"child", "c"}}).at("value"), first_box);
  EXPECT_EQ(cell(which, {{"child", "c"}, {"reset", true}}).at("value"), first_box);

  host().call("close", {{"session", "a"}});
  wait_until_gone(pids);
  EXPECT_EQ(cell(which).at("value"), second_box);
  switch_to("first");
  stop_host();
  EXPECT_TRUE(kept(cell(which), second_box));
  stop_host();
}

TEST_P(DockerContext, AHostWithAnotherContextOrConfigFindsTheKernelAndSaysWhere) {
  const auto pids = kernel_pids();
  cell("x = 1");
  stop_host();
  environment["DOCKER_CONTEXT"] = "dead";
  EXPECT_TRUE(kept(cell("x"), "1"));
  EXPECT_THAT(host().log(), HasSubstr("stays with the Docker context 'first'"));
  stop_host();

  environment["DOCKER_CONFIG"] = scratch.path() / "elsewhere";
  host().call("close", {{"session", "a"}});
  wait_until_gone(pids);
}

TEST_P(DockerContext, ACallThatReachedNoContainerFixesNothing) {
  switch_to("dead");
  EXPECT_TRUE(has(cell("x = 1"), R"("error_code": "unreachable", "ran": "no")"));
  switch_to("first");
  expect_clean_start();
}

TEST_P(DockerContext, ARecordThatNamesNoEngineGetsTheOneWhereItsKernelAnswers) {
  flags["--connect-timeout"] = "10";
  flags["--reconnect-grace"] = "0.5";
  cell("x = 1");
  stop_host();
  std::size_t edited = 0;
  for (const auto& file : std::filesystem::directory_iterator(scratch.path() / "state/records")) {
    const auto text = rigs::read_file(file);
    const auto without = std::regex_replace(text, std::regex(R"(,"engine":"[^"]*")"), "");
    rigs::write_file(file, without);
    edited += without != text ? 1 : 0;
  }
  ASSERT_EQ(edited, 1U);

  switch_to("dead");
  EXPECT_TRUE(has(cell("x"), R"("error_code": "unreachable", "kernel": {"state_lost": false})"));
  switch_to("first");
  EXPECT_TRUE(kept(cell("x"), "1"));
  stop_host();
  switch_to("dead");
  EXPECT_TRUE(kept(cell("x"), "1"));
}

TEST_P(DockerContext, OneWithAnSshEndpointIsKeptToo) {
  start_ssh(ssh, {.server_config = "ForceCommand docker --host unix://" +
                                   docker().socket().string() + " system dial-stdio"});
  if (!ssh) {
    return;
  }
  // The CLI has no way to name an ssh config.
  write_script(scratch.path() / "ssh", "#!/bin/sh\nexec " + rigs::find_program("ssh")->string() +
                                           " -F " + ssh->client_config().string() + " \"$@\"\n");
  environment["PATH"] = scratch.path().string() + ":" + std::getenv("PATH");
  add_context("remote", "host=" + rigs::SshRig::uri());
  switch_to("remote");
  cell("x = 1");
  stop_host();
  const auto before = network().connections_ever();
  switch_to("dead");
  EXPECT_TRUE(kept(cell("x"), "1"));
  EXPECT_GT(network().connections_ever(), before);
}

} // namespace
} // namespace holdfast::testing
