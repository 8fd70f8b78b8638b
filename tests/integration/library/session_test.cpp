// Uses only the public header, as a program that embeds Holdfast would.

#include <holdfast/holdfast.hpp>

#include <gmock/gmock.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include <sys/resource.h>
#include <sys/wait.h>

namespace {

using namespace std::chrono_literals;
using holdfast::Status;
using testing::HasSubstr;

constexpr const char* endless = "import time; print('up', flush=True); time.sleep(600)";
constexpr const char* deaf = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); ";

/// Something that happens once, and that threads wait for.
class Event {
public:
  void set() {
    std::call_once(once_, [this] { promise_.set_value(); });
  }
  void wait() const { future_.wait(); }

private:
  std::once_flag once_;
  std::promise<void> promise_;
  std::shared_future<void> future_ = promise_.get_future();
};

std::string refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const holdfast::Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

class Library : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(scratch.data()), nullptr);
    start();
  }

  void TearDown() override {
    for (const auto& info : host->sessions()) {
      host->session(info.session).close();
    }
    host.reset();
    std::filesystem::remove_all(scratch);
  }

  void start(holdfast::Settings settings = {}) {
    settings.state_dir = scratch + "/state";
    settings.remote_dir = scratch + "/kernels";
    settings.checkpoint_dir = scratch + "/checkpoints";
    settings.python = "/usr/bin/python3";
    settings.idle_timeout = 5min;
    host.emplace(std::move(settings));
  }

  holdfast::Session session(const std::string& name = "a") { return host->session(name); }

  /// Returns once the cell runs.
  std::future<holdfast::Result> start_endless_cell(const std::string& prelude = "") {
    const auto started = std::make_shared<Event>();
    auto result = session().execute_async(prelude + endless,
                                          {.on_output = [started](auto, auto) { started->set(); }});
    started->wait();
    return result;
  }

  /// A run-to-completion `execute`, with a login banner.
  holdfast::CommandResult run_in_shell(const holdfast::Command& command) {
    const std::string files = scratch + "/command" + std::to_string(++commands);
    std::ofstream(files + ".in") << command.input;
    const int status =
        std::system((command.command + " <" + files + ".in >" + files + ".out 2>&1").c_str());
    std::stringstream output;
    output << "Welcome!\n" << std::ifstream(files + ".out").rdbuf();
    return {output.str(), WEXITSTATUS(status)};
  }

  std::string scratch = "/tmp/holdfast-library-XXXXXX";
  std::atomic<int> commands = 0;
  std::optional<holdfast::Host> host;
};

TEST_F(Library, StateLastsThroughAnExceptionAndUntilAReset) {
  session().execute("x = 41");
  const auto failed = session().execute("1 / 0");
  EXPECT_EQ(failed.status, Status::error);
  EXPECT_EQ(failed.error_code, "exception");
  const auto result = session().execute("print('hi'); x + 1");
  EXPECT_EQ(result.output, "hi\n");
  EXPECT_EQ(result.value, "42");
  EXPECT_EQ(result.ran, holdfast::Ran::yes);
  EXPECT_TRUE(result.kernel.reused);
  EXPECT_EQ(result.kernel.execution_count, 3U);
  EXPECT_THAT(result.json, HasSubstr(R"("value":"42")"));
  const auto fresh = session().execute("'x' in globals()", {.reset = true});
  EXPECT_EQ(fresh.value, "False");
  EXPECT_TRUE(fresh.kernel.state_reset);
}

TEST_F(Library, AResultHasTheTextForAModel) {
  EXPECT_THAT(session().execute("x = 41").text, testing::StartsWith("[New kernel for session 'a'"));
  EXPECT_EQ(session().execute(R"(print('1%\r100%'); x + 1)").text, "100%\n42");
}

TEST_F(Library, ChildrenAreApartAndCloseWithTheirSession) {
  session().execute("x = 1");
  EXPECT_EQ(session().child("c").execute("'x' in globals()").value, "False");
  session("other").execute("pass");
  EXPECT_EQ(host->sessions().size(), 3U);
  EXPECT_EQ(session().close().closed, 2U);
  const auto left = host->sessions();
  ASSERT_EQ(left.size(), 1U);
  EXPECT_EQ(left[0].session + " " + left[0].backend + " " + left[0].state, "other local idle");
}

