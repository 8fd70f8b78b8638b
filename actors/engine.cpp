#include "actors/engine.hpp"

#include "actors/cast/cast.hpp"
#include "actors/coordinator.hpp"
#include "protocol/record/record.hpp"

namespace holdfast {
namespace {

struct Config : caf::actor_system_config {
  explicit Config(World& world) { Coordinator::install(*this, world); }
};

} // namespace

struct Engine::System {
  System(World& world, Settings settings)
      : stage(world, std::move(settings)), config(world), actors(config),
        host(spawn_host(actors, stage)) {
    actors.await_actors_before_shutdown(false);
  }

  CallId open_call(const Target& target, Caller caller) {
    const auto call = static_cast<CallId>(++calls_made);
    stage.calls.emplace(call, Stage::OpenCall{target, std::move(caller)});
    return call;
  }

  void send(ToHost message) const {
    if (!leaving) {
      tell(host, std::move(message));
    }
  }

  Stage stage;
  Config config;
  caf::actor_system actors;
  HostActor host;
  std::uint64_t calls_made = 0;
  bool leaving = false;
};

Engine::Engine(World& world, Settings settings)
    : system_(std::make_unique<System>(world, std::move(settings))) {}

Engine::~Engine() {
  Stage& stage = system_->stage;
  stage.halted = true;
  // An actor joins the stage when it first runs.
  stage.world.drain();
  for (const auto& member : stage.members) {
    caf::anon_send_exit(member.second.handle, caf::exit_reason::kill);
  }
  stage.world.drain();
}

CallId Engine::execute(CellRequest request, Caller caller) {
  Execute order{.on_tool_call = std::exchange(caller.on_tool_call, {}),
                .streaming = caller.on_output != nullptr};
  const CallId call = order.call = system_->open_call(request.target, std::move(caller));
  order.request = std::make_shared<const CellRequest>(std::move(request));
  system_->send(std::move(order));
  return call;
}

CallId Engine::wait(Target target, std::optional<Duration> patience, Caller caller) {
  const CallId call = system_->open_call(target, std::move(caller));
  system_->send(Wait{call, std::move(target), patience});
  return call;
}

void Engine::cancel(CallId call) {
  if (auto open = system_->stage.calls.extract(call)) {
    system_->send(Cancel{call, std::move(open.mapped().target)});
  }
}

void Engine::interrupt(Target target, std::function<void(bool)> done) {
  system_->send(Interrupt{std::move(target), std::move(done)});
}

void Engine::close(Owner owner, std::function<void(const CloseOutcome&)> done) {
  system_->send(Close{std::move(owner), std::move(done)});
}

std::vector<SessionInfo> Engine::sessions() const {
  World& world = system_->stage.world;
  return list_sessions(world.records(), world.wall_time());
}

void Engine::shutdown(std::function<void()> done) {
  system_->send(Shutdown{std::move(done)});
  system_->leaving = true;
}

std::vector<std::string> Engine::describe_actors() const {
  std::vector<std::string> lines;
  for (const auto& member : system_->stage.members) {
    lines.push_back(member.second.waiting_for());
  }
  return lines;
}

} // namespace holdfast
