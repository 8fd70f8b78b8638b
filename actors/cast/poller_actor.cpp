#include "actors/cast/cast.hpp"
#include "protocol/machines/poller_machine.hpp"

namespace holdfast {
namespace {

class Poller final : public MachineActor<ToPoller>, PollerPort {
public:
  Poller(caf::actor_config& config, Stage* stage, Authority authority, KernelActor kernel)
      : MachineActor(config, *stage), authority_(std::move(authority)), kernel_(std::move(kernel)) {
  }

private:
  std::unique_ptr<Machine<ToPoller>> make_machine() override {
    return std::make_unique<PollerMachine>(stage().world, static_cast<PollerPort&>(*this),
                                           std::exchange(authority_, {}));
  }

  void let_go() override {
    kernel_ = nullptr;
    alive_.reset();
  }

  void tell_kernel(ToKernel message) override { tell(kernel_, std::move(message)); }

  // Holds no handle: the caller may keep the function for longer than the actor system lives.
  std::function<void(ToolReply)> answer_to(ToolCallId call) override {
    return [alive = std::weak_ptr(alive_), call](ToolReply reply) {
      if (const auto poller = alive.lock()) {
        (*poller)->tell_self(ToolAnswered{call, std::move(reply)});
      }
    };
  }

  Authority authority_;
  KernelActor kernel_;
  std::shared_ptr<Poller*> alive_ = std::make_shared<Poller*>(this);
};

} // namespace

PollerActor spawn_poller(caf::actor_system& system, Stage& stage, Authority authority,
                         KernelActor kernel) {
  return system.spawn<Poller>(&stage, std::move(authority), std::move(kernel));
}

void tell(const PollerActor& poller, ToPoller message) {
  send_inbox(poller, std::move(message));
}

} // namespace holdfast
