#include "protocol/machines/session/session_machine.hpp"

#include <algorithm>

namespace holdfast {

KernelId SessionMachine::new_kernel_actor(std::string python, std::optional<KernelAddress> address,
                                          KernelPlan::Kind kind) {
  const bool client = target_.backend.kind == BackendKind::client;
  ++live_kernel_actors_;
  port_.start_kernel_actor({last_kernel_.advance(), target_,
                            client ? Wire::files : settings_.wire.value_or(Wire::stream),
                            std::move(python), std::move(address), settings_.connect_timeout,
                            settings_.reconnect_grace, kind});
  return last_kernel_;
}

void SessionMachine::tell_kernel(ToKernel message) {
  if (!kernel_) {
    kernel_ = new_kernel_actor(ledger_->kernel->handle.python, ledger_->kernel->handle.address);
  }
  port_.tell_kernel(*kernel_, std::move(message));
}

void SessionMachine::drop_kernel_actor() {
  if (kernel_) {
    port_.tell_kernel(*std::exchange(kernel_, std::nullopt), Leave{});
  }
}

void SessionMachine::on(KernelStopped /*news*/) {
  --live_kernel_actors_;
}

std::vector<KernelAddress> SessionMachine::retired_addresses() const {
  std::vector<KernelAddress> addresses;
  for (const KernelHandle& handle : ledger_->retired) {
    addresses.push_back(handle.address);
  }
  return addresses;
}

// Best effort: what is not cleared stays in the record, and the next start or close clears it.
void SessionMachine::dispose_retired() {
  const bool close_is_next = !queue_.empty() && queue_.front().kind == Errand::Kind::close;
  const auto clears_newest = [&](const auto& disposal) {
    return disposal.second.back() == ledger_->retired.back().address;
  };
  // While the stored record still names the kernel, its files are the only account of its death.
  if (ledger_->retired.empty() || close_is_next || ledger_.has_unsaved_news() ||
      std::any_of(disposals_.begin(), disposals_.end(), clears_newest)) {
    return;
  }
  const KernelId actor = new_kernel_actor(ledger_->retired.back().python, std::nullopt);
  disposals_[actor] = retired_addresses();
  port_.tell_kernel(actor,
                    DisposeKernels{disposals_[actor], services_.now() + settings_.connect_timeout});
}

void SessionMachine::after_disposal(const JobEnded& end) {
  const auto kernels = std::move(disposals_.extract(end.kernel).mapped());
  port_.tell_kernel(end.kernel, Leave{});
  if (!cleared_away(end.outcome)) {
    return;
  }
  change_idle_record([&] {
    std::erase_if(ledger_->retired, [&](const KernelHandle& handle) {
      return std::count(kernels.begin(), kernels.end(), handle.address) > 0;
    });
  });
}

// Only if the lock is free and the record is as this host left it. Else it is another host's
// affair.
bool SessionMachine::change_idle_record(const std::function<void()>& change) {
  if (turn_ || ledger_.locked()) {
    return false;
  }
  bool changed = false;
  try {
    if (ledger_.try_lock() && !ledger_.load()) {
      change();
      ledger_.save();
      changed = true;
    }
  } catch (const std::runtime_error& error) {
    ledger_.roll_back();
    services_.warn(clean(error.what()));
  }
  ledger_.unlock();
  if (!changed || !ledger_->kernel) {
    drop_kernel_actor();
    return_slot();
  }
  return changed;
}

// During a turn this can be ignored: the cause stays on the far side, where the next job finds it.
void SessionMachine::on(const KernelDied& news) {
  if (news.kernel != kernel_ || turn_) {
    return;
  }
  if (!news.death.closed && change_idle_record([&] { lose_kernel(news.death, Ran::no); })) {
    dispose_retired();
  }
  drop_kernel_actor();
  return_slot();
}

void SessionMachine::on(Evict /*order*/) {
  ++orders_;
  const auto evict = [this] {
    const WallTime now = services_.wall_time();
    // An orphan that may be running is not idle, and a kernel past its idle limit has its own
    // cause.
    const bool expired =
        settings_.idle_timeout && now > ledger_->last_used + *settings_.idle_timeout;
    if (ledger_->kernel && now >= ledger_->busy_until && !expired) {
      lose_kernel({.cause = Cause::evicted}, ledger_->pending ? Ran::unknown : Ran::no);
    }
  };
  if (holds_slot_ && change_idle_record(evict)) {
    dispose_retired();
  }
  drop_kernel_actor();
  return_slot();
}

} // namespace holdfast
