#include "actors/cast/cast.hpp"
#include "protocol/machines/host_machine.hpp"

namespace holdfast {
namespace {

class Host final : public MachineActor<ToHost>, HostPort {
public:
  Host(caf::actor_config& config, Stage* stage) : MachineActor(config, *stage) {}

private:
  struct Backend {
    BackendActor actor;
    std::size_t sessions = 0;
  };
  using Backends = std::map<BackendAddress, Backend>;

  struct Session {
    SessionActor actor;
    Backends::iterator backend;
  };

  std::unique_ptr<Machine<ToHost>> make_machine() override {
    return std::make_unique<HostMachine>(stage().world, static_cast<HostPort&>(*this),
                                         stage().settings);
  }

  void let_go() override {
    sessions_.clear();
    backends_.clear();
  }

  void start_session(SessionId id, const Target& target) override {
    const auto backend = backends_.try_emplace(target.backend).first;
    if (backend->second.sessions++ == 0) {
      backend->second.actor = spawn_backend(system(), stage(), target.backend);
    }
    sessions_[id] = {spawn_session(system(), stage(), id, target, self(), backend->second.actor),
                     backend};
  }

  void tell_session(SessionId id, ToSession message) override {
    tell(sessions_.at(id).actor, std::move(message));
  }

  void release_session(SessionId id) override {
    const auto backend = sessions_.extract(id).mapped().backend;
    if (--backend->second.sessions == 0) {
      tell(backend->second.actor, Leave{});
      backends_.erase(backend);
    }
  }

  Backends backends_;
  std::map<SessionId, Session> sessions_;
};

} // namespace

HostActor spawn_host(caf::actor_system& system, Stage& stage) {
  return system.spawn<Host>(&stage);
}

void tell(const HostActor& host, ToHost message) {
  send_inbox(host, std::move(message));
}

} // namespace holdfast
