#include "actors/backend/backend_machine.hpp"
#include "actors/runtime/actors.hpp"

namespace holdfast {
namespace {

class Backend final : public MachineActor<ToBackend>, BackendPort {
public:
  Backend(caf::actor_config& config, EngineState* engine, BackendAddress address)
      : MachineActor(config, *engine), address_(std::move(address)) {}

private:
  std::unique_ptr<Machine<ToBackend>> make_machine() override {
    return std::make_unique<BackendMachine>(engine().services, static_cast<BackendPort&>(*this),
                                            address_);
  }

  void let_go() override { processes_.clear(); }

  void start(LaunchCommand launch) override {
    const CommandId id = launch.command;
    processes_[id] = engine().world.start({{std::move(launch.owner), address_},
                                           std::move(launch.python),
                                           launch.wire,
                                           launch.input.program,
                                           std::move(launch.input.frames),
                                           launch.patience.full,
                                           launch.patience.mid_cell,
                                           std::move(launch.engine),
                                           launch.input.machine,
                                           &engine().settings},
                                          {[this, id](std::string bytes) {
                                             tell_self(CommandPrinted{id, std::move(bytes)});
                                           },
                                           [this, id](CommandExit exit) {
                                             tell_self(CommandExited{id, std::move(exit)});
                                           }});
  }

  void write(CommandId command, std::string bytes) override {
    processes_.at(command)->write(std::move(bytes));
  }

  void end(CommandId command, bool distrust) override {
    const auto process = processes_.extract(command);
    if (distrust) {
      process.mapped()->distrust();
    }
  }

  BackendAddress address_;
  std::map<CommandId, std::unique_ptr<Process>> processes_;
};

} // namespace

BackendActor spawn_backend(caf::actor_system& system, EngineState& engine, BackendAddress address) {
  return system.spawn<Backend>(&engine, std::move(address));
}

void tell(const BackendActor& backend, ToBackend message) {
  send_inbox(backend, std::move(message));
}

} // namespace holdfast
