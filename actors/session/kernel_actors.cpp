#include "actors/session/kernel_actors.hpp"

namespace holdfast {

void KernelActors::tell(ToKernel message) {
  if (!current_) {
    const KernelHandle& kernel = record_->kernel->handle;
    current_ = start(kernel.python, kernel.address, record_->engine);
  }
  context_.port.tell_kernel(*current_, std::move(message));
}

void KernelActors::replace(std::string python, const std::string& engine, KernelPlan::Kind kind) {
  drop();
  current_ = start(std::move(python), std::nullopt, engine, kind);
}

void KernelActors::drop() {
  if (current_) {
    context_.port.tell_kernel(*std::exchange(current_, std::nullopt), Leave{});
  }
}

KernelId KernelActors::start(std::string python, std::optional<KernelAddress> address,
                             const std::string& engine, KernelPlan::Kind kind) {
  const Settings& settings = context_.settings;
  std::vector<std::string> far_secret_names;
  for (const auto& [name, value] : settings.pass_env) {
    if (!value) {
      far_secret_names.push_back(name);
    }
  }
  ++running_;
  context_.port.start_kernel_actor({last_.advance(), context_.target, context_.wire(),
                                    std::move(python), std::move(address), settings.connect_timeout,
                                    settings.reconnect_grace, kind, engine,
                                    std::move(far_secret_names)});
  return last_;
}

} // namespace holdfast