TEST_F(Library, ManyThreadsShareAHost) {
  session().execute("n = 0");
  {
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 8; ++thread) {
      threads.emplace_back([this] {
        for (int cell = 0; cell < 25; ++cell) {
          std::string said;
          session().execute("n += 1; print('done')",
                            {.on_output = [&](auto, std::string_view text) { said += text; }});
          EXPECT_EQ(said, "done\n");
        }
      });
    }
  }
  EXPECT_EQ(session().execute("n").value, "200");
}

TEST_F(Library, OutputAndThenTheResultReachTheirCallbacks) {
  std::map<holdfast::Stream, std::string> streams;
  std::string at_result;
  session().execute("import sys; print('out'); print('err', file=sys.stderr)",
                    {.on_output = [&](auto stream, auto text) { streams[stream] += text; },
                     .on_result =
                         [&](const auto&) {
                           at_result =
                               streams[holdfast::Stream::out] + streams[holdfast::Stream::err];
                         }});
  EXPECT_EQ(at_result, "out\nerr\n");
}

TEST_F(Library, ARunningCellCanBeWaitedForAndInterrupted) {
  auto result = start_endless_cell();
  EXPECT_EQ(session().wait(0s).status, Status::running);
  EXPECT_TRUE(session().interrupt());
  EXPECT_EQ(result.get().status, Status::interrupted);
  EXPECT_EQ(session().wait().status, Status::interrupted);
  EXPECT_FALSE(session().interrupt());
  EXPECT_EQ(session().execute(endless, {.wait = 10ms}).status, Status::running);
}

TEST_F(Library, ACellThatIgnoresAnInterruptGoesOnUntilForceOrTheGrace) {
  start({.interrupt_grace = holdfast::never});
  auto forced = start_endless_cell(deaf);
  EXPECT_TRUE(session().interrupt());
  EXPECT_EQ(session().wait(50ms).status, Status::running);
  EXPECT_TRUE(session().interrupt(true));
  EXPECT_EQ(forced.get().kernel.cause, "interrupt");

  start({.interrupt_grace = 0s});
  auto asked = start_endless_cell(deaf);
  EXPECT_TRUE(session().interrupt());
  EXPECT_EQ(asked.get().kernel.cause, "interrupt");
}

TEST_F(Library, VariablesReachCellsAndMaskingIsCountedOrOff) {
  const std::string code = "print('ghp_' + 'a1B2c3' * 6)";
  EXPECT_EQ(session().execute(code).masked, 1U);
  start({.env = {{"MODE", "a=b"}}, .mask = holdfast::Mask::none});
  EXPECT_THAT(session().execute(code).output, HasSubstr("a1B2c3a1B2c3"));
  EXPECT_EQ(session().execute("import os; os.environ['MODE']").value, "'a=b'");
  EXPECT_THAT(refusal([] { holdfast::Host({.env = {{"A=B", "c"}}}); }), HasSubstr("'env'"));
}

TEST_F(Library, AToolMayUseTheHostAndItsFailuresBecomeToolErrors) {
  const std::vector<holdfast::Tool> tools{
      {.name = "ask",
       .parameters = R"({"properties": {"q": {}}})",
       .call =
           [&](auto& arguments) {
             return *session().child("c").execute(arguments + "['q'] * 2").value;
           }},
      {.name = "throws",
       .call = [](auto&) -> std::string { throw std::runtime_error("bad \xff"); }},
      {.name = "odd", .call = [](auto&) -> std::string { throw 7; }},
      {.name = "garbles", .call = [](auto&) { return "{"; }}};
  const auto result = session().execute(R"(
import holdfast_tools as t
for tool in t.throws, t.odd, t.garbles:
    try: tool()
    except t.ToolError as error: print(error)
t.ask(21))",
                                        {.tools = tools});
  EXPECT_EQ(result.value, "42") << result.output;
  EXPECT_EQ(result.tool_calls_made, 4U);
  EXPECT_THAT(result.output, testing::AllOf(HasSubstr("bad \uFFFD"), HasSubstr("no std::exception"),
                                            HasSubstr("reply is not JSON")));
}

