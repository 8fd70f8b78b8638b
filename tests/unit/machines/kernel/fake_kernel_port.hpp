#pragma once

#include "actors/kernel/kernel_port.hpp"
#include "tests/unit/machines/fake_world.hpp"

namespace holdfast::fakes {

using Outlook = TransportFailure::Outlook;

/// One command, as the far side would see it.
struct FakeCommand {
  CommandId id;
  std::size_t input_bytes = 0;
  Patience patience;
  /// Its stdin and all later writes.
  std::string bytes;
  bool dropped = false;
  bool distrusted = false;

  [[nodiscard]] std::vector<Frame> frames(Verb verb) const {
    std::vector<Frame> found = frames_in(bytes);
    std::erase_if(found, [&](const Frame& frame) { return frame.verb != verb; });
    return found;
  }
  [[nodiscard]] std::size_t count(Verb verb) const { return frames(verb).size(); }
  [[nodiscard]] std::string text(Verb verb) const {
    std::string joined;
    for (const Frame& frame : frames(verb)) {
      joined += frame.payload;
    }
    return joined;
  }
  /// The answer to its latest ping.
  [[nodiscard]] Frame pong() const {
    return {.verb = Verb::pong, .index = frames(Verb::ping).at(count(Verb::ping) - 1).index};
  }
};

struct FakeKernelPort : SlowStorePort<KernelPort> {
  std::deque<FakeCommand> commands;
  Mailbox<ToSession> session;
  Mailbox<ToPoller> poller;
  std::size_t pollers = 0;

  CommandId launch_command(CommandInput input, Patience patience) override {
    return commands
        .emplace_back(FakeCommand{{commands.size() + 1}, input.size(), patience, input.frames})
        .id;
  }
  void write(CommandId command, std::string bytes, bool /*asks_for_pong*/) override {
    commands.at(command.value - 1).bytes += bytes;
  }
  void drop(CommandId command, bool distrust) override {
    commands.at(command.value - 1).dropped = true;
    commands.at(command.value - 1).distrusted |= distrust;
  }
  void tell_session(ToSession message) override { session.messages.push_back(std::move(message)); }
  void arm_poller(Authority /*authority*/) override { ++pollers; }
  void tell_poller(ToPoller message) override { poller.messages.push_back(std::move(message)); }

  [[nodiscard]] const FakeCommand& latest() const { return commands.at(commands.size() - 1); }
};

inline KernelPlan plan_for(Wire wire, std::optional<KernelAddress> address = first_kernel) {
  return {.id = {1},
          .target = box,
          .wire = wire,
          .address = std::move(address),
          .connect_timeout = 20s,
          .reconnect_grace = 30s};
}

} // namespace holdfast::fakes
