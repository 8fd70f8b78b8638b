#include "faults/trace/traced_run.hpp"

#include "faults/scenario/format_1.hpp"
#include "protocol/schema/setting_table.hpp"

#include <algorithm>
#include <map>

namespace holdfast::faults {
namespace {

bool begins_call(const TracedEvent& event) {
  return event.what == "cell_received" || event.what == "wait_received" ||
         event.what == "close_received" || event.what == "interrupt_received";
}

/// Takes each setting that is valid, and passes over the rest.
Settings read_settings(const TracedEvent& event, const Settings& base) {
  AllSettings settings{base};
  for (const std::string_view name : setting_names(Kept::in_traces)) {
    // A trace holds no output, so the limit on it says nothing about the cells that are guessed.
    if (name == "max_output_bytes") {
      continue;
    }
    try {
      if (const auto number = event.fact<double>(name)) {
        setting_named(name).apply(settings, {"", *number});
      } else if (const auto flag = event.fact<bool>(name)) {
        setting_named(name).apply(settings, {"", *flag});
      } else if (event.fact<std::string>(name)) {
        setting_named(name).apply(settings, {"", event.word(name)});
      }
    } catch (const UsageError&) {
      continue;
    }
  }
  return static_cast<const Settings&>(settings);
}

/// The defaults for settings that a host's events don't name. Lines that have lost their header
/// count as format 1, which is harmless: later formats name every setting when a host starts.
Settings defaults_of(const TraceFile& trace, const std::string& host) {
  const auto format = trace.formats.find(trace.replayed ? "" : host);
  return format != trace.formats.end() && format->second > 1
             ? default_settings()
             : with_format_1_defaults(default_settings());
}

/// Gives out names in the order of first use, so that nothing of the real ones remains.
class Aliases {
public:
  Owner owner(const std::string& name, bool child) {
    constexpr std::string_view qualifier = "::child::";
    const std::size_t at = child ? name.find(qualifier) : std::string::npos;
    Owner owner{alias(sessions_, name.substr(0, at), "s")};
    if (at != std::string::npos) {
      owner.child = alias(children_[owner.session], name.substr(at), "c");
    }
    return owner;
  }

  BackendAddress backend(const std::string& label) {
    const std::string kind = label.substr(0, label.find('-'));
    if (kind == "local") {
      return {};
    }
    const std::string name = alias(machines_, label, "m");
    if (kind == "cmd" || kind == "client") {
      return parse_backend(kind + ':' + name);
    }
    if (kind == "docker-run" || kind == "k8s-run") {
      return parse_backend("docker-run://" + name);
    }
    const bool imitated = kind == "docker" || kind == "modal" || kind == "slurm";
    return parse_backend((imitated ? kind : "ssh") + "://" + name);
  }

private:
  using Names = std::map<std::string, std::string>;

  static std::string alias(Names& names, const std::string& name, const char* letter) {
    return names.try_emplace(name, letter + std::to_string(names.size() + 1)).first->second;
  }

  Names sessions_;
  Names machines_;
  std::map<std::string, Names> children_;
};

class TracedRunReader {
public:
  TracedRunReader(const TraceFile& trace, std::size_t skipped_calls) : trace_(trace) {
    run_.calls_left_out = skipped_calls;
  }

  void take(const TracedEvent& event) {
    run_.end = event.time;
    const std::size_t host = hosts_.try_emplace(event.host, hosts_.size()).first->second;
    if (host == run_.hosts.size()) {
      run_.hosts.push_back({defaults_of(trace_, event.host)});
    }
    follow_host(event, run_.hosts[host]);
    if (begins_call(event) && calls_seen_++ < run_.calls_left_out) {
      return;
    }
    if (const auto cell = cells_.find(event.cell); cell != cells_.end()) {
      follow_cell(event, host, run_.calls[cell->second]);
    } else if (begins_call(event) &&
               (event.what != "interrupt_received" || has_orphan(event.owner))) {
      add_call(event, host);
    }
    follow_losses(event);
    follow_restores(event);
    if (event.what == "session_failed") {
      fail_open_cells(event, host);
    }
    follow_others(event, host);
  }

  TracedRun finish() { return std::move(run_); }

private:
  static void follow_host(const TracedEvent& event, TracedHost& host) {
    host.last_heard = event.time;
    host.evicted |= event.what == "eviction_ordered";
    host.had_link_trouble |= event.what == "link_broken" || event.what == "link_given_up";
    if (event.what == "host_started") {
      host.settings = read_settings(event, host.settings);
    } else if (event.what == "host_leaving") {
      host.left = event.time;
    }
  }

  // Whether the owner has an orphaned cell. Without one, an interrupt that names no cell does
  // nothing.
  [[nodiscard]] bool has_orphan(const std::string& owner) const {
    const auto sent = latest_sent_.find(owner);
    if (sent == latest_sent_.end()) {
      return false;
    }
    const TracedCall& cell = run_.calls[sent->second];
    return cell.result == nullptr || cell.says("error_code", "unreachable");
  }

  // When a session fails, the host answers its open cells without logging an event for each.
  void fail_open_cells(const TracedEvent& event, std::size_t host) {
    for (TracedCall& call : run_.calls) {
      if (call.is_cell() && call.host == host && !call.answered &&
          call.events.front()->owner == event.owner) {
        call.events.push_back(&event);
        call.answered = event.time;
      }
    }
  }

