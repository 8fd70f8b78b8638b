#include "actors/platform/state/machine_records.hpp"

#include "protocol/schema/local_records.hpp"
#include "protocol/schema/record.hpp"

#include <utility>

namespace holdfast {
namespace {

bool is_local(const std::string& key) {
  return is_local_key(key, {});
}

} // namespace

std::shared_ptr<const KnownMachines> MachineRecords::machines() {
  std::unique_lock lock(mutex_);
  if (!machines_) {
    lock.unlock();
    const auto found = std::make_shared<const KnownMachines>(directory_);
    lock.lock();
    machines_ = machines_ ? machines_ : found;
  }
  return machines_;
}

bool MachineRecords::is_ours(const std::string& text) {
  if (const auto context = local_context_of(text); context && !context->empty()) {
    return context == machines()->context();
  }
  try {
    const Record record = parse_record(text);
    if (!record.kernel && record.retired.empty()) {
      return true;
    }
    const KernelHandle& latest = record.kernel ? record.kernel->handle : record.retired.back();
    return machines()->ran_here(latest.address.machine, record.last_used);
  } catch (const RecordError&) {
    // A damaged record counts as ours on every machine, so that it is reported and can be cleared
    // away.
    return !text.empty();
  }
}

void MachineRecords::look_for_old_file(const std::string& key) {
  const std::string& context = machines()->context();
  if (const std::lock_guard lock(mutex_); in_use_.contains(key)) {
    return;
  }
  // This runs for each cell, and nearly always there is no such file.
  const bool found = ::access(files_.location(key).c_str(), F_OK) == 0 &&
                     files_.read(with_local_key(key, context)).empty() && is_ours(files_.read(key));
  const std::lock_guard lock(mutex_);
  if (in_use_.contains(key)) {
    return;
  }
  if (found) {
    in_old_files_.insert(key);
  } else {
    in_old_files_.erase(key);
  }
}

std::string MachineRecords::file_of(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const bool moves = machines_ && is_local(key) && !in_old_files_.contains(key);
  return moves ? with_local_key(key, machines_->context()) : key;
}

bool MachineRecords::try_lock(const std::string& key) {
  if (!is_local(key)) {
    return files_.try_lock(key);
  }
  look_for_old_file(key);
  std::unique_lock lock(mutex_);
  in_use_.insert(key);
  const bool first = !std::exchange(noted_, true);
  lock.unlock();
  const std::string file = file_of(key);
  const bool locked = files_.try_lock(file);
  if (first) {
    note_this_machine();
  }
  if (!locked || file != key || is_ours(files_.read(file))) {
    return locked;
  }
  // While this host waited, the old record was closed, or another machine took it.
  files_.unlock(file);
  lock.lock();
  in_old_files_.erase(key);
  lock.unlock();
  return files_.try_lock(file_of(key));
}

void MachineRecords::unlock(const std::string& key) noexcept {
  files_.unlock(file_of(key));
  const std::lock_guard lock(mutex_);
  in_use_.erase(key);
}

std::string MachineRecords::read(const std::string& key) {
  if (!is_local(key)) {
    return files_.read(key);
  }
  look_for_old_file(key);
  return with_local_context(files_.read(file_of(key)), {});
}

void MachineRecords::write(const std::string& key, std::string_view text) {
  if (is_local(key)) {
    const std::string stored = with_local_context(std::string(text), machines()->context());
    files_.write(file_of(key), stored);
  } else {
    files_.write(key, text);
  }
}

// A record is synced when it names a new kernel. The machine is noted again then, because its name
// may have changed or the directory been cleared since the host started.
void MachineRecords::sync(const std::string& key) {
  files_.sync(file_of(key));
  if (is_local(key)) {
    note_this_machine();
  }
}

void MachineRecords::note_this_machine() {
  try {
    machines()->note_this_machine();
  } catch (const StoreError&) {
    // The note is needed only after a change of name, and a full disk must not fail a close.
  }
}

bool MachineRecords::is_elsewhere(const std::string& file) {
  try {
    const std::string text = files_.read(file);
    return local_context_of(text) && !is_ours(text);
  } catch (const StoreError&) {
    // The error is reported when the record is next read for a call.
    return false;
  }
}

std::vector<std::string> MachineRecords::keys(std::string_view prefix) {
  std::set<std::string> found;
  for (const std::string& file : files_.keys(prefix)) {
    if (is_local_key(file, machines()->context())) {
      found.insert(with_local_key(file, {}));
    } else if (!is_elsewhere(file)) {
      found.insert(file);
    }
  }
  return {found.begin(), found.end()};
}

std::string MachineRecords::location(const std::string& key) const {
  return files_.location(file_of(key));
}

std::vector<SessionInfo> MachineRecords::sessions(WallTime now) {
  std::vector<SessionInfo> listed = list_sessions(*this, now);
  for (const std::string& file : files_.keys("")) {
    try {
      if (is_local_key(file, machines()->context()) || !is_elsewhere(file)) {
        continue;
      }
      Record record = parse_record(files_.read(file));
      record.target.backend.context = KnownMachines::name_in(record.target.backend.context);
      listed.push_back({.target = std::move(record.target),
                        .state = "elsewhere",
                        .execution_count = record.kernel ? record.kernel->executions : 0,
                        .last_used = record.last_used});
    } catch (const std::runtime_error&) {
      // Its own machine has just closed it, or will report the damage.
    }
  }
  return listed;
}

} // namespace holdfast
