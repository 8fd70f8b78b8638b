#include "actors/kernel/kernel_machine.hpp"
#include "actors/kernel/throwaway_machine.hpp"
#include "actors/runtime/actors.hpp"

namespace holdfast {
namespace {

class Kernel final : public MachineActor<ToKernel>, KernelPort {
public:
  Kernel(caf::actor_config& config, EngineState* engine, Failed failed, KernelPlan plan,
         SessionActor session, BackendActor backend)
      : MachineActor(config, *engine, std::move(failed)), plan_(std::move(plan)),
        session_(std::move(session)), backend_(std::move(backend)) {}

private:
  std::unique_ptr<Machine<ToKernel>> make_machine() override {
    monitor(session_);
    KernelPort& port = *this;
    if (plan_.kind == KernelPlan::Kind::throwaway) {
      return std::make_unique<ThrowawayMachine>(engine().services, port, plan_);
    }
    return std::make_unique<KernelMachine>(engine().services, port, plan_);
  }

  // A monitor keeps this actor's memory for as long as the monitored one lives.
  void let_go() override {
    demonitor(session_.address());
    if (*failed() && !engine().halted) {
      for (const CommandId command : commands_) {
        tell(backend_, DropCommand{.command = command, .owner_failed = true});
      }
    }
    session_ = nullptr;
    backend_ = nullptr;
    poller_ = nullptr;
  }

  void on_message(const ToKernel& message) override {
    if (const auto* end = std::get_if<CommandEnded>(&message)) {
      std::erase(commands_, end->command);
    }
  }

  CommandId launch_command(CommandInput input, Patience patience) override {
    const CommandId command = engine().last_command.advance();
    commands_.push_back(command);
    tell(backend_,
         LaunchCommand{command, plan_.target.owner, plan_.python, plan_.engine, plan_.wire,
                       std::move(input), patience,
                       [kernel = self()](ToKernel message) { tell(kernel, std::move(message)); }});
    return command;
  }

  void write(CommandId command, std::string bytes, bool asks_for_pong) override {
    tell(backend_, WriteBytes{command, std::move(bytes), asks_for_pong});
  }

  void drop(CommandId command, bool distrust) override {
    std::erase(commands_, command);
    tell(backend_, DropCommand{command, distrust});
  }

  void tell_session(ToSession message) override { tell(session_, std::move(message)); }

  void run_store_job(const std::string& lane, std::function<void()> job,
                     std::optional<StoreJobDone> report) override {
    run_in_store(lane, std::move(job), report);
  }

  void arm_poller(Authority authority) override {
    poller_ = spawn_poller(system(), engine(), failed(), std::move(authority), self());
    monitor(poller_);
  }

  void tell_poller(ToPoller message) override { tell(poller_, std::move(message)); }

  KernelPlan plan_;
  SessionActor session_;
  BackendActor backend_;
  PollerActor poller_;
  /// The commands that the backend may still be running, to be dropped if this actor fails.
  std::vector<CommandId> commands_;
};

} // namespace

KernelActor spawn_kernel(caf::actor_system& system, EngineState& engine, Failed failed,
                         KernelPlan plan, SessionActor session, BackendActor backend) {
  return system.spawn<Kernel>(&engine, std::move(failed), std::move(plan), std::move(session),
                              std::move(backend));
}

void tell(const KernelActor& kernel, ToKernel message) {
  send_inbox(kernel, std::move(message));
}

} // namespace holdfast
