#include "tests/integration/transport/ssh_fixture.hpp"

#include <csignal>
#include <iterator>
#include <sstream>

namespace holdfast::testing {
namespace {

namespace fs = std::filesystem;

/// Each world stands for one run of `holdfast exec`.
class KeptSsh : public Ssh {
protected:
  using Mode = SshKeeping::Mode;

  [[nodiscard]] RealWorld::Options options(SshKeeping keeping = {Mode::keep}) const {
    return {.state_dir = state(), .ssh_keeping = keeping};
  }

  void run_in_new_world(const RealWorld::Options& chosen) {
    world.emplace(chosen);
    EXPECT_EQ(run("print(1)")->output, "hf1-reached\n1\n");
    world.reset();
  }
  void run_in_new_world() { run_in_new_world(options()); }

  /// A command in a world of its own, which goes on while other worlds come and go.
  struct Neighbour {
    Neighbour(const KeptSsh& test, const RealWorld::Options& options) : world(options) {
      process = world.start({.target = {.backend = test.backend},
                             .python = test.python,
                             .input = echo_program + "\n",
                             .timeout = test.timeout},
                            {[this](const std::string& bytes) { output += bytes; },
                             [this](const CommandExit&) { exited = true; }});
    }

    void turn() {
      const auto alarm = world.make_alarm([&] { world.stop(); });
      alarm->set(world.now() + std::chrono::milliseconds{5});
      world.run();
    }

    bool echoes() {
      output.clear();
      process->write("ping\n");
      rigs::wait_until("the neighbour has an answer", [&] {
        turn();
        return exited || output.ends_with("ping\n");
      });
      return !exited;
    }

    RealWorld world;
    std::unique_ptr<Process> process;
    std::string output;
    bool exited = false;
  };

  std::size_t logins() { return rig->network().connections_ever(); }

  [[nodiscard]] std::vector<fs::path> names() const {
    std::vector<fs::path> found;
    for (const auto& entry : fs::directory_iterator(sockets.path())) {
      if (entry.is_symlink()) {
        found.push_back(entry);
      }
    }
    return found;
  }

  void wait_for_connections(std::size_t count) {
    rigs::wait_until("the others have closed",
                     [&] { return rig->network().open_connections() == count; });
  }

  /// The watchdog, its subshell and ssh, each of which names the directory in its command line.
  [[nodiscard]] std::vector<pid_t> processes() const {
    std::istringstream listed(rigs::run({"pgrep", "-f", sockets.path() / "holdfast.ssh."}).output);
    return {std::istream_iterator<pid_t>(listed), {}};
  }

  void wait_until_nothing_is_left() {
    wait_for_connections(0);
    rigs::wait_until("no file or process is left",
                     [&] { return fs::is_empty(sockets.path()) && processes().empty(); });
  }

