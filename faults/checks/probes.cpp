#include "faults/checks/probes.hpp"

#include <algorithm>
#include <unordered_map>

namespace holdfast::faults {
namespace {

/// A named situation: an event, which must have the fact `key` with `value` if `key` is set.
struct Probe {
  std::string_view name;
  std::string_view event;
  std::string_view key;
  Fact value;
};

const std::vector<Probe>& probes() {
  using namespace std::string_literals;
  static const std::vector<Probe> table{
      {"reattached in mid-cell", "link_restored", "mid_cell", true},
      {"silent link noticed", "link_stalled"},
      {"connection attempt unanswered", "command_unanswered"},
      {"damaged frame noticed", "frame_damaged"},
      {"missing events noticed", "frame_rejected"},
      {"link displaced by a newer one", "link_displaced"},
      {"link given up", "link_given_up"},
      {"call ran out of time on a working link", "call_overdue"},
      {"duplicate request ignored", "repeated_cell_ignored"},
      {"duplicate tool reply ignored", "repeated_reply_ignored"},
      {"duplicate spawn found its kernel", "spawn_repeated"},
      {"late request refused", "late_cell_refused"},
      {"unstarted cell fenced off", "cell_fenced"},
      {"kernel died as it started", "kernel_stillborn"},
      {"unclaimed kernel ended", "kernel_ended", "cells", std::int64_t{0}},
      {"cell moved to a new kernel", "cell_moved_to_new_kernel"},
      {"result read from a dead kernel's files", "log_read_from_disk"},
      {"fell back to one process per call", "fell_back"},
      {"waited for an orphan", "orphan_awaited"},
      {"orphan's output collected", "orphan_collected"},
      {"host left a running cell", "cell_orphaned"},
      {"waited for another host", "lock_contended"},
      {"closed under another host", "closed_under_another_host"},
      {"close could not finish", "session_closed", "cleanly", false},
      {"interrupted cell slow to stop", "cell_slow_to_stop"},
      {"cell killed by force", "cell_killed_by_force"},
      {"interrupt sent beside another link", "interrupted_from_aside"},
      {"orderly end ran out of time", "kernel_ending", "in_time", false},
      {"cell reached a kernel that was ending", "cell_met_ending_kernel"},
      {"job kept its kernel from idling out", "idle_exit_put_off"},
      {"dead kernel's last output taken over", "last_output_taken_over"},
      {"cell's directory could not be entered", "directory_refused"},
      {"unknown verb answered `unsupported`", "host_said_unsupported"},
      {"call cancelled in its turn", "cell_cancelled"},
      {"answered `running`", "cell_reported_running"},
      {"tool call refused", "tool_refused"},
      {"tool call with a wrong token", "call_forged"},
      {"tool call logged twice", "call_repeated"},
      {"greeted by another incarnation", "greeted_by_another"},
      {"reply shrunk to fit a cap", "reply_shrunk"},
      {"kernel was ahead of its record", "record_was_behind"},
      {"loss taken back by a late cancel", "loss_taken_back"},
      {"actor's failure contained", "session_failed"},
      {"operation waited for an orphan", "operation_waited_for_cell"},
      {"operation abandoned", "operation_abandoned"},
      {"operation superseded", "operation_superseded"},
      {"late operation declined", "late_operation_declined"},
      {"duplicate input ignored", "repeated_input_ignored"},
      {"operation ran out of time", "operation_overdue"},
      {"operation: disk_full", "operation_settled", "error_code", "disk_full"s},
      {"operation: kernel_died", "operation_settled", "error_code", "kernel_died"s},
      {"operation: unreachable", "operation_settled", "error_code", "unreachable"s},
      {"operation: unsupported", "operation_settled", "error_code", "unsupported"s},
      {"checkpoint restored", "restore_ended", "found", true},
      {"checkpoint lacked a cell", "restore_ended", "cells_missed", std::int64_t{1}},
      {"checkpoint lacked a name", "restore_ended", "lost", std::int64_t{1}},
      {"no checkpoint to restore", "restore_ended", "found", false},
      {"save cut short", "save_cut_short"},
      {"save outlived its kernel", "save_outlived_kernel"},
      {"save met a full disk", "save_failed"},
      {"restore waited for a save", "restore_waited_for_save"},
      {"restore answered again", "restore_repeated"},
      {"value killed its loader", "loader_killed"},
      {"value hung its loader", "loader_hung"},
      {"suspect name left out", "suspect_left_out"},
      {"checkpoint given up", "checkpoint_given_up"},
      {"checkpoint set aside", "checkpoint_set_aside"},
      {"kernel replaced by a load", "kernel_replaced"},
      {"machine refused", "machine_refused"},
      {"machine made by a request that was given up", "machine_made", "awaited", false},
      {"machine closed in the queue", "machine_closed", "queued", true},
      {"machine left by itself", "machine_ended", "cause", "idle"s},
      {"start waited for the last machine to end", "machine_awaited_to_end"},
      {"machine found gone", "machine_gone"},
      {"operation: pending", "operation_settled", "error_code", "pending"s},
      {"result: pending", "cell_settled", "error_code", "pending"s},
      {"operation: restored_stale", "operation_settled", "error_code", "restored_stale"s},
      {"operation: state_lost", "operation_settled", "error_code", "state_lost"s},
      {"result: restored_stale", "cell_settled", "error_code", "restored_stale"s},
      {"result: ran unknown", "cell_settled", "ran", "unknown"s},
      {"result: ran no", "cell_settled", "ran", "no"s},
      {"result: state_reset", "cell_settled", "state_reset", true},
      {"result: busy", "cell_settled", "error_code", "busy"s},
      {"result: interrupted", "cell_settled", "error_code", "interrupted"s},
      {"result: kernel_died", "cell_settled", "error_code", "kernel_died"s},
      {"result: start_failed", "cell_settled", "error_code", "start_failed"s},
      {"loss: oom", "cell_settled", "cause", "oom"s},
      {"loss: signal", "cell_settled", "cause", "signal"s},
      {"loss: exit", "cell_settled", "cause", "exit"s},
      {"loss: idle", "cell_settled", "cause", "idle"s},
      {"loss: evicted", "cell_settled", "cause", "evicted"s},
      {"loss: timeout", "cell_settled", "cause", "timeout"s},
      {"loss: interrupt", "cell_settled", "cause", "interrupt"s},
      {"loss: restart", "cell_settled", "cause", "restart"s},
      {"loss: removed", "cell_settled", "cause", "removed"s},
      {"loss: time_limit", "cell_settled", "cause", "time_limit"s},
      {"loss: unreachable", "cell_settled", "cause", "unreachable"s},
      {"loss: unknown", "cell_settled", "cause", "unknown"s},
  };
  return table;
}

const std::unordered_map<std::string_view, std::vector<std::size_t>>& probes_by_event() {
  static const auto index = [] {
    std::unordered_map<std::string_view, std::vector<std::size_t>> by_event;
    for (std::size_t number = 0; number < probes().size(); ++number) {
      by_event[probes()[number].event].push_back(number);
    }
    return by_event;
  }();
  return index;
}

bool reaches(const Event& event, const Probe& probe) {
  return probe.key.empty() || std::ranges::any_of(event.facts, [&](const auto& fact) {
           return fact.first == probe.key && fact.second == probe.value;
         });
}

} // namespace

Probes::Probes() : counts_(probes().size()) {}

void Probes::add(const History& history) {
  for (const HistoryEvent& entry : history.events) {
    const auto candidates = probes_by_event().find(entry.event.what);
    if (candidates != probes_by_event().end()) {
      for (const std::size_t number : candidates->second) {
        counts_[number] += reaches(entry.event, probes()[number]) ? 1 : 0;
      }
    }
  }
}

void Probes::add(const Probes& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
}

std::vector<std::pair<std::string_view, std::uint64_t>> Probes::counts() const {
  std::vector<std::pair<std::string_view, std::uint64_t>> named;
  for (std::size_t number = 0; number < counts_.size(); ++number) {
    named.emplace_back(probes()[number].name, counts_[number]);
  }
  return named;
}

std::vector<std::string_view> Probes::unreached() const {
  std::vector<std::string_view> names;
  for (const auto& [name, count] : counts()) {
    if (count == 0) {
      names.push_back(name);
    }
  }
  return names;
}

} // namespace holdfast::faults