  // Gives a loss that a `wait` found to the owner's next cell. Such a loss names no cell, or only
  // the orphan.
  void follow_losses(const TracedEvent& event) {
    const auto cell = cells_.find(event.cell);
    const bool own = cell != cells_.end() && run_.calls[cell->second].events.back() == &event;
    if (event.what == "kernel_lost" && !own) {
      losses_[event.owner] = &event;
    } else if (event.what == "cell_sent" && own) {
      latest_sent_[event.owner] = cell->second;
    } else if (event.what == "turn_began" && own && losses_.contains(event.owner)) {
      run_.calls[cell->second].earlier_loss = losses_.extract(event.owner).mapped();
    }
  }

  // Only the beginning of a restore names the cell that waits for it.
  void follow_restores(const TracedEvent& event) {
    const auto cell = cells_.find(event.cell);
    if (event.what == "restore_began" && cell != cells_.end()) {
      restoring_[event.owner] = cell->second;
    } else if (event.what == "restore_ended" && restoring_.contains(event.owner)) {
      TracedCall& call = run_.calls[restoring_.extract(event.owner).mapped()];
      if (call.result == nullptr) {
        call.events.push_back(&event);
      }
    }
  }

  Place place_of(const TracedEvent& event) {
    const auto known = places_.find(event.owner);
    if (known != places_.end() && !event.fact<bool>("child")) {
      return known->second;
    }
    const Place place{aliases_.owner(event.owner, event.fact<bool>("child").value_or(true)),
                      event.fact<std::string>("backend") ? aliases_.backend(event.word("backend"))
                                                         : BackendAddress{}};
    return event.what == "close_received" ? place : places_[event.owner] = place;
  }

  void add_call(const TracedEvent& event, std::size_t host) {
    TracedCall call{{.place = place_of(event)}, host, event.time};
    CellRequest& request = call.step.request;
    request.wait = event.seconds("wait");
    if (event.what == "cell_received") {
      const Settings terms = read_settings(event, run_.hosts[host].settings);
      request.reset = event.flag("reset");
      request.timeout = terms.timeout;
      request.on_timeout = terms.on_timeout;
      request.on_unreachable = terms.on_unreachable;
      call.events = {&event};
      if (!event.cell.empty()) {
        cells_[event.cell] = run_.calls.size();
      }
    } else if (event.what == "wait_received") {
      call.step.kind = Step::Kind::result;
      waits_[{host, event.owner}].push_back(run_.calls.size());
    } else {
      call.step.kind = event.what == "close_received" ? Step::Kind::close : Step::Kind::interrupt;
      call.step.force = event.flag("force");
      call.answered = event.time;
      if (call.step.kind == Step::Kind::close) {
        closes_[{host, call.step.place.owner.session}] = run_.calls.size();
      }
    }
    run_.calls.push_back(std::move(call));
  }

  static void follow_cell(const TracedEvent& event, std::size_t host, TracedCall& cell) {
    const bool settled = event.what == "cell_settled";
    const bool running = event.what == "cell_reported_running" && cell.step.request.wait;
    const bool cancelled = event.what == "cell_cancelled";
    if (cell.result != nullptr) {
      return;
    }
    if (host == cell.host) {
      cell.events.push_back(&event);
      if (!cell.answered && (settled || running || cancelled)) {
        cell.answered = event.time;
        cell.answer = cancelled ? nullptr : &event;
      }
    }
    // Another host's `wait` can fail for reasons that say nothing of the cell.
    if (settled && (host == cell.host ||
                    (event.word("ran") == "yes" && event.word("error_code") != "unreachable"))) {
      cell.result = &event;
    }
  }

  // Neither a `wait` nor a close has an id that its later events could name.
  void follow_others(const TracedEvent& event, std::size_t host) {
    if (event.what == "cell_settled" || event.what == "cell_reported_running") {
      for (const std::size_t wait : std::exchange(waits_[{host, event.owner}], {})) {
        run_.calls[wait].answered = event.time;
      }
    } else if (event.what == "session_closed") {
      const auto known = places_.find(event.owner);
      const auto close = known == places_.end() ? closes_.end()
                                                : closes_.find({host, known->second.owner.session});
      if (close != closes_.end()) {
        run_.calls[close->second].answered = event.time;
      }
    }
  }

  using HostAndName = std::pair<std::size_t, std::string>;

  const TraceFile& trace_;
  TracedRun run_;
  Aliases aliases_;
  std::size_t calls_seen_ = 0;
  std::map<std::string, std::size_t> hosts_;
  /// The place of each owner's latest call.
  std::map<std::string, Place> places_;
  std::map<std::string, const TracedEvent*> losses_;
  // The values of these five are indexes into `TracedRun::calls`.
  std::map<std::string, std::size_t> restoring_;
  std::map<std::string, std::size_t> latest_sent_;
  std::map<std::string, std::size_t> cells_;
  std::map<HostAndName, std::vector<std::size_t>> waits_;
  std::map<HostAndName, std::size_t> closes_;
};

} // namespace

const TracedEvent* TracedCall::first(std::string_view what) const {
  const auto found = std::ranges::find(events, what, &TracedEvent::what);
  return found == events.end() ? nullptr : *found;
}

TracedRun read_traced_run(const TraceFile& trace, std::size_t most_calls) {
  const std::span events(trace.events.begin(),
                         std::ranges::find(trace.events, "healing_began", &TracedEvent::what));
  const auto calls = static_cast<std::size_t>(std::ranges::count_if(events, begins_call));
  TracedRunReader reader(trace, calls - std::min(calls, most_calls));
  for (const TracedEvent& event : events) {
    if (!event.host.empty()) {
      reader.take(event);
    }
  }
  return reader.finish();
}

} // namespace holdfast::faults
