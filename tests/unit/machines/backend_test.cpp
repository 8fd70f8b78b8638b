#include "actors/backend/backend_machine.hpp"
#include "actors/common/history_facts.hpp"
#include "tests/unit/machines/fake_world.hpp"

namespace holdfast::fakes {
namespace {

struct Backend : testing::Test, BackendPort {
  static constexpr Patience usual{.brief = 4s, .full = 20s, .prompt = 1s};
  FakeServices world;
  std::optional<BackendMachine> backend{std::in_place, world, *this, box.backend};
  std::map<CommandId, Mailbox<ToKernel>> kernels;
  /// The commands that have started, with their stdin.
  std::map<CommandId, std::string> input;
  /// Those that have been ended, and whether with distrust.
  std::map<CommandId, bool> ended;
  CommandId last;

  void start(LaunchCommand launch) override { input[launch.command] = launch.input.frames; }
  void write(CommandId command, std::string bytes) override { input.at(command) += bytes; }
  void end(CommandId command, bool distrust) override { ended[command] = distrust; }

  CommandId launch(Patience patience = usual, Wire wire = Wire::stream) {
    backend->handle(LaunchCommand{.command = last.advance(),
                                  .python = "python3",
                                  .wire = wire,
                                  .patience = patience,
                                  .tell_kernel = [this, command = last](const ToKernel& message) {
                                    kernels[command].messages.push_back(message);
                                  }});
    return last;
  }
  void fill_connections() {
    for (std::size_t count = 0; count < limits::connecting_commands; ++count) {
      launch();
    }
  }
  static std::string line(const Frame& frame) {
    std::string bytes;
    append_frame(bytes, frame);
    return bytes;
  }
  void print(CommandId command, const Frame& frame = {Verb::hello}) {
    backend->handle(CommandPrinted{command, line(frame)});
  }
  void print_much(CommandId command) {
    print(command, whole(Verb::out, std::string(limits::backlog_bytes, 'x')));
  }
  void pass(Duration time) {
    pass_time(world, *backend, time, [this] { backend->handle(Tick{}); });
  }
  /// How long a new command that never answers is waited for.
  Duration patience_shown() {
    const Time began = world.clock;
    const CommandId command = launch();
    pass(backend->next_wake().value() - began);
    EXPECT_TRUE(ended.at(command));
    return world.clock - began;
  }
};

TEST_F(Backend, TurnsOutputIntoFramesEvenIfTheLastNewlineIsMissing) {
  const CommandId command = launch();
  backend->handle(WriteBytes{command, "more"});
  const std::string bytes = line({Verb::end});
  backend->handle(CommandPrinted{command, bytes.substr(0, bytes.size() - 1)});
  backend->handle(CommandExited{command, {.code = 1}});
  EXPECT_EQ(input[command], "more");
  EXPECT_THAT(kernels[command].last<FramesArrived>().frames, ElementsAre(Frame{Verb::end}));
  EXPECT_THAT(kernels[command].last<CommandEnded>().failure.message, HasSubstr("broke"));
  EXPECT_FALSE(ended.at(command));
}

TEST_F(Backend, BlamesAMissingInterpreterOnlyIfTheCommandNeverSpoke) {
  backend.emplace(world, *this, BackendAddress{BackendKind::local});
  for (const bool spoke : {false, true}) {
    const CommandId command = launch();
    if (spoke) {
      print(command);
    }
    backend->handle(CommandExited{command, {.code = 127, .errors = "sh: 1: python3: not found"}});
    EXPECT_EQ(kernels[command].last<CommandEnded>().failure.code,
              spoke ? ErrorCode::unreachable : ErrorCode::no_python);
  }
}

TEST_F(Backend, EndsACommandWhoseOutputIsDamaged) {
  const CommandId command = launch();
  std::string bytes = line(whole(Verb::out, "some text"));
  bytes.erase(bytes.size() - 6, 4);
  backend->handle(CommandPrinted{command, bytes});
  EXPECT_THAT(kernels[command].last<CommandEnded>().failure.message, HasSubstr("damaged"));
}

TEST_F(Backend, SaysNothingMoreOfADroppedCommand) {
  const CommandId command = launch();
  backend->handle(DropCommand{command});
  print(command);
  backend->handle(CommandExited{command});
  backend->handle(WriteBytes{command, "late"});
  backend->handle(DropCommand{command, true});
  pass(1min);
  EXPECT_THAT(kernels[command].messages, IsEmpty());
  EXPECT_FALSE(ended.at(command));
  backend->handle(Leave{});
  EXPECT_TRUE(backend->stopped());
}

TEST_F(Backend, QueuesCommandsWhileEightAreUnansweredAndKeepsWhatIsWrittenToThem) {
  fill_connections();
  const CommandId dropped = launch();
  const CommandId queued = launch();
  backend->handle(WriteBytes{queued, "early"});
  backend->handle(DropCommand{dropped});
  EXPECT_EQ(input.size(), limits::connecting_commands);
  print({1});
  EXPECT_EQ(input.at(queued), "early");
  EXPECT_FALSE(input.contains(dropped));
}

TEST_F(Backend, SilentAttemptsHoldUpTheQueueOnlyBriefly) {
  fill_connections();
  const CommandId queued = launch();
  pass(limits::connecting_time - 1ns);
  EXPECT_FALSE(input.contains(queued));
  pass(1ns);
  EXPECT_TRUE(input.contains(queued));
}

TEST_F(Backend, LeavesThePacingToAClient) {
  backend.emplace(world, *this, BackendAddress{BackendKind::client, "client:box"});
  fill_connections();
  EXPECT_TRUE(input.contains(launch()));
}

TEST_F(Backend, TellsAQueuedCommandNowAndThenThatTheQueueMoves) {
  fill_connections();
  fill_connections();
  print({1});
  print({2});
  EXPECT_EQ(kernels[last].count<QueueMoved>(), 1);
  pass(usual.brief / 2);
  print({3});
  EXPECT_EQ(kernels[last].count<QueueMoved>(), 2);
}

TEST_F(Backend, ANewConnectionGetsFullPatienceAndOneThatMayBeStaleGetsLess) {
  EXPECT_EQ(patience_shown(), usual.full);
  EXPECT_FALSE(kernels[last].last<CommandEnded>().stale);
  print(launch());
  EXPECT_EQ(patience_shown(), usual.brief);
  EXPECT_TRUE(kernels[last].last<CommandEnded>().stale);
  EXPECT_EQ(patience_shown(), usual.full);
  launch();
  pass(3s);
  print(last);
  EXPECT_EQ(patience_shown(), 6s);
}

TEST_F(Backend, ACommandThatGotThroughAndFailedShowsThatTheConnectionWorks) {
  backend->handle(CommandExited{launch(), {.code = 1, .launched = false}});
  EXPECT_EQ(patience_shown(), usual.full);
  backend->handle(CommandExited{launch(), {.code = 1}});
  EXPECT_EQ(patience_shown(), usual.brief);
}

TEST_F(Backend, DistrustOfAnSshConnectionRestartsTheAttemptsThatCarryNoCell) {
  const CommandId expendable = launch();
  const CommandId with_cell = launch({.brief = 9s, .full = 9s});
  backend->handle(DropCommand{launch()});
  pass(1s);
  EXPECT_FALSE(ended.contains(expendable));
  backend->handle(DropCommand{launch(), true});
  pass(0s);
  EXPECT_TRUE(kernels[expendable].last<CommandEnded>().stale);
  EXPECT_FALSE(ended.contains(with_cell));
}

TEST_F(Backend, DistrustOfOneCommandCastsSuspicionOnTheOthersOnceUntilTheyAreHeard) {
  const CommandId other = launch();
  print(other);
  backend->handle(DropCommand{launch()});
  EXPECT_EQ(kernels[other].count<CommandSuspected>(), 0);
  backend->handle(DropCommand{launch(), true});
  backend->handle(DropCommand{launch(), true});
  EXPECT_EQ(kernels[other].count<CommandSuspected>(), 1);
  print(other, {Verb::pong});
  backend->handle(DropCommand{launch(), true});
  EXPECT_EQ(kernels[other].count<CommandSuspected>(), 2);
}

TEST_F(Backend, OutputThatATransportCannotPassOnYetKeepsAllCommandsAlive) {
  const CommandId busy = launch();
  const CommandId waiting = launch();
  backend->handle(CommandPrinted{busy, ""});
  EXPECT_EQ(kernels[busy].count<BytesMoving>(), 1);
  EXPECT_EQ(kernels[waiting].count<BytesMoving>(), 1);
}

TEST_F(Backend, LateOutputOfOneCommandKeepsTheOthersAlive) {
  const CommandId busy = launch();
  const CommandId waiting = launch();
  print_much(busy);
  EXPECT_EQ(kernels[waiting].count<BytesMoving>(), 0) << "traffic alone proves nothing";
  pass(15s);
  print_much(busy);
  print_much(busy);
  EXPECT_EQ(kernels[waiting].count<BytesMoving>(), 1);
  pass(usual.prompt / 2);
  print_much(busy);
  EXPECT_EQ(kernels[waiting].count<BytesMoving>(), 2);
  pass(usual.full - 1ns);
  EXPECT_FALSE(ended.contains(waiting));
}

TEST_F(Backend, APingThatIsAnsweredLateShowsAQueueToQueuedCommandsToo) {
  const CommandId busy = launch();
  print(busy);
  backend->handle(WriteBytes{busy, "ping", true});
  pass(2s);
  fill_connections();
  const CommandId queued = launch();
  print_much(busy);
  EXPECT_EQ(kernels[queued].count<QueueMoved>(), 1);
}

TEST_F(Backend, AReplyOnFilesIsNotLateWhileTheFarSideMayBeWaiting) {
  const CommandId poll = launch(usual, Wire::files);
  pass(limits::poll_wait + usual.prompt);
  print_much(poll);
  EXPECT_EQ(kernels[poll].count<BytesMoving>(), 0);
}

TEST_F(Backend, PartOfAFrameIsASignOfLifeAndNoiseIsNot) {
  const CommandId command = launch();
  backend->handle(CommandPrinted{command, "Welcome\n"});
  EXPECT_EQ(kernels[command].count<BytesMoving>(), 0);
  backend->handle(
      CommandPrinted{command, line(whole(Verb::out, std::string(99, 'x'))).substr(0, 50)});
  EXPECT_EQ(kernels[command].count<BytesMoving>(), 1);
}

TEST(BackendLabel, NamesTheKindAndNeverTheAddress) {
  EXPECT_EQ(backend_label({}), "local");
  EXPECT_THAT(backend_label(box.backend), testing::MatchesRegex("ssh-[0-9a-f]{6}"));
}

} // namespace
} // namespace holdfast::fakes
