#include "actors/platform/io/fd.hpp"
#include "actors/platform/log.hpp"
#include "tests/integration/transport/world_fixture.hpp"

#include <csignal>
#include <thread>

#include <fcntl.h>
#include <sys/socket.h>

namespace holdfast::testing {
namespace {

using namespace std::chrono_literals;

class Loop : public WorldTest {
protected:
  void expect_backlog_passes(const Fd& from, const Fd& to) {
    const std::string sent(3'000'000, 'x');
    bool drained = false;
    const auto output = world->write_to(to.get(), {.on_drained = [&] { drained = true; }});
    output->write(sent);
    EXPECT_GT(output->backlog(), 0U);

    std::string received;
    const auto input =
        world->read_from(from.get(), {[&](auto bytes) { received += bytes; }, [] {}});
    run_until([&] { return drained && received.size() == sent.size(); });
    EXPECT_EQ(::fcntl(from.get(), F_GETFL) & O_NONBLOCK, 0);
    EXPECT_EQ(::fcntl(to.get(), F_GETFL) & O_NONBLOCK, 0);
  }

  std::array<int, 2> ends{};
};

TEST_F(Loop, AlarmsRingInOrderAtTheTimeLastSet) {
  std::string rung;
  const auto moved = world->make_alarm([&] { rung += "moved "; });
  const auto cancelled = world->make_alarm([&] { rung += "cancelled "; });
  std::unique_ptr<Alarm> suicidal = world->make_alarm([&] {
    suicidal.reset();
    rung += "first ";
  });
  moved->set(world->now() + 1h);
  cancelled->set(world->now());
  suicidal->set(world->now());
  moved->set(world->now() + 10ms);
  cancelled->cancel();
  run_until([&] { return rung.ends_with("moved "); });
  EXPECT_EQ(rung, "first moved ");
}

TEST_F(Loop, AnotherThreadCanPostAndAnExceptionPassesThroughRun) {
  std::thread([&] { world->post([] { throw std::domain_error("from a job"); }); }).join();
  EXPECT_THROW(world->run(), std::domain_error);
  world->post([&] { world->actor_failed("on purpose", false); });
  EXPECT_THROW(world->run(), std::logic_error);
}

TEST_F(Loop, AWatchedSignalIsDelivered) {
  int caught = 0;
  const auto watch = world->watch_signals({SIGUSR1}, [&](int signal) { caught = signal; });
  std::raise(SIGUSR1);
  run_until([&] { return caught != 0; });
  EXPECT_EQ(caught, SIGUSR1);
}

TEST_F(Loop, AFullPipeNeverBlocksAndKeepsItsFlags) {
  ASSERT_EQ(::pipe(ends.data()), 0);
  expect_backlog_passes(Fd(ends[0]), Fd(ends[1]));
}

TEST_F(Loop, AFullSocketNeverBlocksAndKeepsItsFlags) {
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  expect_backlog_passes(Fd(ends[0]), Fd(ends[1]));
}

TEST_F(Loop, AReaderThatHasGoneIsReportedOnce) {
  ASSERT_EQ(::pipe(ends.data()), 0);
  const Fd writing(ends[1]);
  ::close(ends[0]);
  std::string causes;
  const auto output = world->write_to(ends[1], {.on_error = [&](auto cause) { causes += cause; }});
  output->write("one");
  output->write("two");
  run_until([&] { return !causes.empty(); });
  EXPECT_EQ(causes, "Broken pipe");
  EXPECT_EQ(output->error(), std::errc::broken_pipe);
}

TEST_F(Loop, AFileIsReadToItsEndButNotWhilePaused) {
  rigs::write_file(scratch.path() / "input", std::string(200000, 'x'));
  const Fd file(::open((scratch.path() / "input").c_str(), O_RDONLY));
  std::size_t received = 0;
  bool ended = false;
  const auto input = world->read_from(
      file.get(), {[&](auto bytes) { received += bytes.size(); }, [&] { ended = true; }});
  input->pause();
  run_until([] { return true; });
  EXPECT_EQ(received, 0U);
  input->resume();
  run_until([&] { return ended; });
  EXPECT_EQ(received, 200000U);
}

TEST_F(Loop, LoggingToAFullStderrDoesNotBlock) {
  ASSERT_EQ(::pipe(ends.data()), 0);
  const Fd reading(ends[0]);
  const Fd saved(::dup(STDERR_FILENO));
  ::dup2(Fd(ends[1]).get(), STDERR_FILENO);
  for (int line = 0; line < 1000; ++line) {
    world->warn(std::string(1000, ' '));
  }
  std::string text(1 << 20, '\0');
  EXPECT_GT(::read(reading.get(), text.data(), text.size()), 0);
  world->warn("room again");
  EXPECT_GT(::read(reading.get(), text.data(), text.size()), 0);
  ::dup2(saved.get(), STDERR_FILENO);
  EXPECT_THAT(text, HasSubstr("log lines were dropped"));
  EXPECT_THROW(set_log_level("loud"), UsageError);
}

} // namespace
} // namespace holdfast::testing
