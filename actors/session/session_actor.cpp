#include "actors/runtime/actors.hpp"
#include "actors/session/session_machine.hpp"

namespace holdfast {
namespace {

class Session final : public MachineActor<ToSession>, SessionPort {
public:
  Session(caf::actor_config& config, EngineState* engine, SessionId id, Target target,
          HostActor host, BackendActor backend)
      : MachineActor(config, *engine, std::make_shared<bool>()), id_(id),
        target_(std::move(target)), host_(std::move(host)), backend_(std::move(backend)) {}

private:
  std::unique_ptr<Machine<ToSession>> make_machine() override {
    return std::make_unique<SessionMachine>(engine().services, static_cast<SessionPort&>(*this),
                                            engine().settings, id_, target_);
  }

  void let_go() override {
    host_ = nullptr;
    backend_ = nullptr;
    kernels_.clear();
  }

  void tell_host(ToHost message) override { tell(host_, std::move(message)); }

  void run_store_job(const std::string& lane, std::function<void()> job,
                     std::optional<StoreJobDone> report) override {
    run_in_store(lane, std::move(job), report);
  }

  void start_kernel_actor(KernelPlan plan) override {
    const KernelId kernel = plan.id;
    kernels_[kernel] =
        spawn_kernel(system(), engine(), failed(), std::move(plan), self(), backend_);
    monitor(kernels_[kernel]);
  }

  void tell_kernel(KernelId id, ToKernel message) override {
    if (const auto kernel = kernels_.find(id); kernel != kernels_.end()) {
      const bool last_word = std::holds_alternative<Leave>(message);
      tell(kernel->second, std::move(message));
      if (last_word) {
        kernels_.erase(kernel);
      }
    }
  }

  bool answer(CallId id, const Result& result) override {
    const auto call = engine().calls.extract(id);
    const KernelReport& kernel = result.kernel;
    if (call && (kernel.state_lost || kernel.state_reset || !kernel.note.empty() ||
                 kernel.mode == KernelMode::per_call)) {
      engine().remember_told_loss(target_, id);
    }
    if (call && call.mapped().caller.on_result) {
      call.mapped().caller.on_result(result);
    }
    return !call.empty();
  }

  void answer_operation(CallId id, const OperationResult& result) override {
    if (const auto call = engine().calls.extract(id); call && call.mapped().on_operated) {
      call.mapped().on_operated(result);
    }
  }

  void show(CallId id, OutputStream stream, std::string_view text) override {
    const auto call = engine().calls.find(id);
    if (call != engine().calls.end() && call->second.caller.on_output) {
      // A copy, since the caller may cancel from inside it.
      const auto on_output = call->second.caller.on_output;
      on_output(stream, text);
    }
  }

  SessionId id_;
  Target target_;
  HostActor host_;
  BackendActor backend_;
  std::map<KernelId, KernelActor> kernels_;
};

} // namespace

SessionActor spawn_session(caf::actor_system& system, EngineState& engine, SessionId id,
                           Target target, HostActor host, BackendActor backend) {
  return system.spawn<Session>(&engine, id, std::move(target), std::move(host), std::move(backend));
}

void tell(const SessionActor& session, ToSession message) {
  send_inbox(session, std::move(message));
}

} // namespace holdfast
