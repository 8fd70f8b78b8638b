#include "actors/kernel/cell_relay.hpp"
#include "tests/unit/machines/kernel/fake_kernel_port.hpp"
#include "tests/unit/machines/kernel/far_frames.hpp"

namespace holdfast::fakes {
namespace {

struct Relay : testing::Test {
  static constexpr Time began = Time{} + 1h;
  FakeKernelPort port;
  CellRelay relay{port, {1}};

  void SetUp() override { relay.begin(Authority{}, 60s); }
  void take(std::vector<Frame> events, Time now = began, bool serve_calls = true) {
    for (Frame& event : events) {
      relay.take(std::move(event), now);
    }
    relay.flush(now, serve_calls);
  }
};

TEST_F(Relay, OutputLeavesInOneMessageWithoutSkipsOrCalls) {
  take({started, {Verb::skip, {own}, 1}, tool_call(2), out(3)});
  take({});
  EXPECT_EQ(port.session.count<CellEvents>(), 1);
  EXPECT_THAT(port.session.last<CellEvents>().events, ElementsAre(started, out(3)));
}

TEST_F(Relay, ACallWaitsForAFlushThatMayServeIt) {
  take({started, tool_call(1)}, began, false);
  EXPECT_EQ(port.pollers, 0);
  take({});
  EXPECT_EQ(port.poller.count<CallDocument>(), 1);
}

TEST_F(Relay, AReplyIsDueUntilItsCallIsAnswered) {
  take({started, tool_call(1)});
  relay.answered({2});
  EXPECT_TRUE(relay.reply_due());
  relay.answered({1});
  EXPECT_FALSE(relay.reply_due());
}

TEST_F(Relay, TheTimeoutCountsFromTheFirstStartThatItTakes) {
  take({started});
  take({started, tool_call(1)}, began + 60s - 1ns);
  take({tool_call(2)}, began + 60s);
  EXPECT_EQ(port.poller.count<CallDocument>(), 1);
}

TEST_F(Relay, NoCallIsServedBeforeTheStartOrWithoutAuthority) {
  take({tool_call(0)});
  relay.begin(std::nullopt, 60s);
  take({started, tool_call(1)});
  EXPECT_EQ(port.pollers, 0);
}

TEST_F(Relay, NothingIsServedOrShownOnceTheCellHasFinished) {
  take({started, tool_call(1), finished(2), out(3)});
  EXPECT_EQ(relay.finished().value().status, Finished::Status::success);
  EXPECT_THAT(port.session.last<CellEvents>().events, ElementsAre(started));
  EXPECT_EQ(port.pollers, 0);
}

TEST_F(Relay, TheReportFollowsTheLastOutput) {
  relay.take(started, began);
  relay.end({{1}, Aborted{}});
  EXPECT_TRUE(std::holds_alternative<CellEvents>(port.session.messages.at(0)));
  EXPECT_TRUE(std::holds_alternative<CellEnded>(port.session.messages.at(1)));
  EXPECT_THAT(port.poller.messages, IsEmpty());
}

TEST_F(Relay, TheReportWaitsForThePollerAndNothingIsLeftForTheNextCell) {
  take({started, tool_call(1)});
  take({tool_call(2), finished(3)}, began, false);
  relay.end({{1}, Aborted{}});
  EXPECT_EQ(port.session.count<CellEnded>(), 0);
  relay.poller_ended();
  EXPECT_EQ(port.session.count<CellEnded>(), 1);
  EXPECT_FALSE(relay.waits_for_poller() || relay.started() || relay.finished() ||
               relay.reply_due());
  relay.begin(Authority{}, 60s);
  take({started});
  EXPECT_EQ(port.poller.count<CallDocument>(), 1);
}

TEST_F(Relay, ADocumentInPiecesCountsOnlyOnceItIsWhole) {
  const std::string text = finished(1).payload;
  const std::vector<Frame> pieces = split_document({Verb::finished}, text, text.size() - 1);
  take({started, pieces.at(0), out(2)});
  EXPECT_FALSE(relay.finished());
  take({pieces.at(1)});
  EXPECT_EQ(relay.finished().value().status, Finished::Status::success);
}

} // namespace
} // namespace holdfast::fakes
