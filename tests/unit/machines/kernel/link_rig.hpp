#pragma once

#include "actors/kernel/link.hpp"
#include "tests/unit/machines/kernel/fake_kernel_port.hpp"

namespace holdfast::fakes {

/// Drives a link as a job would.
struct LinkRig {
  /// Follows from the plan's `connect_timeout` of 20 s.
  static constexpr Duration stall = 7s;
  FakeServices world;
  FakeKernelPort port;
  Outbox outbox;
  std::unique_ptr<Link> link;
  Opening opening{.kernel = first_kernel};
  Link::Needs needs{.follow = LogPosition{{1}}};
  std::size_t stalls = 0;

  explicit LinkRig(Wire wire) : link(make_link(port, outbox, plan_for(wire))) {}

  void work() {
    stalls += link->check_silence(world.clock) ? 1 : 0;
    link->work(world.clock, opening, needs);
  }
  void hear(const Frame& frame) {
    link->heard(frame, world.clock);
    work();
  }
  void greet() {
    work();
    hear({Verb::hello});
  }
  bool end(CommandEnded how = {}) {
    const bool failed = link->ended(how, world.clock);
    work();
    return failed;
  }
  void pass(Duration time) {
    pass_time(world, *link, time, [this] { work(); });
  }
  void rest_for(Duration time) {
    link->rest(world.clock);
    pass_time(world, *link, time, [this] { link->rest(world.clock); });
  }
  /// Lets time pass until there is a new command, and says how long that took.
  Duration pause_after_end() {
    const Time ended = world.clock;
    const std::size_t before = port.commands.size();
    end();
    if (port.commands.size() == before) {
      pass(link->next_wake().value() - ended);
    }
    EXPECT_EQ(port.commands.size(), before + 1);
    return world.clock - ended;
  }
  void add_cell() { outbox.add_document({Verb::cell, {1}}, "{}"); }
};

} // namespace holdfast::fakes
