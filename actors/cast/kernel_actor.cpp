#include "actors/cast/cast.hpp"
#include "protocol/machines/kernel/kernel_machine.hpp"
#include "protocol/machines/kernel/throwaway_machine.hpp"

namespace holdfast {
namespace {

class Kernel final : public MachineActor<ToKernel>, KernelPort {
public:
  Kernel(caf::actor_config& config, Stage* stage, KernelPlan plan, SessionActor session,
         BackendActor backend)
      : MachineActor(config, *stage), plan_(std::move(plan)), session_(std::move(session)),
        backend_(std::move(backend)) {}

private:
  std::unique_ptr<Machine<ToKernel>> make_machine() override {
    KernelPort& port = *this;
    if (plan_.kind == KernelPlan::Kind::throwaway) {
      return std::make_unique<ThrowawayMachine>(stage().world, port, plan_);
    }
    return std::make_unique<KernelMachine>(stage().world, port, plan_);
  }

  void let_go() override {
    session_ = nullptr;
    backend_ = nullptr;
    poller_ = nullptr;
  }

  CommandId launch_command(CommandInput input, Patience patience) override {
    const CommandId command = stage().last_command.advance();
    tell(backend_, LaunchCommand{command, plan_.target.owner, plan_.python, plan_.wire,
                                 std::move(input), patience, [kernel = self()](ToKernel message) {
                                   tell(kernel, std::move(message));
                                 }});
    return command;
  }

  void write(CommandId command, std::string bytes) override {
    tell(backend_, WriteBytes{command, std::move(bytes)});
  }

  void drop(CommandId command, bool distrust) override {
    tell(backend_, DropCommand{command, distrust});
  }

  void tell_session(ToSession message) override { tell(session_, std::move(message)); }

  void arm_poller(Authority authority) override {
    poller_ = spawn_poller(system(), stage(), std::move(authority), self());
  }

  void tell_poller(ToPoller message) override { tell(poller_, std::move(message)); }

  KernelPlan plan_;
  SessionActor session_;
  BackendActor backend_;
  PollerActor poller_;
};

} // namespace

KernelActor spawn_kernel(caf::actor_system& system, Stage& stage, KernelPlan plan,
                         SessionActor session, BackendActor backend) {
  return system.spawn<Kernel>(&stage, std::move(plan), std::move(session), std::move(backend));
}

void tell(const KernelActor& kernel, ToKernel message) {
  send_inbox(kernel, std::move(message));
}

} // namespace holdfast
