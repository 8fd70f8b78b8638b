#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/shell_words.hpp"
#include "protocol/backends/ssh.hpp"
#include "tests/integration/transport/world_fixture.hpp"

namespace holdfast::testing {
namespace {

using ::testing::ElementsAre;

std::string complaint_about(std::string_view uri) {
  try {
    parse_backend(uri);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Address, KeepsOnlyTheContextThatAppliesToIt) {
  EXPECT_EQ(parse_backend("ssh://box/", "/c", "d"),
            (BackendAddress{BackendKind::ssh, "ssh://box", "/c"}));
  EXPECT_EQ(parse_backend("docker://box", "/c", "d").context, "d");
  EXPECT_EQ(parse_backend("local", "/c", "d"), BackendAddress{});
  EXPECT_EQ(parse_backend("client").kind, BackendKind::client);
  EXPECT_EQ(backend_name(parse_backend("client:gpu 1")), "gpu 1");
  EXPECT_EQ(parse_backend("modal://sb-1a").kind, BackendKind::modal);
}

TEST(Address, TheComplaintAboutAnUnknownOneListsEveryBackend) {
  for (const BackendSpec& spec : backend_table()) {
    EXPECT_THAT(complaint_about("box"), HasSubstr(std::string(spec.syntax)));
  }
}

TEST(Address, EveryBackendInTheTableIsFoundByItsOwnAddressAndByItsKind) {
  for (const BackendSpec& spec : backend_table()) {
    const std::string name = contains(spec.syntax, "NAMESPACE") ? "default/box" : "box";
    const std::string uri =
        spec.prefix.empty() ? std::string(spec.bare_address) : std::string(spec.prefix) + name;
    EXPECT_EQ(&spec_of(parse_backend(uri)), &spec) << uri;
    EXPECT_EQ(backend_name(parse_backend(uri)), spec.prefix.empty() ? "" : name) << uri;
  }
}

TEST(Address, EveryBackendThatTheHostReachesItselfHasAdviceForTheDoctor) {
  for (const BackendSpec& spec : backend_table()) {
    EXPECT_TRUE(spec.traits.run_by_caller || !spec.advice.empty()) << spec.syntax;
  }
}

TEST(Address, AnSshDestinationComesLastAndAfterTheEndOfOptions) {
  const auto argv = ssh_argv(parse_backend("ssh://me@corp.example@[fe80::1%eth0]:2222"), {});
  EXPECT_THAT(Argv(argv.end() - 6, argv.end()),
              ElementsAre("-l", "me@corp.example", "-p", "2222", "--", "fe80::1%eth0"));
}

TEST(Address, ABadOneIsRefusedWithItsCause) {
  const std::map<std::string, std::string> causes{{"", "use local, ssh://"},
                                                  {"box", "use local, ssh://"},
                                                  {"ssh://", "host is missing"},
                                                  {"ssh://@box", "user is missing"},
                                                  {"ssh://-v", "can't begin with '-'"},
                                                  {"ssh://-v@box", "can't begin with '-'"},
                                                  {"ssh://a b", "may hold only"},
                                                  {"ssh://box:", "port"},
                                                  {"ssh://box:0", "port"},
                                                  {"ssh://box:65536", "port"},
                                                  {"ssh://[::1]22", "port"},
                                                  {"ssh://::1", "brackets"},
                                                  {"ssh://[::1", "never closed"},
                                                  {"ssh://box/home", "--cwd"},
                                                  {"docker://--help", "can't begin with '-'"},
                                                  {"docker://", "name is missing"},
                                                  {"k8s://box", "needs a namespace"},
                                                  {"k8s:///box", "namespace is missing"},
                                                  {"k8s://a/", "pod is missing"},
                                                  {"k8s://a/-v", "can't begin with '-'"},
                                                  {"k8s://a/Box", "capital letters"},
                                                  {"k8s://a/b/", "container is missing"},
                                                  {"k8s://a/b/c/d", "too many parts"},
                                                  {"k8s-run://python:3", "needs a namespace"},
                                                  {"k8s-run://r.example/a", "needs a namespace"},
                                                  {"k8s-run://a/", "image is missing"},
                                                  {"cmd: ", "command is missing"},
                                                  {"cmd:env 'a", "never closed"},
                                                  {"cmd:cat | sh", "no shell runs it"},
                                                  {"client:", "name after ':'"},
                                                  {"cmd:\xff", "UTF-8"},
                                                  {"cmd:" + std::string(9000, 'a'), "longer than"}};
  for (const auto& [uri, cause] : causes) {
    EXPECT_THAT(complaint_about(uri), HasSubstr(cause)) << uri;
  }
}

TEST(Address, ALikelyMistakeGetsTheAddressThatWasMeant) {
  const std::map<std::string, std::string> meant{
      {"me@box", "ssh://me@box"},
      {"box:22", "ssh://box:22"},
      {"SSH:box", "ssh://box"},
      {"python:3", "docker-run://python:3"},
      {"python:3.12", "docker-run://python:3.12"},
      {"docker://python:3.12", "docker-run://python:3.12"},
      {"docker://library/python", "docker-run://library/python"},
      {"kubernetes://space/pod", "k8s://space/pod"},
      {"slurm", "slurm://"}};
  for (const auto& [uri, hint] : meant) {
    EXPECT_THAT(complaint_about(uri), ::testing::EndsWith("; did you mean '" + hint + "'?"));
  }
  for (const char* uri : {"box", "ssh://box:0", "ssh://", "http://box", "me@a b", "docker://a b"}) {
    EXPECT_THAT(complaint_about(uri), ::testing::Not(HasSubstr("did you mean")));
  }
}

TEST(Address, APrefixIsSplitAsAShellWouldWithNothingExpanded) {
  EXPECT_THAT(split_words(R"( a  'b c'd "e \" \x" f\ g '' $HOME "|")"),
              ElementsAre("a", "b cd", R"(e " \x)", "f g", "", "$HOME", "|"));
}

class LoginShell : public ::testing::TestWithParam<const char*> {
protected:
  void SetUp() override {
    if (!rigs::find_program(GetParam())) {
      GTEST_SKIP() << "skipped: " << GetParam() << " is not installed";
    }
  }

  std::string output_with(const std::string& python) {
    const auto finished = rigs::run({GetParam(), "-c", "exec " + runner_command_line(python)},
                                    "print(6 * 7)\n", {{"HOME", home.path()}});
    return finished.output + finished.errors;
  }

  rigs::Scratch home;
};

TEST_P(LoginShell, RunsAnInterpreterWhosePathStaysText) {
  for (const char* name : {"plain", "it's a $dir!", R"(a\\b"c`d`!!*)", "two\nlines", "{a,b};é"}) {
    std::filesystem::create_symlink(rigs::system_python(), home.path() / name);
    EXPECT_EQ(output_with(home.path() / name), "hf1-reached\n42\n") << name;
    EXPECT_EQ(output_with(std::string("~/") + name), "hf1-reached\n42\n") << name;
  }
}

INSTANTIATE_TEST_SUITE_P(Each, LoginShell, ::testing::Values("dash", "bash", "zsh", "fish", "tcsh"),
                         [](const auto& shell) { return std::string(shell.param); });

TEST(Failure, NothingIsProvenOnceTheCommandMayHaveStarted) {
  const auto ssh = parse_backend("ssh://box");
  const std::string refused = "ssh: connect to host box port 22: Connection refused\r\n";
  const auto proven = [](const BackendAddress& backend, const CommandExit& exit,
                         std::string_view noise = "") {
    return classify_failure(backend, "python3", exit, noise, false).never_connected;
  };
  EXPECT_TRUE(proven(ssh, {255, true, refused}));
  EXPECT_FALSE(proven(ssh, {255, true, refused}, "hihf1-reached\n"));
  EXPECT_FALSE(proven(ssh, {255, true, "Connection to box closed by remote host.\r\n"}));
  EXPECT_FALSE(proven(ssh, {255, true, "read from master failed: Broken pipe\r\n" + refused}));
  EXPECT_FALSE(proven(parse_backend("cmd:retry ssh box"), {255, true, refused}));
  EXPECT_FALSE(proven(parse_backend("client"), {127, true, "not found"}, "hf1-reached\n"));
}

TEST(Failure, AnEngineThatIsLostAfterTheExecHasStartedProvesNothing) {
  const CommandExit lost{1, true,
                         R"(error during connect: Get "http://e/v1.41/exec/5f/json": EOF)"};
  const auto failure = classify_failure(parse_backend("docker://box"), "python3", lost, "", false);
  EXPECT_EQ(failure.outlook, Outlook::passing);
  EXPECT_FALSE(failure.never_connected);
}

TEST(Failure, ADockerPrefixThatLosesItsEngineIsADropUnlessItPassesNoInput) {
  const auto after_exit_0 = [](const char* uri) {
    return classify_failure(parse_backend(uri), "python3", {}, "hf1-reached\n", false);
  };
  for (const char* uri : {"docker://box", "cmd:docker exec -i box",
                          "cmd:sudo /usr/bin/docker compose exec -u me --interactive box"}) {
    EXPECT_EQ(after_exit_0(uri).code, ErrorCode::unreachable) << uri;
    EXPECT_EQ(after_exit_0(uri).outlook, Outlook::passing) << uri;
  }
  for (const char* uri : {"cmd:docker exec box", "cmd:sudo -i docker exec box", "cmd:enter -i"}) {
    EXPECT_EQ(after_exit_0(uri).code, ErrorCode::start_failed) << uri;
    EXPECT_THAT(after_exit_0(uri).message, HasSubstr("pass stdin on")) << uri;
  }
}

TEST(Failure, AnyPrefixThatExitsWithZeroBeforeTheFirstFrameIsWorthAnotherTry) {
  const auto prefix = parse_backend("cmd:kubectl exec -i pod --");
  for (const char* noise : {"", "hf1-reached\n"}) {
    const auto failure = classify_failure(prefix, "python3", {}, noise, false);
    EXPECT_EQ(failure.outlook, Outlook::passing) << noise;
    EXPECT_FALSE(failure.never_connected) << noise;
    EXPECT_EQ(classify_failure(prefix, "python3", {1}, noise, false).outlook, Outlook::lasting);
  }
}

TEST(Failure, AThrottledHandshakeIsWorthAnotherTry) {
  const CommandExit throttled{255, true, "kex_exchange_identification: read: Connection reset\r\n"};
  EXPECT_EQ(classify_failure(parse_backend("ssh://box"), "python3", throttled, "", false).outlook,
            Outlook::passing);
}

} // namespace
} // namespace holdfast::testing
