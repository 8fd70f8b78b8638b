#pragma once

#include "actors/kernel/kernel_machine.hpp"
#include "tests/unit/machines/kernel/fake_kernel_port.hpp"
#include "tests/unit/machines/kernel/far_frames.hpp"

#include <algorithm>

namespace holdfast::fakes {

template <class KernelKind> struct KernelFixture : testing::Test {
  FakeServices world;
  FakeKernelPort port;
  std::optional<KernelKind> kernel{std::in_place, world, port, plan_for(Wire::stream)};

  void use(KernelPlan plan) {
    port = {};
    kernel.emplace(world, port, std::move(plan));
  }
  [[nodiscard]] RunCell cell(std::vector<Tool> tools = {}) const {
    return {.number = {own},
            .document = "{}",
            .authority = {"id", "token", shared({.target = box, .tools = std::move(tools)})},
            .timeout = 60s,
            .connect_by = world.clock + 20s,
            .deadline = world.clock + 85s};
  }
  void say(std::vector<Frame> frames) {
    kernel->handle(FramesArrived{port.latest().id, std::move(frames)});
  }
  void drop(TransportFailure failure = {}) {
    kernel->handle(CommandEnded{port.latest().id, std::move(failure)});
  }
  void pass(Duration time) {
    pass_time(world, *kernel, time, [this] { kernel->handle(Tick{}); });
  }
  /// Lets time pass on a link that answers its pings.
  void pass_in_touch(Duration time) {
    for (; time > 0s && !ended(); time -= 1s) {
      say({{Verb::pong}});
      pass(1s);
    }
  }
  [[nodiscard]] std::size_t reports() const {
    return port.session.count<StartEnded>() + port.session.count<CellEnded>() +
           port.session.count<InterruptEnded>() + port.session.count<DisposalEnded>();
  }
  [[nodiscard]] bool ended() const { return reports() > 0; }
  /// The outcome in the latest `Ended`. Throws, and so fails the test, if it is no `Outcome`.
  template <class Ended, class Outcome> [[nodiscard]] Outcome outcome() const {
    return std::get<Outcome>(port.session.last<Ended>().outcome);
  }
  template <class Ended, class Outcome> [[nodiscard]] bool reported() const {
    const auto ends = port.session.all<Ended>();
    return !ends.empty() && std::holds_alternative<Outcome>(ends.back().outcome);
  }
  /// `outcome`, for a cell.
  template <class Outcome> Outcome ending(Ran ran) {
    EXPECT_EQ(port.session.last<CellEnded>().ran, ran);
    return outcome<CellEnded, Outcome>();
  }
  /// `reported`, for a cell.
  template <class Outcome> [[nodiscard]] bool ended_with(Ran ran) const {
    return reported<CellEnded, Outcome>() && port.session.last<CellEnded>().ran == ran;
  }
  [[nodiscard]] bool noted(const std::string& what) const {
    return std::ranges::count(world.history, what) > 0;
  }
  [[nodiscard]] std::vector<Frame> events() const {
    std::vector<Frame> all;
    for (const CellEvents& batch : port.session.all<CellEvents>()) {
      all.insert(all.end(), batch.events.begin(), batch.events.end());
    }
    return all;
  }
  [[nodiscard]] std::string opening() const { return port.latest().text(Verb::open); }
};

struct Kernel : KernelFixture<KernelMachine> {
  void start(std::vector<KernelAddress> dispose = {}) {
    use(plan_for(Wire::stream, std::nullopt));
    kernel->handle(
        StartKernel{{.id = "first-id"}, std::move(dispose), world.clock + 20s, world.clock + 85s});
  }
  void send(std::vector<Tool> tools = {}) {
    kernel->handle(cell(std::move(tools)));
    say({hello()});
  }
  void watch() { kernel->handle(WatchCell{{own}, "id", world.clock + 20s, world.clock + 25s}); }
  void interrupt_from_aside() { kernel->handle(InterruptFromAside{{own}, {9}, world.clock + 20s}); }
};

} // namespace holdfast::fakes
