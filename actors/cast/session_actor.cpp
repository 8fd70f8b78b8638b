#include "actors/cast/cast.hpp"
#include "protocol/machines/session/session_machine.hpp"

namespace holdfast {
namespace {

class Session final : public MachineActor<ToSession>, SessionPort {
public:
  Session(caf::actor_config& config, Stage* stage, SessionId id, Target target, HostActor host,
          BackendActor backend)
      : MachineActor(config, *stage), id_(id), target_(std::move(target)), host_(std::move(host)),
        backend_(std::move(backend)) {}

private:
  std::unique_ptr<Machine<ToSession>> make_machine() override {
    return std::make_unique<SessionMachine>(stage().world, static_cast<SessionPort&>(*this),
                                            stage().settings, id_, std::move(target_));
  }

  void let_go() override {
    host_ = nullptr;
    backend_ = nullptr;
    kernels_.clear();
  }

  void tell_host(ToHost message) override { tell(host_, std::move(message)); }

  void start_kernel_actor(KernelPlan plan) override {
    const KernelId kernel = plan.id;
    kernels_[kernel] = spawn_kernel(system(), stage(), std::move(plan), self(), backend_);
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
    const auto call = stage().calls.extract(id);
    if (call && call.mapped().caller.on_result) {
      call.mapped().caller.on_result(result);
    }
    return !call.empty();
  }

  void show(CallId id, OutputStream stream, std::string_view text) override {
    const auto call = stage().calls.find(id);
    if (call != stage().calls.end() && call->second.caller.on_output) {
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

SessionActor spawn_session(caf::actor_system& system, Stage& stage, SessionId id, Target target,
                           HostActor host, BackendActor backend) {
  return system.spawn<Session>(&stage, id, std::move(target), std::move(host), std::move(backend));
}

void tell(const SessionActor& session, ToSession message) {
  send_inbox(session, std::move(message));
}

} // namespace holdfast
