#include "actors/kernel/flow_window.hpp"
#include "tests/unit/machines/fake_world.hpp"

namespace holdfast::fakes {
namespace {

/// Sends whole windows over a link, and returns how long the last one took.
Duration send_windows(FlowWindow& window, double bytes_a_second, Duration round_trip,
                      int rounds = 40) {
  Time now;
  Duration took{};
  for (std::uint64_t sent = 0; rounds > 0; --rounds) {
    const std::chrono::duration<double> busy(static_cast<double>(window.size()) / bytes_a_second);
    took = std::max(round_trip, std::chrono::duration_cast<Duration>(busy));
    sent += window.size();
    window.filled(sent, now);
    window.arrived(sent, now += took);
  }
  return took;
}

TEST(FlowWindow, FillsALinkAndKeepsItsQueueShort) {
  for (const double rate : {20e3, 1e6, 10e6}) {
    FlowWindow window(Wire::stream);
    EXPECT_LT(send_windows(window, rate, 100ms), 1500ms) << rate;
    EXPECT_GT(window.size(), rate / 10) << rate;
  }
}

TEST(FlowWindow, ShrinksWhenTheLinkGetsSlower) {
  FlowWindow window(Wire::stream);
  send_windows(window, 1e9, 1ms);
  EXPECT_EQ(window.size(), limits::largest_window);
  EXPECT_LT(send_windows(window, 1e5, 1ms, 2), 300ms);
}

TEST(FlowWindow, StaysAtItsSmallestOnTheSlowestLinks) {
  FlowWindow window(Wire::stream);
  send_windows(window, 1e3, 1ms);
  EXPECT_EQ(window.size(), limits::smallest_window);
}

TEST(FlowWindow, GrowsOnlyWhenAWholeWindowHasArrivedAndStartsAfreshAfterAFailure) {
  FlowWindow window(Wire::stream);
  window.arrived(100, {});
  window.filled(1000, {});
  window.arrived(999, {});
  EXPECT_EQ(window.size(), limits::first_window);
  window.arrived(1000, {});
  EXPECT_EQ(window.size(), 2 * limits::first_window);
  window.restart();
  EXPECT_EQ(window.size(), limits::first_window);
}

} // namespace
} // namespace holdfast::fakes
