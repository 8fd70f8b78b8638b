#include "protocol/record/record.hpp"

#include <algorithm>
#include <tuple>

namespace holdfast {
namespace {

// FNV-1a. A record names its owner in full, so a collision is refused and never shares a kernel.
std::string digest(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  }
  return to_hex(hash);
}

std::string state_of(const Record& record, WallTime now) {
  if (record.busy_until > now) {
    return "running";
  }
  if (record.kernel) {
    return "idle";
  }
  return record.news.loss ? "lost" : "ended";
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
  if (info.state == "lost") {
    info.cause = record.news.loss->cause;
  }
  return info;
}

} // namespace

std::string record_key(const Target& target) {
  return digest(target.owner.session) + '-' + digest(target.owner.child.value_or("")) + '-' +
         digest(target.backend.uri + '\n' + target.backend.context);
}

std::string record_key_prefix(const Owner& owner) {
  return digest(owner.session) + '-' + (owner.child ? digest(*owner.child) + '-' : "");
}

std::vector<SessionInfo> list_sessions(RecordStore& store, WallTime now) {
  std::vector<SessionInfo> sessions;
  for (const std::string& key : store.keys("")) {
    try {
      if (const std::string text = store.read(key); !text.empty()) {
        if (const Record record = parse_record(text); !record.closed) {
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
