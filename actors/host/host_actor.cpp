#include "actors/host/host_machine.hpp"
#include "actors/runtime/actors.hpp"

namespace holdfast {
namespace {

class Host final : public MachineActor<ToHost>, HostPort {
public:
  Host(caf::actor_config& config, EngineState* engine) : MachineActor(config, *engine) {}

private:
  struct Backend {
    BackendActor actor;
    std::size_t sessions = 0;
  };
  using Backends = std::map<BackendAddress, Backend>;

  struct Session {
    SessionActor actor;
    Backends::iterator backend;
    bool failed = false;
  };

  std::unique_ptr<Machine<ToHost>> make_machine() override {
    return std::make_unique<HostMachine>(engine().services, static_cast<HostPort&>(*this),
                                         engine().settings);
  }

  void let_go() override {
    if (!engine().halted) {
      for (const auto& [address, backend] : backends_) {
        tell(backend.actor, Leave{});
      }
    }
    sessions_.clear();
    backends_.clear();
  }

  void start_session(SessionId id, const Target& target) override {
    const auto backend = backends_.try_emplace(target.backend).first;
    ++backend->second.sessions;
    if (!backend->second.actor) {
      backend->second.actor = spawn_backend(system(), engine(), target.backend);
    }
    sessions_[id] = {spawn_session(system(), engine(), id, target, self(), backend->second.actor),
                     backend};
    monitor(sessions_[id].actor);
  }

  void tell_session(SessionId id, ToSession message) override {
    tell(sessions_.at(id).actor, std::move(message));
  }

  void on_monitored_failure(const caf::actor_addr& actor) override {
    for (auto& [id, session] : sessions_) {
      if (session.actor.address() == actor) {
        session.failed = true;
        tell_self(SessionFailed{id});
      }
    }
  }

  [[nodiscard]] bool is_open(CallId id) const override { return engine().calls.contains(id); }

  void answer(CallId id, const Result& result) override {
    const auto call = engine().calls.extract(id);
    if (call && call.mapped().on_operated) {
      call.mapped().on_operated({OperationFailure{
          std::string(name_of(*result.error_code)),
          "Holdfast failed while it served this session, which is a bug. Its kernel was kept"}});
    } else if (call && call.mapped().caller.on_result) {
      call.mapped().caller.on_result(result);
    }
  }

  void run_store_job(const std::string& lane, std::function<void()> job,
                     std::optional<StoreJobDone> report) override {
    run_in_store(lane, std::move(job), report);
  }

  void release_session(SessionId id) override {
    const Session session = std::move(sessions_.extract(id).mapped());
    const auto backend = session.backend;
    // A failed session's backend stays: it knows that its connection is old, and may be dead.
    if (--backend->second.sessions == 0 && !session.failed) {
      tell(backend->second.actor, Leave{});
      backends_.erase(backend);
    }
  }

  Backends backends_;
  std::map<SessionId, Session> sessions_;
};

} // namespace

HostActor spawn_host(caf::actor_system& system, EngineState& engine) {
  return system.spawn<Host>(&engine);
}

void tell(const HostActor& host, ToHost message) {
  send_inbox(host, std::move(message));
}

} // namespace holdfast
