#include "tests/integration/end_to_end/host_fixture.hpp"

namespace holdfast::testing {
namespace {

/// Tools that each take one argument, `i`.
Json offering(std::initializer_list<const char*> names, Json params = Json::object()) {
  params["tools"] = Json::array();
  for (const char* name : names) {
    params["tools"].push_back(
        {{"name", name},
         {"parameters", Json::parse(R"({"properties": {"i": {}}, "required": ["i"]})")}});
  }
  return params;
}

/// Defines `attempt`, which gives a call's result or 'refused'.
const std::string prelude = R"(import holdfast_tools as tools, threading
def attempt(tool, i=0):
    try: return tool(i)
    except tools.ToolError: return 'refused'
)";

class Tools : public HostTest {
protected:
  void echo_all() {
    host().answer_all("tool.call", [this](const Json& call) {
      ++dispatched;
      return call["args"]["i"];
    });
  }

  int dispatched = 0;
};
HOLDFAST_INSTANTIATE_AT(Tools, Place::local, Place::ssh, Place::docker, Place::modal, Place::k8s,
                        Place::slurm);

TEST_P(Tools, SixteenThreadsAnsweredInReverseEachGetTheirOwnReply) {
  const auto running =
      send(prelude + "from concurrent.futures import ThreadPoolExecutor\n"
                     "list(ThreadPoolExecutor(16).map(tools.echo, range(16))) == [*range(16)]",
           offering({"echo"}, {{"child", "c"}}));
  std::vector<Json> calls(16);
  for (auto call = calls.rbegin(); call != calls.rend(); ++call) {
    *call = host().next("tool.call");
  }
  EXPECT_TRUE(
      has(calls[0]["params"], R"("session": "a", "child": "c", "tool": "echo", "request": )" +
                                  std::to_string(running)));
  for (const auto& call : calls) {
    host().answer(call, call["params"]["args"]["i"]);
  }
  EXPECT_TRUE(has(result(running), R"("value": "True", "tool_calls_made": 16)"));
}

TEST_P(Tools, OnlyThoseOnThisCellsListAreDispatchedAndTheStateIsKept) {
  echo_all();
  cell(prelude + "x = 1; a = tools.a", offering({"a"}));
  EXPECT_TRUE(
      kept(cell("attempt(a), attempt(tools.b, 2), x", offering({"b"})), "('refused', 2, 1)"));
  EXPECT_TRUE(kept(cell("attempt(a)", offering({})), "'refused'"));
  EXPECT_EQ(dispatched, 1);
}

TEST_P(Tools, TheCallPastTheBudgetIsRefused) {
  echo_all();
  const auto answer =
      cell(prelude + "from concurrent.futures import ThreadPoolExecutor\n"
                     "[*ThreadPoolExecutor(25).map(attempt, [tools.echo] * 51)].count('refused')",
           offering({"echo"}));
  EXPECT_TRUE(has(answer, R"("value": "1", "tool_calls_made": 50)"));
  EXPECT_EQ(dispatched, 50);
}

TEST_P(Tools, AThreadThatOutlivesItsCellIsRefusedInTheNextToo) {
  echo_all();
  cell(prelude + R"(go, seen = threading.Event(), []
thread = threading.Thread(target=lambda: go.wait() and seen.append(attempt(tools.echo)))
thread.start())",
       offering({"echo"}));
  EXPECT_TRUE(kept(cell("go.set(); thread.join(); seen", offering({"echo"})), "['refused']"));
  EXPECT_EQ(dispatched, 0);
}

TEST_P(Tools, ADropBeforeTheReplyDispatchesOnceAndTheReplyArrives) {
  const auto running = send(prelude + "tools.echo(1)", offering({"echo"}));
  const auto call = host().next("tool.call");
  cut_links();
  host().answer(call, "reply");
  EXPECT_TRUE(has(result(running), R"("value": "'reply'", "tool_calls_made": 1)"));
  EXPECT_EQ(host().waiting("tool.call"), 0U);
}

TEST_P(Tools, OneThatNeverAnswersEndsWithTheTimeoutAndALateAnswerIsIgnored) {
  cell(prelude);
  const auto stuck = send("tools.echo(1)", offering({"echo"}, {{"timeout", 1.5}}));
  const auto ignored = host().next("tool.call");
  EXPECT_TRUE(has(result(stuck), R"("status": "timeout")"));
  const auto next = send(prelude + "attempt(tools.echo)", offering({"echo"}));
  const auto call = host().next("tool.call");
  host().answer(ignored, "late");
  host().refuse(call, "no such thing");
  EXPECT_TRUE(has(result(next), R"("value": "'refused'")"));
}

TEST_P(Tools, AwkwardNamesAreCallableAndADescriptionStaysText) {
  host().answer_all("tool.call", [](const Json& call) { return Json{call["tool"], call["args"]}; });
  const auto answer = cell(prelude + "print(tools.get_weather.__doc__); tools.get_weather('here')",
                           Json::parse(R"({"tools": [{"name": "get-weather",
      "description": "Says \"\"\" and \\n.",
      "parameters": {"properties": {"to": {}, "from": {}}, "required": ["from"]}}]})"));
  EXPECT_TRUE(has(answer, R"("value": "['get-weather', {'from': 'here'}]")"));
  EXPECT_THAT(answer.value("output", ""), HasSubstr(R"(Says """ and \n.)"));
}

TEST_P(Tools, ANewHostNeverDispatchesTheCallsOfAnOrphan) {
  send(prelude + "seen = [attempt(tools.echo), attempt(tools.echo)]", offering({"echo"}));
  host().next("tool.call");
  crash_host();
  echo_all();
  EXPECT_TRUE(kept(cell("seen", offering({"echo"})), "['refused', 'refused']"));
  EXPECT_EQ(dispatched, 0);
}

class Client : public HostTest {
protected:
  /// Runs each command, mixes noise in, and loses every reply for which `loses` says so.
  void serve_commands(const std::function<bool()>& loses) {
    flags["--backend"] = "client";
    host().answer_all("backend.execute", [this, loses](const Json& params) {
      const std::string command = params["command"];
      const std::string input = params["stdin"];
      EXPECT_LE(command.size() + input.size(), 48U * 1024);
      ++commands;
      const auto ran = rigs::run({"sh", "-c", command}, input, environment);
      return loses() ? Json{{"output", "timed out"}, {"returncode", 124}}
                     : Json{{"output", "motd" + ran.errors + ran.output}, {"returncode", ran.code}};
    });
  }

  int commands = 0;
};
INSTANTIATE_TEST_SUITE_P(, Client, ::testing::Values(Setting{Place::local, "files"}),
                         [](const auto& setting) { return name_of(setting.param); });

TEST_P(Client, AMegabyteOfCodeAndOfToolReplyArriveIntact) {
  serve_commands([] { return false; });
  std::string large(1'000'000, 'a');
  host().answer_all("tool.call", [&](const Json&) { return large; });
  EXPECT_TRUE(has(cell(prelude + "tools.echo(0) == '" + large + "'", offering({"echo"})),
                  R"("value": "True")"));
}

TEST_P(Client, ACellWhoseReplyIsLostRunsOnce) {
  serve_commands([this] { return commands % 2 == 1; });
  cell("hits = []");
  EXPECT_TRUE(has(cell("hits.append(1)"), R"("status": "success")"));
  EXPECT_TRUE(kept(cell("len(hits)"), "1"));
}

} // namespace
} // namespace holdfast::testing
