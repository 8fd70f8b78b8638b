#include "actors/kernel/link.hpp"

#include "actors/kernel/polling_link.hpp"
#include "actors/kernel/stream_link.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {

std::unique_ptr<Link> make_link(KernelPort& port, Outbox& outbox, const KernelPlan& plan) {
  if (plan.wire == Wire::files) {
    return std::make_unique<PollingLink>(port, outbox, plan);
  }
  return std::make_unique<StreamLink>(port, outbox, plan);
}

Opening attach_opening(KernelAddress kernel, const KernelPlan& plan) {
  Opening opening{.mode = Opening::Mode::attach, .kernel = std::move(kernel)};
  for (const std::string& name : plan.far_secret_names) {
    opening.spawn_options.pass_env[name] = std::nullopt;
  }
  return opening;
}

Duration stall_time(Duration connect_timeout) {
  return std::clamp<Duration>(connect_timeout / 2, limits::shortest_stall, limits::longest_stall);
}

} // namespace holdfast