  rigs::Scratch sockets;
  ScopedVariable place{"XDG_RUNTIME_DIR", sockets.path()};
};

TEST_F(KeptSsh, ServesLaterHostsUntilOneUsesItUp) {
  run_in_new_world();
  run_in_new_world();
  run_in_new_world(options({Mode::use_up}));
  EXPECT_EQ(logins(), 1U);
  wait_until_nothing_is_left();
}

TEST_F(KeptSsh, EndsByItself) {
  run_in_new_world(options({Mode::keep, std::chrono::seconds{1}}));
  wait_until_nothing_is_left();
}

TEST_F(KeptSsh, EndsWithItsLink) {
  run_in_new_world();
  rig->network().reset();
  wait_until_nothing_is_left();
}

TEST_F(KeptSsh, OneThatIsUsedUpServesItsOtherHolderToTheEnd) {
  run_in_new_world();
  std::optional<Neighbour> neighbour(std::in_place, *this, options());
  ASSERT_TRUE(neighbour->echoes());
  run_in_new_world(options({Mode::use_up}));
  EXPECT_TRUE(neighbour->echoes());
  EXPECT_EQ(logins(), 1U);
  neighbour.reset();
  wait_until_nothing_is_left();
}

TEST_F(KeptSsh, OneThatHasStalledIsReplacedAndItsOtherHolderGoesOn) {
  std::optional<Neighbour> neighbour(std::in_place, *this, options());
  ASSERT_TRUE(neighbour->echoes());
  rig->network().stall_open_connections();
  timeout = std::chrono::seconds{1};
  run_in_new_world();
  timeout = std::chrono::seconds{20};
  run_in_new_world();
  EXPECT_EQ(logins(), 2U);

  rig->network().heal();
  EXPECT_TRUE(neighbour->echoes());
  neighbour.reset();
  wait_for_connections(1);
}

TEST_F(KeptSsh, OneThatWasKilledWithItsWatchdogIsClearedAway) {
  run_in_new_world();
  const auto directory = fs::read_symlink(names().at(0));
  ::kill(-::getpgid(processes().at(0)), SIGKILL);
  wait_for_connections(0);
  rigs::wait_until("they have died", [&] { return processes().empty(); });
  run_in_new_world();
  run_in_new_world();
  EXPECT_EQ(logins(), 2U);
  EXPECT_FALSE(fs::exists(directory));
}

TEST_F(KeptSsh, OneThatIsFullIsPassedOverAndStays) {
  serve({.server_config = "MaxSessions 1"});
  Neighbour neighbour(*this, options());
  ASSERT_TRUE(neighbour.echoes());
  const auto directory = fs::read_symlink(names().at(0));
  run_in_new_world();
  EXPECT_EQ(logins(), 2U);
  wait_for_connections(1);
  EXPECT_TRUE(neighbour.echoes());
  EXPECT_EQ(fs::read_symlink(names().at(0)), directory);
}

TEST_F(KeptSsh, OfTwoHostsThatLogInAtOnceOneKeepsItsConnection) {
  rig->network().set(false, true);
  {
    Neighbour first(*this, options());
    Neighbour second(*this, options());
    rigs::wait_until("both are logging in", [&] {
      first.turn();
      second.turn();
      return logins() == 2;
    });
    rig->network().heal();
    EXPECT_TRUE(first.echoes() && second.echoes());
  }
  wait_for_connections(1);
  run_in_new_world(options({Mode::use_up}));
  EXPECT_EQ(logins(), 2U);
  wait_until_nothing_is_left();
}

TEST_F(KeptSsh, IsNotSharedWithAHostThatWouldLogInDifferently) {
  run_in_new_world();
  auto elsewhere = options();
  elsewhere.state_dir = scratch.path() / "other";
  run_in_new_world(elsewhere);
  EXPECT_EQ(logins(), 2U);
  {
    const ScopedVariable agent("SSH_AUTH_SOCK", scratch.path() / "agent");
    run_in_new_world();
    EXPECT_EQ(logins(), 3U);
  }
  rigs::write_file(rig->client_config(),
                   "User nobody-here\n" + rigs::read_file(rig->client_config()));
  world.emplace(options());
  EXPECT_THAT(failure().message, HasSubstr("Permission denied"));
}

TEST_F(KeptSsh, OneInADirectoryThatOthersCanEnterIsNotUsed) {
  run_in_new_world();
  fs::permissions(names().at(0), fs::perms::others_exec, fs::perm_options::add);
  run_in_new_world();
  EXPECT_EQ(logins(), 2U);
}

TEST_F(KeptSsh, AJumpHostsReasonIsStillQuotedAndNothingIsKept) {
  serve({.client_config = "Host inner\nProxyJump stranger"});
  backend.uri = "ssh://inner";
  world.emplace(options());
  EXPECT_THAT(failure().message, HasSubstr("Permission denied (publickey)"));
  world.reset();
  wait_until_nothing_is_left();
}

} // namespace
} // namespace holdfast::testing
