#include "actors/runtime/engine.hpp"

#include "actors/runtime/actors.hpp"
#include "actors/runtime/coordinator.hpp"

namespace holdfast {

struct Engine::System {
  struct Config : caf::actor_system_config {
    explicit Config(World& world) { Coordinator::install(*this, world); }
  };

  System(World& world, Settings settings)
      : engine(world, std::move(settings)), config(world), actors(config),
        host(spawn_host(actors, engine)) {
    actors.await_actors_before_shutdown(false);
  }

  CallId open_call(const Target& target, Caller caller) {
    const auto call = static_cast<CallId>(++calls_made);
    engine.calls.emplace(call, EngineState::OpenCall{target, std::move(caller)});
    return call;
  }

  void operate(CallId call, std::shared_ptr<const OperationRequest> request,
               OperationHandler then) {
    // The second operation works on what the first one read, so it reports the first's loss.
    if (request->next) {
      then = [this, call, next = request->next,
              last = std::move(then)](const OperationResult& result) {
        if (result.failure) {
          last(result);
        } else {
          operate(call, next, [last, first = result](OperationResult second) {
            second.lost = first.lost;
            second.loss_note = first.loss_note;
            second.restored = first.restored;
            last(second);
          });
        }
      };
    }
    engine.calls.emplace(call, EngineState::OpenCall{request->target, {}, std::move(then)});
    send(Operate{call, std::move(request)});
  }

  void send(ToHost message) const {
    if (!leaving) {
      tell(host, std::move(message));
    }
  }

  EngineState engine;
  Config config;
  caf::actor_system actors;
  HostActor host;
  std::uint64_t calls_made = 0;
  bool leaving = false;
};

Engine::Engine(World& world, Settings settings)
    : system_(std::make_unique<System>(world, std::move(settings))) {}

Engine::~Engine() {
  EngineState& engine = system_->engine;
  engine.halted = true;
  // An actor is listed in `members` only once it has run, so run those that have just been spawned.
  engine.world.drain();
  for (const auto& member : engine.members) {
    caf::anon_send_exit(member.second.handle, caf::exit_reason::kill);
  }
  engine.world.drain();
}

CallId Engine::execute(CellRequest request, Caller caller) {
  Execute order{.on_tool_call = std::exchange(caller.on_tool_call, {}),
                .streaming = caller.on_output != nullptr,
                .whole_output = caller.whole_output};
  const CallId call = order.call = system_->open_call(request.target, std::move(caller));
  order.request = std::make_shared<const CellRequest>(std::move(request));
  system_->send(std::move(order));
  return call;
}

CallId Engine::operate(OperationRequest request, OperationHandler on_result) {
  const auto call = static_cast<CallId>(++system_->calls_made);
  system_->operate(call, std::make_shared<const OperationRequest>(std::move(request)),
                   std::move(on_result));
  return call;
}

CallId Engine::wait(Target target, std::optional<Duration> patience, Caller caller) {
  const CallId call = system_->open_call(target, std::move(caller));
  system_->send(Wait{call, std::move(target), patience});
  return call;
}

void Engine::cancel(CallId call) {
  if (auto open = system_->engine.calls.extract(call)) {
    system_->send(Cancel{call, std::move(open.mapped().target)});
  } else if (auto told = system_->engine.told_losses.extract(call)) {
    system_->send(Cancel{call, std::move(told.mapped())});
  }
}

void Engine::interrupt(Target target, std::function<void(bool)> done, bool force) {
  system_->send(Interrupt{std::move(target), std::move(done), force});
}

void Engine::close(Owner owner, std::function<void(const CloseOutcome&)> done) {
  system_->send(Close{std::move(owner), std::move(done)});
}

void Engine::shutdown(std::function<void()> done) {
  system_->send(Shutdown{std::move(done)});
  system_->leaving = true;
}

std::vector<std::string> Engine::describe_actors() const {
  std::vector<std::string> lines;
  for (const auto& member : system_->engine.members) {
    lines.push_back(member.second.waiting_for());
  }
  return lines;
}

} // namespace holdfast
