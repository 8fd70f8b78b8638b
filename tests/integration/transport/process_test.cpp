#include "actors/platform/io/fd.hpp"
#include "tests/integration/transport/world_fixture.hpp"

#include <csignal>

#include <fcntl.h>
#include <sys/resource.h>

namespace holdfast::testing {
namespace {

using Child = WorldTest;

TEST_F(Child, MegabytesPassBothWaysIntact) {
  const auto echo = start(echo_program);
  std::string sent;
  for (int line = 0; line < 100; ++line) {
    const auto text = std::string(30000, 'a') + std::to_string(line) + "\n";
    echo->process->write(text);
    sent += text;
  }
  run_until([&] { return echo->output.size() >= sent.size(); });
  EXPECT_TRUE(echo->output == sent);
}

TEST_F(Child, OnTheFilesWireStdinEndsAfterAllOfTheInput) {
  EXPECT_EQ(run("print(len(sys.stdin.buffer.read()))\n" + std::string(499999, 'a'))->output,
            "500000\n");
}

TEST_F(Child, ItsExitIsReportedThoughAGrandchildKeepsThePipes) {
  const auto ended = start("import os; os.fork() or (sys.stdin.buffer.read(), os._exit(0)); "
                           "print('last', flush=True); sys.exit('why')");
  run_until([&] { return ended->exit.has_value(); });
  EXPECT_EQ(ended->output, "last\n");
  EXPECT_EQ(ended->exit->code, 1);
  EXPECT_EQ(ended->exit->errors, "why\n");
}

TEST_F(Child, ItInheritsNoSessionNoSignalStateAndNoFd) {
  const Fd leaky(::open("/dev/null", O_RDONLY));
  const auto before = std::signal(SIGHUP, SIG_IGN);
  const auto ended = run("import os, signal; print(os.getsid(0) == os.getpid(), "
                         "int(signal.getsignal(1)), len(os.listdir('/proc/self/fd')))");
  std::signal(SIGHUP, before);
  EXPECT_EQ(ended->output, "True 0 4\n");
}

TEST_F(Child, WritingToOneThatClosedItsStdinIsHarmless) {
  const auto deaf =
      start("import os, time; os.close(0); print('deaf', flush=True); time.sleep(99)");
  run_until([&] { return !deaf->output.empty(); });
  deaf->process->write("anybody?\n");
  EXPECT_TRUE(echoes(*start(echo_program)));
}

TEST_F(Child, OneThatFloodsStarvesNeitherOthersNorAlarms) {
  const auto flood = world->start(
      {.python = python, .input = "import os; os.execlp('cat', 'cat', '/dev/zero')\n"},
      {[](const std::string&) {}, [](const CommandExit&) { ADD_FAILURE() << "it ended"; }});
  EXPECT_TRUE(echoes(*start(echo_program)));
}

TEST_F(Child, DestroyingItEndsItThoughItIgnoresSigtermAndSparesWhatItDetached) {
  const ScopedVariable marked("HOLDFAST_RIG", scratch.path());
  const auto stubborn =
      start("import os, signal, subprocess, time; signal.signal(15, signal.SIG_IGN); "
            "far = subprocess.Popen(['sleep', '99'], start_new_session=True); "
            "print(os.getpid(), far.pid, flush=True); time.sleep(99)");
  run_until([&] { return stubborn->output.ends_with("\n"); });
  const auto attached = std::stoi(stubborn->output);
  const auto detached = std::stoi(stubborn->output.substr(stubborn->output.find(' ')));
  stubborn->process.reset();
  run_until([&] { return ::kill(attached, 0) != 0; });
  EXPECT_TRUE(is_alive(detached));
}

TEST_F(Child, RunningOutOfFdsGivesAClearErrorAndPasses) {
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  const rlimit none{3, before.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &none);
  const auto starved = failure();
  ::setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_THAT(starved.message, HasSubstr("ulimit -n"));
  EXPECT_TRUE(starved.never_connected);
  EXPECT_EQ(run("print(1)")->output, "1\n");
}

TEST_F(Child, AMissingInterpreterIsNoPythonAndAMissingPrefixIsUnreachable) {
  python = "/no/such/python";
  EXPECT_EQ(failure().code, ErrorCode::no_python);
  backend = parse_backend("cmd:env");
  EXPECT_EQ(failure().code, ErrorCode::no_python);
  backend = parse_backend("cmd:no-such-prefix");
  EXPECT_EQ(failure().outlook, Outlook::permanent);
  EXPECT_THAT(failure().message, HasSubstr("can't run 'no-such-prefix'"));
}

TEST_F(Child, APrefixThatHandsItsWordsToAShellWorksToo) {
  backend = parse_backend(R"(cmd:sh -c 'exec sh -c "$*"' joiner)");
  EXPECT_EQ(run("print(42)")->output, "hf1-reached\n42\n");
}

TEST_F(Child, AHostCommandIsKilledPastItsOutputLimit) {
  std::optional<HostCommandResult> result;
  const auto command = world->run_command({.argv = {"yes"}, .output_limit = 6},
                                          [&](HostCommandResult ended) { result = ended; });
  run_until([&] { return result.has_value(); });
  EXPECT_TRUE(result->overflowed);
  EXPECT_EQ(result->output, "y\ny\ny\n");
}

TEST_F(Child, AClientAnswersOnceAndIsToldWhenNobodyWaits) {
  backend = parse_backend("client");
  EXPECT_FALSE(run("pass")->exit->launched);
  EXPECT_THAT(failure().message, HasSubstr("`holdfast serve`, or the C++ library's"));

  int cancelled = 0;
  std::function<void(ClientAnswer)> answer;
  ClientCommand asked;
  world->set_client_executor([&](ClientCommand command, std::function<void(ClientAnswer)> reply) {
    asked = std::move(command);
    answer = std::move(reply);
    return [&] { ++cancelled; };
  });
  const auto answered = start("print(42)", Wire::files);
  answer({.output = rigs::run({"sh", "-c", asked.command}, asked.input).output});
  answer({.output = "again"});
  EXPECT_EQ(answered->output, "");
  run_until([&] { return answered->exit.has_value(); });
  EXPECT_EQ(answered->output, "hf1-reached\n42\n");

  start("pass", Wire::files).reset();
  answer({.output = "late"});
  EXPECT_EQ(cancelled, 1);
}

} // namespace
} // namespace holdfast::testing
