#include "actors/session/usage_times.hpp"

namespace holdfast {

void UsageTimes::mark_busy_until(Time deadline) {
  busy_until_ = services_.boot_time() + (deadline - services_.now());
  date_draft(*record_, deadline);
}

void UsageTimes::date_draft(Record& draft, Time deadline) const {
  const Duration left = deadline - services_.now();
  draft.last_used = services_.wall_time();
  draft.busy_until = draft.last_used + std::chrono::ceil<std::chrono::milliseconds>(left);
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
