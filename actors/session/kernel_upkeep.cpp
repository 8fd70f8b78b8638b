#include "actors/session/kernel_upkeep.hpp"

#include <algorithm>

namespace holdfast {

bool is_cleared_away(const DisposalOutcome& outcome) {
  if (const auto* disposed = std::get_if<Disposed>(&outcome)) {
    return !disposed->unread;
  }
  return std::get<Unreached>(outcome).failure.outlook == TransportFailure::Outlook::machine_gone;
}

void KernelUpkeep::on_idle_death(const Death& death) {
  // An operation can leave a link open to a kernel with an orphan. The next turn finds that death
  // again, together with the orphan's log and whether it ran.
  if (death.closed || record_->pending) {
    release_kernel(false);
    return;
  }
  change_record([this, death] { lose_kernel(death, Ran::no); },
                std::bind_front(&KernelUpkeep::release_kernel, this));
}

void KernelUpkeep::evict() {
  if (!slot_.held()) {
    // The order has crossed the `SlotReturned` that answers it.
    return;
  }
  const auto end_idle_kernel = [this] {
    if (!record_->kernel || usage_.cell_may_be_running()) {
      return;
    }
    // A kernel that is past its idle limit has exited, and the next cell reports that cause.
    const IdleLimit limit = record_->kernel->idle_limit.value_or(context_.settings.idle_timeout);
    if (!limit || usage_.idle_for() <= *limit) {
      lose_kernel({.cause = Cause::evicted}, record_->pending ? Ran::unknown : Ran::no);
    }
  };
  change_record(end_idle_kernel, std::bind_front(&KernelUpkeep::release_kernel, this));
}

void KernelUpkeep::dispose_retired() {
  const auto clears_newest = [this](const auto& disposal) {
    return disposal.second.back() == record_->retired.back().address;
  };
  // While the stored record still names the kernel, its files are the only account of its death.
  if (record_->retired.empty() || queue_.close_is_next() || record_.has_unsaved_changes() ||
      std::ranges::any_of(disposals_, clears_newest)) {
    return;
  }
  const KernelId actor =
      kernels_.start(record_->retired.back().python, std::nullopt, record_->engine);
  disposals_[actor] = record_.retired_addresses();
  // A kernel with unread output stays, so that the next start can take that output over.
  context_.port.tell_kernel(actor, DisposeKernels{.kernels = disposals_[actor],
                                                  .connect_by = context_.after_connect_timeout(),
                                                  .keep_output = true});
}

void KernelUpkeep::on_disposal_ended(const DisposalEnded& end, bool between_turns) {
  const auto disposal = disposals_.extract(end.kernel);
  if (!disposal) {
    return;
  }
  context_.port.tell_kernel(end.kernel, Leave{});
  if (!between_turns || !is_cleared_away(end.outcome)) {
    return;
  }
  std::vector<KernelAddress> cleared = disposal.mapped();
  if (std::holds_alternative<Unreached>(end.outcome) &&
      traits_of(context_.target.backend).makes_machines) {
    // A checkpoint outlives its machine, so it is left for the next start to remove.
    std::erase_if(cleared,
                  [](const KernelAddress& kernel) { return kernel.checkpoint.has_value(); });
  }
  const auto forget_kernels = [this, cleared] {
    std::erase_if(record_->retired, [&](const KernelHandle& handle) {
      return std::ranges::count(cleared, handle.address) > 0;
    });
  };
  change_record(forget_kernels, [](bool /*changed*/) {});
}

void KernelUpkeep::leave() const {
  for (const auto& [actor, kernels] : disposals_) {
    context_.port.tell_kernel(actor, Leave{});
  }
}

// Makes the change only if the lock is free and the record is as this host left it. Otherwise
// another host has taken the session over, and what this one knows is out of date.
void KernelUpkeep::change_record(std::function<void()> change, std::function<void(bool)> then) {
  if (record_.locked()) {
    then(false);
    return;
  }
  const auto finish = [this, then = std::move(then)](bool changed,
                                                     const LockedRecord::Failure& failure) {
    if (failure) {
      context_.services.warn(context_.mask.clean(*failure));
    }
    record_.unlock();
    if (!changed || !record_->kernel) {
      release_kernel(false);
    }
    then(changed);
  };
  const auto with_lock = [=, this](const LockedRecord::Attempt& attempt) {
    if (!record_.locked() || attempt.changed || attempt.damage) {
      finish(false, attempt.failure);
      return;
    }
    change();
    record_.save(context_.after_connect_timeout(),
                 [this, finish](const LockedRecord::Failure& failure) {
                   if (failure) {
                     record_.roll_back();
                   }
                   finish(!failure, failure);
                 });
  };
  record_.try_lock_if_unchanged(context_.after_connect_timeout(), with_lock);
}

void KernelUpkeep::lose_kernel(const Death& death, Ran ran) {
  losses_.record_death(death, ran, {});
  kernels_.drop();
}

void KernelUpkeep::release_kernel(bool dispose) {
  if (dispose) {
    dispose_retired();
  }
  kernels_.drop();
  slot_.give_back();
}

} // namespace holdfast
