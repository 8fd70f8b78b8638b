#include "tests/unit/machines/kernel/fake_operation.hpp"
#include "tests/unit/machines/kernel/kernel_fixture.hpp"

namespace holdfast::fakes {
namespace {

struct Operating : Kernel {
  std::shared_ptr<FakeOperationData> data = std::make_shared<FakeOperationData>();

  Operating() { use_backend(Wire::stream); }

  // A `cmd:` backend gets no raw frames, so the tests can read all that is sent.
  void use_backend(Wire wire) {
    KernelPlan plan = plan_for(wire);
    plan.target.backend = {BackendKind::cmd, "cmd:env"};
    use(std::move(plan));
  }
  [[nodiscard]] RunOperation order() const {
    return {.request = std::make_shared<OperationRequest>(
                OperationRequest{.data = data, .has_input = !data->input.empty()}),
            .document = R"({"kind":"any"})",
            .after = {4},
            .connect_by = world.clock + 20s,
            .deadline = world.clock + 80s,
            .patience = 80s};
  }
  void disk() {
    port.run_store_jobs([this](StoreJobDone done) { kernel->handle(done); });
  }
  void begin() {
    kernel->handle(order());
    disk();
    say({hello(R"("fence":4,"started":4,"operations":6)")});
  }
  [[nodiscard]] std::uint64_t id() const {
    const auto pulls = port.latest().frames(Verb::pull);
    return pulls.at(pulls.size() - 1).index;
  }
  [[nodiscard]] Frame taken(std::uint64_t offset) const { return {Verb::taken, {}, id(), offset}; }
  [[nodiscard]] Frame output(std::uint64_t offset, std::string bytes) const {
    return {Verb::output, {}, id(), offset, 0, std::move(bytes)};
  }
  [[nodiscard]] Frame operated(const std::string& json = R"({"bytes":0})") const {
    return whole(Verb::operated, json, 0, id());
  }
  void wait_in_touch(Duration time) {
    for (; time > 0s; time -= 1s) {
      say({{Verb::pong}});
      pass(1s);
    }
  }
  template <class Outcome> bool ends_with(Ran ran) {
    disk();
    return reported<OperationEnded, Outcome>() && port.session.last<OperationEnded>().ran == ran &&
           port.session.count<OperationEnded>() == 1;
  }
};

TEST_F(Operating, TheOfferFollowsTheGreetingAndPassesItsSerial) {
  kernel->handle(order());
  EXPECT_EQ(port.latest().count(Verb::operate), 0);
  say({hello(R"("fence":9,"started":4,"operations":6)")});
  EXPECT_EQ(port.latest().text(Verb::operate), R"({"kind":"any","serial":7,"after":9})");
  EXPECT_EQ(port.session.count<KernelAnswered>(), 1);
}

TEST_F(Operating, OutputIsWrittenOnceAndCommittedBeforeTheReport) {
  begin();
  say({output(0, "abc"), output(1, "bcde"), operated(R"({"bytes":5})")});
  EXPECT_EQ(port.session.count<OperationEnded>(), 0);
  EXPECT_TRUE(ends_with<OperationDone>(Ran::yes));
  EXPECT_EQ(data->output, "abcde");
  EXPECT_EQ(data->commits, 1);
  EXPECT_EQ(data->discards, 0);
}

TEST_F(Operating, AHoleTooMuchOrAnEarlyEndCostsOnlyTheCommand) {
  begin();
  const std::vector<Frame> wrong{
      output(1, "a"), output(0, std::string(limits::first_window + 1, 'a')),
      operated(R"({"bytes":5})"), taken(1), operated(R"({"error_code":"A secret"})")};
  for (const Frame& frame : wrong) {
    const std::size_t commands = port.commands.size();
    say({frame});
    pass(1s);
    EXPECT_EQ(port.commands.size(), commands + 1);
    say({hello()});
  }
  disk();
  EXPECT_EQ(data->output, "");
  EXPECT_EQ(port.session.count<OperationEnded>(), 0);
}

TEST_F(Operating, InputGoesAWindowAtATimeAndResumesAfterADrop) {
  data->input = std::string(limits::first_window, 'a') + "tail";
  begin();
  EXPECT_EQ(port.latest().text(Verb::input).size(), limits::first_window);
  say({port.latest().pong(), taken(limits::first_window - 2)});
  drop();
  say({hello()});
  EXPECT_EQ(port.latest().text(Verb::input), "aatail");
  const Frame end = port.latest().frames(Verb::input).back();
  EXPECT_EQ(std::pair(end.offset, end.payload), std::pair(data->input.size(), std::string{}));
  EXPECT_EQ(port.latest().count(Verb::operate), 0);
}

TEST_F(Operating, APullIsNotRepeatedUntilItAllowsMore) {
  begin();
  wait_in_touch(3s);
  EXPECT_EQ(port.latest().count(Verb::pull), 1);
}

TEST_F(Operating, ANewCommandPullsFromWhatHasArrived) {
  begin();
  say({output(0, "abc")});
  drop();
  say({hello()});
  EXPECT_EQ(port.latest().frames(Verb::pull).at(0).offset, 3);
}

TEST_F(Operating, NoMoreIsAskedForThanASlowDiskLeavesRoomFor) {
  begin();
  std::uint64_t received = 0;
  for (int round = 0; round < 100; ++round) {
    const std::uint64_t allowed = port.latest().frames(Verb::pull).back().total;
    say({output(received, std::string(allowed - received, 'a'))});
    received = allowed;
  }
  EXPECT_LE(received, limits::held_output_bytes);
  disk();
  EXPECT_GT(port.latest().frames(Verb::pull).back().total, received);
}

TEST_F(Operating, ItMayLastForAsLongAsDataMoves) {
  begin();
  for (std::uint64_t at = 0; at < 5; ++at) {
    wait_in_touch(60s);
    say({output(at, "a")});
  }
  EXPECT_EQ(port.session.last<OperationExtended>().deadline, world.clock + 80s);
  wait_in_touch(80s);
  EXPECT_EQ(port.latest().frames(Verb::abandon).at(0).offset, 7);
  wait_in_touch(limits::farewell);
  EXPECT_TRUE(ends_with<Overdue>(Ran::yes));
  EXPECT_EQ(data->discards, 1);
}

TEST_F(Operating, AnOrphanIsToldSoAndGetsItsTimeOnlyWhileItRuns) {
  RunOperation behind = order();
  behind.orphan = CellNumber{own};
  kernel->handle(std::move(behind));
  say({hello_running});
  EXPECT_EQ(port.latest().frames(Verb::orphan).at(0).cell, CellNumber{own});
  EXPECT_EQ(port.session.last<OperationExtended>().deadline, world.clock + 90s + 80s);
  say({taken(0)});
  wait_in_touch(80s);
  EXPECT_EQ(port.latest().count(Verb::abandon), 1);
}

TEST_F(Operating, ADeclinedOfferIsMadeAgainUnderANewIdButNotForEver) {
  data->input = "abc";
  begin();
  const std::uint64_t first = id();
  const std::string declined = R"({"error_code":"declined","operations":20,"fence":8})";
  say({operated(declined)});
  EXPECT_NE(id(), first);
  EXPECT_THAT(port.latest().text(Verb::operate), HasSubstr(R"("serial":21,"after":8)"));
  EXPECT_EQ(port.latest().text(Verb::input), "abcabc");
  say({operated(declined)});
  say({operated(declined)});
  EXPECT_TRUE(ends_with<OperationFailure>(Ran::unknown));
}

TEST_F(Operating, AFailureOfTheHostsEndAbandonsItAndIsWhatIsReported) {
  data->failing = "write";
  begin();
  say({output(0, "abc")});
  disk();
  EXPECT_EQ(port.latest().count(Verb::abandon), 1);
  say({operated(R"({"error_code":"interrupted"})")});
  ASSERT_TRUE(ends_with<OperationFailure>(Ran::yes));
  EXPECT_EQ((outcome<OperationEnded, OperationFailure>().code), "disk_full");
  EXPECT_EQ(data->discards, 1);
}

TEST_F(Operating, AFailedCommitIsDiscarded) {
  data->failing = "commit";
  begin();
  say({operated()});
  EXPECT_TRUE(ends_with<OperationFailure>(Ran::yes));
  EXPECT_EQ(data->discards, 1);
}

TEST_F(Operating, AStuckDiskDelaysTheReportOnlyUntilTheDeadline) {
  begin();
  say({output(0, "a"), operated(R"({"bytes":1})")});
  pass(80s + limits::deadline_margin);
  EXPECT_EQ((outcome<OperationEnded, OperationFailure>().code), "timeout");
  disk();
  EXPECT_EQ(std::pair(data->commits, data->discards), std::pair(0, 1));
}

TEST_F(Operating, AnUploadThatWasDoneBeforeItsAbortCountsAsDone) {
  data->input = "abc";
  begin();
  kernel->handle(AbortJob{});
  say({operated()});
  EXPECT_TRUE(ends_with<OperationDone>(Ran::yes));
}

TEST_F(Operating, AnAbortBeforeTheOfferEndsItAtOnce) {
  kernel->handle(order());
  kernel->handle(AbortJob{});
  EXPECT_TRUE(ends_with<Aborted>(Ran::no));
}

TEST_F(Operating, AKernelThatWasDeadLeavesTheInputForTheNext) {
  data->input = "abc";
  kernel->handle(order());
  say({gone()});
  ASSERT_TRUE(ends_with<Gone>(Ran::no));
  EXPECT_EQ(data->discards, 0);
  RunOperation again = order();
  again.input = port.session.last<OperationEnded>().unsent.value();
  use_backend(Wire::stream);
  kernel->handle(std::move(again));
  disk();
  say({hello()});
  EXPECT_EQ(port.latest().text(Verb::input), "abc");
}

TEST_F(Operating, OnlyWhatHasNoInputOutlivesADeathThatCrossedItsOffer) {
  begin();
  say({gone()});
  EXPECT_TRUE(ends_with<Gone>(Ran::no));
  use_backend(Wire::stream);
  data->input = "abc";
  begin();
  say({gone()});
  EXPECT_TRUE(ends_with<Gone>(Ran::unknown));
}

TEST_F(Operating, ALeavingHostAbandonsAndDiscardsBeforeItStops) {
  begin();
  kernel->handle(Leave{});
  EXPECT_EQ(port.latest().count(Verb::abandon), 1);
  say({operated(R"({"error_code":"interrupted"})")});
  EXPECT_FALSE(kernel->stopped());
  disk();
  EXPECT_TRUE(kernel->stopped());
  EXPECT_EQ(data->discards, 1);
}

TEST_F(Operating, OnFilesEveryCommandCarriesThePull) {
  use_backend(Wire::files);
  begin();
  for (const std::uint64_t received : {0, 1}) {
    say({{Verb::end}});
    drop();
    EXPECT_EQ(port.latest().frames(Verb::pull).at(0).offset, received);
    say({hello(), output(received, "a")});
  }
}

TEST_F(Operating, OnFilesNoCommandFollowsAtOnceWhileTheDiskHoldsBackTheInput) {
  use_backend(Wire::files);
  data->input = "abc";
  kernel->handle(order());
  say({hello(), {Verb::end}});
  drop();
  say({hello(), port.latest().pong(), taken(0), {Verb::end}});
  const std::size_t commands = port.commands.size();
  drop();
  EXPECT_EQ(port.commands.size(), commands);
  disk();
  EXPECT_EQ(port.latest().text(Verb::input), "abc");
}

TEST_F(Operating, OnFilesADeathWithoutAGreetingDoesNotProveThatNothingWasDone) {
  data->input = "abc";
  use_backend(Wire::files);
  begin();
  say({{Verb::end}});
  drop();
  say({whole(Verb::gone, R"({"cause":"signal","detail":"","started":4})", 0, 0)});
  EXPECT_TRUE(ends_with<Gone>(Ran::unknown));
}

struct Pulling : Kernel {
  std::size_t backlog = 0;

