#include "protocol/schema/record.hpp"

#include <algorithm>
#include <tuple>

namespace holdfast {
namespace {

std::string state_of(const Record& record, WallTime now) {
  if (record.closed) {
    return "closing";
  }
  if (record.busy_until > now) {
    return "running";
  }
  if (record.kernel) {
    return "idle";
  }
  if (record.unreported.loss) {
    return "lost";
  }
  const bool never_started = record.history.empty() && record.cells == CellNumber{};
  return record.has_machine && never_started ? "pending" : "ended";
}

/// A closed child's record only reminds the close of its session that there is a machine.
bool is_listed(const Record& record) {
  return !record.closed || !record.retired.empty() ||
         (record.has_machine && !record.target.owner.child);
}

SessionInfo summarise(const Record& record, WallTime now) {
  SessionInfo info{
      .target = record.target, .state = state_of(record, now), .last_used = record.last_used};
  if (record.kernel) {
    info.execution_count = record.kernel->executions;
    info.pid = record.kernel->pid;
    info.python_version = record.kernel->python_version;
    info.directory = record.kernel->handle.address.directory;
  }
  if (record.closed && !record.retired.empty()) {
    info.directory = record.retired.back().address.directory;
  }
  if (info.state == "lost") {
    info.cause = record.unreported.loss->cause;
  }
  return info;
}

void remove_damaged(RecordStore& store, const std::string& key, CloseOutcome& outcome) {
  try {
    if (store.try_lock(key)) {
      store.write(key, {});
      ++outcome.closed;
      outcome.problems.back() += ". It was removed; a kernel that it named exits when idle";
    }
  } catch (const StoreError& error) {
    outcome.problems.emplace_back(error.what());
  }
  store.unlock(key);
}

} // namespace

// FNV-1a. A record names its owner in full, so a collision is refused and never shares a kernel.
std::string key_digest(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  }
  return to_hex(hash);
}

std::string record_key(const Target& target) {
  return key_digest(target.owner.session) + '-' + key_digest(target.owner.child.value_or("")) +
         '-' +
         key_digest(target.backend.uri + '\n' + target.backend.context +
                    (target.backend.via.empty() ? "" : '\n' + target.backend.via));
}

std::string record_key_prefix(const Owner& owner) {
  return key_digest(owner.session) + '-' + (owner.child ? key_digest(*owner.child) + '-' : "");
}

StoredTargets find_targets_to_close(RecordStore& store, const Owner& owner,
                                    const std::vector<std::string>& known_keys) {
  StoredTargets found;
  for (const std::string& key : store.keys(record_key_prefix(owner))) {
    const bool known = std::ranges::find(known_keys, key) != known_keys.end();
    const std::string text = known ? std::string{} : store.read(key);
    try {
      if (const Target target = text.empty() ? Target{} : parse_record(text).target;
          owner.covers(target.owner) && record_key(target) == key) {
        found.targets.push_back(target);
      }
    } catch (const RecordError& error) {
      found.outcome.problems.push_back(store.location(key) + " can't be used: " + error.what());
      if (error.may_replace()) {
        remove_damaged(store, key, found.outcome);
      }
    }
  }
  return found;
}

std::vector<SessionInfo> list_sessions(RecordStore& store, WallTime now) {
  std::vector<SessionInfo> sessions;
  for (const std::string& key : store.keys("")) {
    try {
      if (const std::string text = store.read(key); !text.empty()) {
        if (const Record record = parse_record(text); is_listed(record)) {
          sessions.push_back(summarise(record, now));
        }
      }
    } catch (const std::runtime_error& error) {
      sessions.push_back(
          {.state = "damaged", .problem = store.location(key) + ": " + error.what()});
    }
  }
  std::stable_sort(
      sessions.begin(), sessions.end(),
      [](const SessionInfo& left, const SessionInfo& right) { return left.target < right.target; });
  return sessions;
}

} // namespace holdfast
