#include "actors/poller/poller_machine.hpp"
#include "actors/runtime/actors.hpp"

namespace holdfast {
namespace {

class Poller final : public MachineActor<ToPoller>, PollerPort {
public:
  Poller(caf::actor_config& config, EngineState* engine, Failed failed, Authority authority,
         KernelActor kernel)
      : MachineActor(config, *engine, std::move(failed)), authority_(std::move(authority)),
        kernel_(std::move(kernel)) {}

private:
  std::unique_ptr<Machine<ToPoller>> make_machine() override {
    monitor(kernel_);
    return std::make_unique<PollerMachine>(engine().services, static_cast<PollerPort&>(*this),
                                           std::exchange(authority_, {}));
  }

  // A monitor keeps this actor's memory for as long as the monitored one lives.
  void let_go() override {
    demonitor(kernel_.address());
    kernel_ = nullptr;
  }

  void tell_kernel(ToKernel message) override { tell(kernel_, std::move(message)); }

  // Holds no handle: the caller may keep the function for longer than the actor system lives.
  std::function<void(ToolReply)> answer_to(ToolCallId call) override {
    return [answer = later_tell_self<ToolAnswered>(), call](ToolReply reply) {
      answer({call, std::move(reply)});
    };
  }

  Authority authority_;
  KernelActor kernel_;
};

} // namespace

PollerActor spawn_poller(caf::actor_system& system, EngineState& engine, Failed failed,
                         Authority authority, KernelActor kernel) {
  return system.spawn<Poller>(&engine, std::move(failed), std::move(authority), std::move(kernel));
}

void tell(const PollerActor& poller, ToPoller message) {
  send_inbox(poller, std::move(message));
}

} // namespace holdfast
