#include "actors/backend/backlog_meter.hpp"
#include "tests/unit/machines/fake_world.hpp"

namespace holdfast::fakes {
namespace {

constexpr Time first_launch = Time{} + 1h;
constexpr Time late = first_launch + 1s + 1ns;
constexpr std::size_t backlog = limits::backlog_bytes;
const std::vector<Frame> output{{Verb::out}};
const std::vector<Frame> pong{{Verb::pong}};

TEST(BacklogMeter, OutputShowsAQueueOnlyWhenEnoughOfItIsLate) {
  BacklogMeter meter(true, 0, first_launch, 1s);
  EXPECT_FALSE(meter.shows_backlog(100 * backlog, output, first_launch + 1s));
  EXPECT_FALSE(meter.shows_backlog(backlog - 1, output, late));
  EXPECT_TRUE(meter.shows_backlog(1, output, late));
  EXPECT_FALSE(meter.shows_backlog(1, output, late)) << "the same bytes count once";
}

TEST(BacklogMeter, AStreamThatOwesNoAnswerIsNeverLate) {
  for (const Verb answer : {Verb::hello, Verb::pong}) {
    BacklogMeter meter(true, 0, first_launch, 1s);
    EXPECT_FALSE(meter.shows_backlog(backlog - 1, {{answer}}, late));
    meter.wrote(10, false, late);
    EXPECT_FALSE(meter.shows_backlog(backlog, output, first_launch + 10s));
    meter.wrote(10, true, first_launch + 10s);
    meter.wrote(10, true, first_launch + 12s);
    EXPECT_FALSE(meter.shows_backlog(1, output, first_launch + 12s));
    EXPECT_TRUE(meter.shows_backlog(backlog, output, first_launch + 12s));
  }
}

TEST(BacklogMeter, OnFilesThePongDoesNotExcuseTheRestOfTheReply) {
  BacklogMeter meter(false, 0, first_launch, 1s);
  EXPECT_FALSE(meter.shows_backlog(10, pong, first_launch));
  EXPECT_TRUE(meter.shows_backlog(backlog, output, late));
}

TEST(BacklogMeter, ALateFirstFrameCountsTheInputThatWentAheadOfIt) {
  BacklogMeter meter(true, backlog, first_launch, 1s);
  EXPECT_FALSE(meter.shows_backlog(1, {}, late));
  EXPECT_TRUE(meter.shows_backlog(1, output, late));
}

TEST(BacklogMeter, PongsShowAQueueOnlyOnceAnUploadIsLate) {
  BacklogMeter meter(true, 0, first_launch, 1s);
  meter.wrote(limits::piece_bytes - 1, false, first_launch);
  EXPECT_FALSE(meter.shows_backlog(10, pong, first_launch));
  meter.wrote(3 * limits::piece_bytes, false, first_launch);
  EXPECT_FALSE(meter.shows_backlog(10, pong, first_launch));
  EXPECT_FALSE(meter.shows_backlog(10, output, late));
  EXPECT_TRUE(meter.shows_backlog(10, pong, late));
  EXPECT_FALSE(meter.shows_backlog(10, pong, late));
  EXPECT_TRUE(meter.shows_backlog(10, {{.verb = Verb::pong, .offset = 1}}, first_launch));
}

} // namespace
} // namespace holdfast::fakes
