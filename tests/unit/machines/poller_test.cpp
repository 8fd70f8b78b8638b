#include "actors/poller/poller_machine.hpp"
#include "tests/unit/machines/fake_world.hpp"

namespace holdfast::fakes {
namespace {

struct Poller : testing::Test, PollerPort {
  FakeServices world;
  Mailbox<ToKernel> kernel;
  std::vector<std::string> dispatched;
  PollerMachine poller{
      world,
      *this,
      {"cell", "token", shared({.target = box, .tools = {{"echo"}}}), 2,
       [this](const ToolCall& call, const auto& /*answer*/) { dispatched.push_back(call.tool); }}};

  void tell_kernel(ToKernel message) override { kernel.messages.push_back(std::move(message)); }
  std::function<void(ToolReply)> answer_to(ToolCallId /*id*/) override { return {}; }

  void call(std::uint64_t id) { poller.handle(CallDocument{{id}, "token", {"echo", "{}"}}); }
  ToolReply reply() { return kernel.last<ToolAnswered>().reply; }
};

TEST_F(Poller, DispatchesACallOnceAndPassesOnOnlyItsFirstAnswer) {
  call(1);
  call(1);
  poller.handle(ToolAnswered{{1}, {true, "first"}});
  poller.handle(ToolAnswered{{1}, {true, "second"}});
  poller.handle(ToolAnswered{{2}, {true, "unasked"}});
  EXPECT_THAT(dispatched, ElementsAre("echo"));
  EXPECT_EQ(kernel.count<ToolDispatched>(), 1);
  EXPECT_EQ(reply().text, "first");
}

TEST_F(Poller, RefusesWhatTheCellMayNotDoAndSaysWhy) {
  const std::vector<std::pair<CallDocument, std::string>> refusals{
      {{{1}, "old token", {"echo", "{}"}}, "has ended"},
      {{{2}, "token", {"shell", "{}"}}, "not one of this cell's tools"},
      {{{3}, "token", {"echo", "[]"}}, "not a JSON object"}};
  for (const auto& [request, reason] : refusals) {
    poller.handle(request);
    EXPECT_FALSE(reply().ok);
    EXPECT_THAT(reply().text, HasSubstr(reason));
  }
  EXPECT_THAT(dispatched, IsEmpty());
  for (const std::uint64_t id : {4, 5, 6}) {
    call(id);
  }
  EXPECT_EQ(dispatched.size(), 2);
  EXPECT_THAT(reply().text, HasSubstr("used up its 2 tool calls"));
}

TEST_F(Poller, AReplyOverTheLimitBecomesAnError) {
  for (const std::uint64_t excess : {0, 1}) {
    call(1 + excess);
    poller.handle(
        ToolAnswered{{1 + excess}, {true, std::string(limits::document_bytes + excess, '1')}});
    EXPECT_EQ(std::get<ToolAnswered>(kernel.messages.back()).reply.ok, excess == 0);
  }
}

TEST_F(Poller, StopsWhenDisarmedAndSaysSo) {
  poller.handle(Disarm{});
  EXPECT_TRUE(poller.stopped());
  EXPECT_EQ(kernel.count<PollerEnded>(), 1);
}

} // namespace
} // namespace holdfast::fakes
