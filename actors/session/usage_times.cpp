#include "actors/session/usage_times.hpp"

namespace holdfast {

void UsageTimes::mark_busy_until(Time deadline) {
  const Duration left = deadline - services_.now();
  busy_until_ = services_.boot_time() + left;
  record_->last_used = services_.wall_time();
  record_->busy_until = record_->last_used + std::chrono::ceil<std::chrono::milliseconds>(left);
}

void UsageTimes::mark_used() {
  last_used_ = services_.boot_time();
  record_->last_used = services_.wall_time();
  if (!record_->pending) {
    record_->busy_until = {};
  }
}

bool UsageTimes::cell_may_be_running() const {
  return record_->pending && services_.boot_time() < busy_until_;
}

} // namespace holdfast