  void SetUp() override {
    RunCell order = cell();
    order.whole_output =
        std::make_shared<WholeOutput>(WholeOutput{.backlog = [this] { return backlog; }});
    kernel->handle(std::move(order));
    say({hello()});
    say({started});
  }
  void bring_head() { say({{Verb::out, {own}, 1, limits::text_head_bytes - 1, 0, "a"}}); }
};

TEST_F(Pulling, TheRestOfALongTextIsPulledAndPassedOn) {
  EXPECT_EQ(port.latest().count(Verb::pull), 0);
  bring_head();
  EXPECT_EQ(port.latest().frames(Verb::pull).at(0).offset, limits::text_head_bytes);
  say({{Verb::output, {own}, 1, limits::text_head_bytes, 0, "rest"}});
  EXPECT_EQ(events().back(), (Frame{Verb::output, {own}, 1, limits::text_head_bytes, 0, "rest"}));
}

TEST_F(Pulling, NothingIsAskedForWhileTheCallerIsBehind) {
  backlog = limits::held_output_bytes;
  bring_head();
  EXPECT_EQ(port.latest().frames(Verb::pull).back().total, limits::text_head_bytes);
  backlog = 0;
  pass(limits::backlog_poll);
  EXPECT_GT(port.latest().frames(Verb::pull).back().total, limits::text_head_bytes);
}

TEST_F(Pulling, ALeavingHostSaysThatNobodyWillPull) {
  kernel->handle(Leave{});
  EXPECT_EQ(port.latest().count(Verb::orphan), 1);
}

} // namespace
} // namespace holdfast::fakes