TEST_F(Library, AToolThatBlocksDoesNotHoldUpTheDeadline) {
  const auto release = std::make_shared<Event>();
  const auto result =
      session().execute("from holdfast_tools import stuck; stuck()",
                        {.timeout = 2s, .tools = {{.name = "stuck", .call = [release](auto&) {
                                                     release->wait();
                                                     return "null";
                                                   }}}});
  release->set();
  EXPECT_EQ(result.status, Status::timeout);
  EXPECT_EQ(result.kernel.cause, "timeout");
  EXPECT_EQ(session().execute("1").value, "1");
}

TEST_F(Library, AnOutputCallbackThatBlocksHoldsUpOnlyItsOwnResult) {
  Event release;
  auto stuck = session().execute_async(
      endless, {.timeout = 2s, .on_output = [&](auto, auto) { release.wait(); }});
  EXPECT_EQ(session().execute("1").value, "1");
  release.set();
  EXPECT_EQ(stuck.get().status, Status::timeout);
}

TEST_F(Library, CallbacksThatThrowCostNothingOfTheResult) {
  const auto result = session().execute("print('kept')",
                                        {.on_output = [](auto, auto) { throw 1; },
                                         .on_result = [](auto&) { throw std::logic_error("no"); }});
  EXPECT_EQ(result.output, "kept\n");
  EXPECT_TRUE(session().execute("pass").kernel.reused);
}

TEST_F(Library, AStoppedHostFailsItsCallsAndTheNextOneFindsTheKernel) {
  const auto old = session();
  old.execute("x = 42");
  auto open = start_endless_cell();
  start();
  EXPECT_THAT(refusal([&] { open.get(); }), HasSubstr("host stopped"));
  EXPECT_THAT(refusal([&] { old.execute("x"); }), HasSubstr("host stopped"));
  EXPECT_THAT(refusal([&] { old.close(); }), HasSubstr("host stopped"));
  EXPECT_TRUE(session().interrupt());
  EXPECT_EQ(session().execute("x").value, "42");
}

TEST_F(Library, ACallbackMayDestroyItsHost) {
  EXPECT_EQ(session().execute("1", {.on_result = [&](auto&) { host.reset(); }}).value, "1");
  start();
}

TEST_F(Library, AnExecutorGetsAPersistentKernelThoughItLosesAReply) {
  start({.backend = "client:box", .executor = [this](const holdfast::Command& command) {
           EXPECT_EQ(command.backend + " " + command.session, "client:box a");
           auto result = run_in_shell(command);
           if (commands == 3) {
             throw std::runtime_error("the reply was lost");
           }
           return result;
         }});
  session().execute("n = 0");
  for (int cell = 1; cell <= 3; ++cell) {
    EXPECT_EQ(session().execute("n += 1; n").value, std::to_string(cell));
  }
}

TEST_F(Library, BadInputIsRefusedByName) {
  const auto settings = [](const holdfast::Settings& given) {
    return refusal([&] { holdfast::Host{given}; });
  };
  const auto cell = [&](const std::string& code, const holdfast::CellOptions& options) {
    return refusal([&] { session().execute(code, options); });
  };
  EXPECT_THAT(settings({.backend = "shh://box"}), HasSubstr("shh"));
  EXPECT_THAT(settings({.backend = "client"}), HasSubstr("'executor'"));
  EXPECT_THAT(settings({.timeout = holdfast::never}), HasSubstr("'timeout'"));
  EXPECT_THAT(settings({.max_kernels = 0}), HasSubstr("'max_kernels'"));
  EXPECT_THAT(settings({.state_dir = scratch, .trace = scratch}), HasSubstr(scratch));
  EXPECT_THAT(refusal([&] { session(""); }), HasSubstr("'session'"));
  EXPECT_THAT(cell("\xff", {}), HasSubstr("'code' is not valid UTF-8"));
  EXPECT_THAT(cell("1", {.timeout = -1s}), HasSubstr("'timeout'"));
  EXPECT_THAT(cell("1", {.tools = {{.name = "t"}}}), HasSubstr("'tools[0].call'"));
  EXPECT_THAT(cell("1", {.tools = {{.name = "t", .parameters = "{"}}}), HasSubstr("not JSON"));
  EXPECT_TRUE(host->sessions().empty());
}

