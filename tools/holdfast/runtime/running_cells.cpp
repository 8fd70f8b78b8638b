#include "tools/holdfast/runtime/running_cells.hpp"

#include "protocol/schema/record.hpp"
#include "tools/holdfast/runtime/direct_target.hpp"

namespace holdfast::cli {
namespace {

std::vector<Target> running_targets(RealWorld& world, const Owner& owner) {
  std::vector<Target> targets;
  try {
    for (const SessionInfo& session : world.sessions()) {
      if (session.target.owner == owner && session.state == "running") {
        targets.push_back(session.target);
      }
    }
  } catch (const StoreError&) {
    return {};
  }
  return targets;
}

} // namespace

bool has_running_cell(RecordStore& records, const Target& target, WallTime now) {
  try {
    const Record record = parse_record(records.read(record_key(target)));
    return !record.closed && record.busy_until > now;
  } catch (const std::runtime_error&) {
    return false;
  }
}

std::vector<std::string> hints_on_other_backends(RealWorld& world, const Target& target,
                                                 std::string_view command) {
  std::vector<std::string> hints;
  for (const Target& other : running_targets(world, target.owner)) {
    if (other == target) {
      return {};
    }
    hints.push_back("this session runs a cell on another backend. To reach it: holdfast " +
                    std::string(command) + target_flags(other) +
                    (!traits_of(other.backend).remote ? " --backend local" : ""));
  }
  return hints;
}

} // namespace holdfast::cli
