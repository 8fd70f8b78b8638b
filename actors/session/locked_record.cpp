#include "actors/session/locked_record.hpp"

#include "actors/session/notes.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/text/captured_text.hpp"

#include <atomic>
#include <utility>

namespace holdfast {
namespace {

// Stands for a stored text that must be overwritten or removed.
constexpr std::string_view damaged_text = "damaged";
constexpr const char* close_suffix = "-c";

/// Whether another host has the lock that announces a close. This takes it, if it is free.
bool contend_for_close_lock(RecordStore& store, const std::string& key) {
  try {
    return !store.try_lock(key + close_suffix);
  } catch (const StoreError&) {
    // The announcement only improves a message, and the record's own job reports the fault.
    return false;
  }
}

bool is_close_announced(RecordStore& store, const std::string& key) {
  const bool announced = contend_for_close_lock(store, key);
  store.unlock(key + close_suffix);
  return announced;
}

std::string read_trimmed(RecordStore& store, const std::string& key) {
  std::string text = store.read(key);
  text.erase(text.find_last_not_of(" \n") + 1);
  return text;
}

void sync_if_possible(RecordStore& store, const std::string& key) {
  try {
    store.sync(key);
  } catch (const StoreError&) {
    // Some file systems can't sync a folder. The record is written, and that has to do there.
  }
}

bool write_if_possible(RecordStore& store, const std::string& key, std::string_view text) {
  try {
    store.write(key, text);
    return true;
  } catch (const StoreError&) {
    // The save that takes this write's place reports the fault.
    return false;
  }
}

} // namespace

struct LockedRecord::Found {
  bool locked = false;
  std::string text;
  std::optional<std::uint64_t> generation;
  bool closing = false;
  std::string draft;
  bool wrote_draft = false;
  /// Set once nobody waits for the job, so that a late one leaves the record alone if it still can.
  std::atomic<bool> given_up = false;
};

LockedRecord::LockedRecord(Services& services, StoreJobs& jobs, const Target& target)
    : services_(services), jobs_(jobs), target_(target),
      key_(record_key(target)), record_{.target = target} {}

void LockedRecord::try_lock(bool ask_about_holder, Time give_up,
                            std::function<void(const Attempt&)> then) {
  attempt_lock(ask_about_holder ? Look::ask_about_holder : Look::lock_only, {}, give_up,
               std::move(then));
}

void LockedRecord::try_lock_if_unchanged(Time give_up, std::function<void(const Attempt&)> then) {
  attempt_lock(Look::stop_if_changed, {}, give_up, std::move(then));
}

void LockedRecord::try_lock_and_write(const Record& draft, Time give_up,
                                      std::function<void(const Attempt&)> then) {
  attempt_lock(Look::lock_only, record_text(draft), give_up, std::move(then));
}

bool LockedRecord::is_settled() const {
  return stored() && text_ != damaged_text && text_is_stored_ && !doubted_ && !unsaved_ &&
         durable_kernel_ == kernel_address();
}

void LockedRecord::attempt_lock(Look look, std::string draft, Time give_up,
                                std::function<void(const Attempt&)> then) {
  const auto found = std::make_shared<Found>();
  found->generation = generation_;
  found->draft = std::move(draft);
  const auto job = [found, look, key = key_, known = text_,
                    announcing = announcing_](RecordStore& store) {
    if (look == Look::stop_if_changed) {
      if (const std::string text = read_trimmed(store, key); !text.empty() && text != known) {
        return;
      }
    }
    const bool ask_about_holder = look == Look::ask_about_holder;
    found->locked = store.try_lock(key);
    if (found->locked || ask_about_holder) {
      found->text = read_trimmed(store, key);
    }
    if (found->locked && (found->text != known || !found->generation || known.empty())) {
      found->generation = store.generation();
    }
    if (found->locked && found->text == known && !found->draft.empty() && !found->given_up) {
      found->wrote_draft = write_if_possible(store, key, found->draft);
    }
    found->closing =
        !found->locked && ask_about_holder && !announcing && is_close_announced(store, key);
  };
  jobs_.run(job, give_up, [this, found, then = std::move(then)](const Failure& failure) {
    then(conclude_attempt(*found, failure));
  });
  in_line_ = true;
}

LockedRecord::Attempt LockedRecord::conclude_attempt(Found& found, const Failure& failure) {
  Attempt attempt{failure};
  locked_ = !failure && found.locked;
  if (failure) {
    found.given_up = true;
  } else if (!locked_) {
    attempt.theirs = parse_if_ours(found.text);
    attempt.closing = found.closing;
  } else if (found.wrote_draft) {
    attempt.wrote_draft = true;
    text_ = std::move(found.draft);
    generation_ = found.generation;
  } else {
    try {
      attempt.changed = load(found);
    } catch (const RecordError& error) {
      attempt.damage = error;
    }
  }
  return attempt;
}

void LockedRecord::unlock() {
  if (in_line_ || announcing_) {
    jobs_.run_unwatched([key = key_, announcing = announcing_](RecordStore& store) {
      store.unlock(key);
      if (announcing) {
        store.unlock(key + close_suffix);
      }
    });
  }
  in_line_ = announcing_ = locked_ = false;
}

void LockedRecord::announce_close() {
  announcing_ = true;
  jobs_.run_unwatched([key = key_](RecordStore& store) { contend_for_close_lock(store, key); });
}

void LockedRecord::ask_if_closing(Time give_up, std::function<void(bool)> then) {
  const auto closing = std::make_shared<bool>();
  jobs_.run(
      [closing, key = key_](RecordStore& store) { *closing = is_close_announced(store, key); },
      give_up,
      [closing, then = std::move(then)](const Failure& failure) { then(!failure && *closing); });
}

bool LockedRecord::load(Found& found) {
  const bool replaced = generation_ && generation_ != found.generation;
  if (found.text == text_) {
    generation_ = found.generation;
    return false;
  }
  if (found.text.empty() && (replaced || !text_is_stored_) && text_ != damaged_text) {
    // No host removed the record. The directory was deleted, so this host keeps what it remembers.
    generation_ = found.generation;
    text_is_stored_ = false;
    doubted_ = true;
    return false;
  }
  Record record = found.text.empty() ? Record{.target = target_} : parse_record(found.text);
  if (record.target != target_) {
    throw RecordError("it belongs to another session or backend", false);
  }
  const bool same_history = !record.history.empty() && record.history == record_.history;
  const auto own = std::exchange(record_, std::move(record)).kernel;
  generation_ = found.generation;
  unsaved_.reset();
  text_ = std::move(found.text);
  text_is_stored_ = true;
  durable_kernel_ = kernel_address();
  durable_throwaway_ = record_.unreported.throwaway;
  if (replaced && !same_history && own && own->handle.address != kernel_address()) {
    // Another host found the new directory empty and began afresh, unaware of this host's kernel.
    retire(own->handle);
    record_.unreported.loss = {Cause::unknown, notes::loss({.detail = "its record was deleted"})};
    unsaved_ = record_;
  }
  return true;
}

void LockedRecord::peek(Time give_up, std::function<void(const std::optional<Record>&)> then) {
  const auto text = std::make_shared<std::string>();
  jobs_.run([text, key = key_](RecordStore& store) { *text = store.read(key); }, give_up,
            [this, text, then = std::move(then)](const Failure& failure) {
              // Where the directory says nothing, what this host remembers is the best guess.
              then(failure || text->empty() ? record_ : parse_if_ours(*text));
            });
}

std::optional<Record> LockedRecord::parse_if_ours(const std::string& text) const {
  if (text.empty()) {
    return std::nullopt;
  }
  try {
    Record record = parse_record(text);
    return record.target == target_ ? std::optional(std::move(record)) : std::nullopt;
  } catch (const RecordError&) {
    return std::nullopt;
  }
}

void LockedRecord::start_afresh() {
  record_ = {.target = target_};
  text_ = damaged_text;
  unsaved_.reset();
}

void LockedRecord::save(Time give_up, Then then) {
  write(Afterwards::keep_lock, give_up, std::move(then));
}

void LockedRecord::write(Afterwards afterwards, Time give_up, Then then) {
  const bool spent = !record_.kernel && !record_.checkpoint && !record_.has_machine &&
                     record_.unreported.empty() && record_.retired.empty() &&
                     record_.busy_until == WallTime{} &&
                     (record_.closed || record_.cells == CellNumber{});
  const auto text = std::make_shared<std::string>(spent ? std::string{} : record_text(record_));
  if (*text == text_ && text_is_stored_ && !jobs_.busy() && !doubted_) {
    unsaved_.reset();
    then(std::nullopt);
    return;
  }
  // A power cut may undo cells, which the kernel's own count makes up for. It must not undo which
  // kernel the owner has. So no cell goes to a new kernel, and no loss is told, before the sync.
  const bool syncs = doubted_ || durable_kernel_ != kernel_address() ||
                     (record_.unreported.throwaway && !durable_throwaway_);
  const bool unlocks = afterwards == Afterwards::unlock;
  const auto job = [text, syncs, unlocks, key = key_](RecordStore& store) {
    store.write(key, *text);
    if (syncs) {
      sync_if_possible(store, key);
    }
    if (unlocks) {
      store.unlock(key);
    }
  };
  jobs_.run(job, give_up,
            [this, text, unlocks, kernel = kernel_address(),
             throwaway = record_.unreported.throwaway,
             then = std::move(then)](const Failure& failure) {
              if (!failure) {
                text_ = *text;
                text_is_stored_ = true;
                durable_kernel_ = kernel;
                durable_throwaway_ = throwaway;
                unsaved_.reset();
                if (unlocks) {
                  in_line_ = locked_ = false;
                }
              }
              // A write that was given up may yet land, so the next one must not be skipped.
              doubted_ = failure.has_value();
              then(failure);
            });
}

void LockedRecord::try_save(Time give_up, std::function<void()> then) {
  write(Afterwards::keep_lock, give_up, tolerating_failure(std::move(then)));
}

void LockedRecord::try_save_last(Time give_up, std::function<void()> then) {
  write(Afterwards::unlock, give_up, tolerating_failure(std::move(then)));
}

LockedRecord::Then LockedRecord::tolerating_failure(std::function<void()> then) {
  return [this, then = std::move(then)](const Failure& failure) {
    if (failure) {
      services_.warn(clean_text(*failure, {}, limits::message_bytes));
      unsaved_ = record_;
    }
    if (then) {
      then();
    }
  };
}

void LockedRecord::roll_back() {
  if (unsaved_) {
    record_ = *unsaved_;
    return;
  }
  if (text_ == damaged_text) {
    text_.clear();
  }
  record_ = text_.empty() ? Record{.target = target_} : parse_record(text_);
}

void LockedRecord::retire_kernel() {
  record_.pending.reset();
  if (record_.kernel) {
    retire(std::move(record_.kernel->handle));
    record_.kernel.reset();
  }
}

void LockedRecord::retire_checkpoint() {
  std::optional<CheckpointEntry> checkpoint = std::exchange(record_.checkpoint, std::nullopt);
  if (!checkpoint) {
    return;
  }
  // It goes last, so that no kernel which could save into it is left by then.
  std::erase(record_.retired, checkpoint->holder);
  checkpoint->holder.address.checkpoint = checkpoint->terms.place;
  retire(std::move(checkpoint->holder));
  record_.unreported.restore.reset();
  if (auto& loss = record_.unreported.loss; loss && std::exchange(loss->restorable, false)) {
    notes::append(loss->note, notes::variables_gone);
  }
  // A power cut must not bring back variables that the caller was told are gone.
  sync_next_save();
}

std::vector<KernelAddress> LockedRecord::retired_addresses() const {
  std::vector<KernelAddress> addresses;
  for (const KernelHandle& handle : record_.retired) {
    addresses.push_back(handle.address);
  }
  return addresses;
}

void LockedRecord::retire(KernelHandle kernel) {
  if (record_.retired.size() >= limits::retired_kernels) {
    record_.retired.erase(record_.retired.begin());
  }
  record_.retired.push_back(std::move(kernel));
}

std::optional<KernelAddress> LockedRecord::kernel_address() const {
  return record_.kernel ? std::optional(record_.kernel->handle.address) : std::nullopt;
}

} // namespace holdfast