/// The lines of /proc that list ignored and caught signals, and this thread's blocked ones.
std::string signal_state() {
  std::ifstream status("/proc/thread-self/status");
  std::string state;
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("SigIgn") || line.starts_with("SigCgt") || line.starts_with("SigBlk")) {
      state += line;
    }
  }
  return state;
}

TEST_F(Library, TheProgramKeepsItsSignalsLimitsStdoutAndChildren) {
  std::signal(SIGPIPE, SIG_DFL);
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = 500;
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);
  const pid_t child = ::fork();
  if (child == 0) {
    ::_exit(7);
  }
  const std::string before = signal_state();
  std::string in_callback;
  testing::internal::CaptureStdout();
  start({.connect_timeout = 2s});
  session().execute("print(1)", {.on_result = [&](auto&) { in_callback = signal_state(); }});
  // This transport never reads, so writing to it breaks a pipe.
  const auto broken = host->session("b", "cmd:true").execute(std::string(1 << 20, '#'));
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  EXPECT_EQ(broken.status, Status::error);
  EXPECT_EQ(signal_state(), before);
  EXPECT_EQ(in_callback, before);
  ::getrlimit(RLIMIT_NOFILE, &limit);
  EXPECT_EQ(limit.rlim_cur, 500U);
  int status = 0;
  EXPECT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 7);
}

TEST_F(Library, FilesAndValuesGoBothWaysAndAFailureHasItsCode) {
  start({.cwd = scratch});
  std::ofstream(scratch + "/in") << "abc";
  EXPECT_EQ(session().upload(scratch + "/in", "far/").bytes, 3U);
  session().set("count", "100000000000000000000");
  session().execute("total = [open('far/in').read(), count + 1]");
  EXPECT_EQ(session().get("total"), R"(["abc",100000000000000000001])");
  EXPECT_EQ(session().variables().variables.at(1).type, "list");
  EXPECT_THAT(session().complete("tot").matches, testing::ElementsAre("total"));
  EXPECT_EQ(session().download("far", scratch + "/out").files, 1U);
  EXPECT_EQ(session().download("far", scratch + "/out", {.overwrite = true}).files, 1U);
  EXPECT_THAT(refusal([&] { session().set("x", "{"); }), HasSubstr("'value' is not JSON"));
  try {
    session().download("far", scratch + "/out");
    FAIL() << "nothing was thrown";
  } catch (const holdfast::OperationError& error) {
    EXPECT_EQ(error.error_code, "exists");
  }
}

TEST_F(Library, VariablesAreSavedRestoredAndForked) {
  session().execute("import socket; conn = socket.socket(); x = 41");
  const holdfast::Saved saved = session().save(scratch + "/saved");
  EXPECT_EQ(saved.bytes, std::filesystem::file_size(scratch + "/saved"));
  EXPECT_EQ(saved.lost.at(0).name, "conn");
  const holdfast::Forked forked = session().fork("c");
  EXPECT_EQ(forked.lost.at(0).name, "conn");
  EXPECT_EQ(forked.child.execute("x += 1; x").value, "42");
  EXPECT_THAT(refusal([&] { forked.child.restore(scratch); }), HasSubstr("is a folder"));
  EXPECT_EQ(forked.child.get("x"), "42");
  EXPECT_EQ(forked.child.restore(scratch + "/saved").names, saved.names);
  EXPECT_EQ(forked.child.get("x"), "41");
}

TEST_F(Library, CellsRunInAProgramThatIgnoresSigchld) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  for (const auto wire : {holdfast::Wire::stream, holdfast::Wire::files}) {
    start({.wire = wire});
    session().execute("x = 41", {.reset = true});
    EXPECT_EQ(session().execute("x + 1").value, "42");
  }
  EXPECT_EQ(std::signal(SIGCHLD, before), SIG_IGN);
}

} // namespace
