#include "faults/trace/timed_steps.hpp"

#include "faults/scenario/scenario_file.hpp"
#include "faults/trace/cell_guess.hpp"

#include <algorithm>
#include <map>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

// Long enough for a kernel's death to be noticed over the simulator's slowest link.
constexpr Duration propagation_time = 100ms;
// Long enough for a simulated kernel to save its checkpoint after a cell.
constexpr Duration saving_time = 600ms;

/// When a kernel is known to have been alive.
struct Lifetime {
  Duration from{};
  Duration to{};
};

class Inference {
public:
  Inference(const TracedRun& run, const Guesses& guesses, const Settings& settings)
      : run_(run), guesses_(guesses), settings_(settings), next_cell_(run.calls.size()),
        slots_(run.hosts.size()), evictions_(std::ranges::any_of(run.hosts, &TracedHost::evicted)) {
  }

  std::vector<TimedStep> timed_steps() {
    link_cells();
    for (std::size_t index = 0; index < run_.calls.size(); ++index) {
      add_call(index);
    }
    for (const std::size_t index : by_turn_) {
      follow_kernel(index);
      follow_checkpoint(index);
    }
    for (std::size_t slot = 0; slot < slot_hosts_.size(); ++slot) {
      end_host(slot_hosts_[slot], false);
    }
    add_restarts();
    std::ranges::stable_sort(timed_steps_, {}, &TimedStep::time);
    return std::move(timed_steps_);
  }

private:
  static Duration turn_of(const TracedCall& call) {
    const TracedEvent* turn = call.first("turn_began");
    return turn != nullptr  ? turn->time
           : call.is_cell() ? call.made
                            : call.answered.value_or(call.made);
  }

  void link_cells() {
    const auto& calls = run_.calls;
    for (std::size_t index = 0; index < calls.size(); ++index) {
      by_turn_.push_back(index);
    }
    std::ranges::stable_sort(by_turn_, {},
                             [&](std::size_t index) { return turn_of(calls[index]); });
    std::map<Target, std::size_t> latest;
    for (const std::size_t index : by_turn_) {
      if (calls[index].first("turn_began") != nullptr && !calls[index].says("ran", "no")) {
        const auto [entry, first] = latest.try_emplace(calls[index].target(), index);
        if (!first) {
          next_cell_[std::exchange(entry->second, index)] = &calls[index];
        }
      }
    }
  }

  TimedStep& add_fault(Duration time, Fault fault, Duration rest = {}) {
    return timed_steps_.emplace_back(
        TimedStep{time, time, {.kind = Step::Kind::fault, .fault = std::move(fault)}, {}, rest});
  }

  void add_call(std::size_t index) {
    const TracedCall& call = run_.calls[index];
    const std::size_t slot = slot_for(call);
    TimedStep timed{call.made, call.answered, call.step, index};
    if (call.is_cell()) {
      CellGuess guess = guess_cell(run_, call, next_cell_[index], guesses_.variants[index]);
      if (guess.before) {
        guess.before->place = call.step.place;
        add_fault(call.made, std::move(*guess.before), propagation_time);
      }
      timed.step = std::move(guess.step);
      timed.rest = guess.linger;
      cells_of_host_[call.host].push_back(timed_steps_.size());
      step_of_cell_[index] = timed_steps_.size();
    } else if (call.step.kind == Step::Kind::close && close_in_mid_cell(call)) {
      return;
    }
    timed.step.host = slot;
    calls_of_host_[call.host].push_back(timed_steps_.size());
    timed_steps_.push_back(std::move(timed));
  }

  /// The host's cell that had its turn at `time`, and had got furthest.
  TimedStep* cell_under_way(std::size_t host, Duration time, const Owner* closed = nullptr) {
    TimedStep* found = nullptr;
    for (const std::size_t index : cells_of_host_[host]) {
      TimedStep& timed = timed_steps_[index];
      const TracedCall& cell = run_.calls[timed.call.value_or(0)];
      if (timed.done.value_or(Duration::max()) > time && turn_of(cell) <= time &&
          (closed == nullptr || closed->covers(cell.step.place.owner)) &&
          (found == nullptr || cell.first("turn_began") != nullptr) &&
          timed.step.during.size() < scenario_limits::list_items) {
        found = &timed;
      }
    }
    return found;
  }

  void add_during(TimedStep& cell, Duration time, Fault fault) {
    cell.step.during.push_back(
        timed_within(run_.calls[cell.call.value_or(0)], time, std::move(fault)));
  }

  bool close_in_mid_cell(const TracedCall& close) {
    TimedStep* cell = cell_under_way(close.host, close.made, &close.step.place.owner);
    if (cell != nullptr) {
      add_during(*cell, close.made,
                 {.kind = Fault::Kind::close,
                  .place = Place{close.step.place.owner, cell->step.place.backend}});
    }
    return cell != nullptr;
  }

  // Hosts that follow one another share a number, as a scenario has only a few.
  std::size_t slot_for(const TracedCall& call) {
    if (slots_[call.host] == 0) {
      const auto gone = [&](std::size_t host) {
        const TracedHost& holder = run_.hosts[host];
        return std::pair(holder.left.value_or(Duration::max()) > call.made, holder.last_heard);
      };
      auto holder = std::ranges::min_element(slot_hosts_, {}, gone);
      if (holder == slot_hosts_.end() ||
          (gone(*holder).first && slot_hosts_.size() < scenario_limits::hosts)) {
        holder = slot_hosts_.insert(slot_hosts_.end(), call.host);
      } else {
        end_host(std::exchange(*holder, call.host), true);
      }
      slots_[call.host] = static_cast<std::size_t>(holder - slot_hosts_.begin()) + 1;
    }
    return slots_[call.host];
  }

  // A host that falls silent has crashed only if another then took the turn of one of its cells.
  void end_host(std::size_t index, bool replaced) {
    const TracedHost& host = run_.hosts[index];
    const Duration time = host.left.value_or(host.last_heard);
    const bool overtaken = std::ranges::any_of(cells_of_host_[index], [&](std::size_t timed) {
      const std::size_t call = timed_steps_[timed].call.value_or(0);
      const TracedEvent* result = run_.calls[call].result;
      return result == nullptr ? next_cell_[call] != nullptr : result->time > host.last_heard;
    });
    const bool waited = std::ranges::any_of(
        calls_of_host_[index], [&](std::size_t timed) { return !timed_steps_[timed].done; });
    if (!(overtaken || (host.left && waited) || (replaced && (evictions_ || waited)))) {
      return;
    }
    const Fault fault{.kind = host.left ? Fault::Kind::host_exit : Fault::Kind::host_crash,
                      .inferred = !host.left};
    if (TimedStep* cell = cell_under_way(index, time)) {
      add_during(*cell, time, fault);
    } else {
      add_fault(time, fault).step.host = slots_[index];
    }
    for (const std::size_t timed : calls_of_host_[index]) {
      timed_steps_[timed].done = timed_steps_[timed].done.value_or(time);
    }
  }

  void follow_kernel(std::size_t index) {
    const TracedCall& call = run_.calls[index];
    if (call.step.kind == Step::Kind::close) {
      std::erase_if(alive_, [&](const auto& kernel) {
        return call.step.place.owner.covers(kernel.first.owner);
      });
    }
    if (!call.is_cell() || call.first("turn_began") == nullptr) {
      return;
    }
    const Target target = call.target();
    if (seen_.insert(target).second) {
      add_earlier_cell(call);
    }
    if (alive_.contains(target) && !call.step.request.reset) {
      explain_loss(index);
    }
    if (call.says("error_code", "restored_stale")) {
      awaiting_first_cell_.insert(target);
    } else if (!call.says("ran", "no")) {
      awaiting_first_cell_.erase(target);
    }
    if (call.step.request.reset || call.earlier_loss != nullptr ||
        call.first("cell_moved_to_new_kernel") != nullptr ||
        (call.says("ran", "yes") && !call.flag("reused"))) {
      alive_.erase(target);
    }
    // A cell that a stale restore kept from running still leaves the restored kernel alive.
    const bool used = (call.first("cell_sent") != nullptr && !call.says("ran", "no")) ||
                      call.says("error_code", "restored_stale");
    if (used && call.first("fell_back") == nullptr) {
      auto& lives = lives_[target.backend];
      const auto [kernel, born] = alive_.try_emplace(target, lives.size());
      if (born) {
        lives.push_back({turn_of(call)});
      }
      lives[kernel->second].to = call.events.back()->time;
    }
    if (call.flag("ended")) {
      alive_.erase(target);
    }
    if (died_with_cell(call) && call.says("cause", "restart")) {
      restarts_[target.backend].push_back(call.result->time);
    }
  }

  // Saves race with deaths, so the cell that a restore went back to is given time for its save.
  void follow_checkpoint(std::size_t index) {
    const TracedCall& call = run_.calls[index];
    std::vector<std::size_t>& ended = ended_cells_[call.target()];
    if (const TracedEvent* restore = call.first("restore_ended")) {
      const double missed = restore->fact<double>("cells_missed").value_or(0);
      for (std::size_t back = 0; back < ended.size() && static_cast<double>(back) <= missed;
           ++back) {
        TimedStep& cell = timed_steps_[ended[ended.size() - 1 - back]];
        if (static_cast<double>(back) == missed) {
          cell.rest = std::max(cell.rest, saving_time);
        } else if ((guesses_.variants[index] & variant::stretched) != 0) {
          spoil_save(cell);
        }
      }
      ended.clear();
    }
    if (call.is_cell() && call.says("ran", "yes") && !call.flag("ended")) {
      ended.push_back(step_of_cell_.at(index));
    }
  }

  // A scenario can't say that a save lost the race, but a full disk leaves the same checkpoint.
  static void spoil_save(TimedStep& cell) {
    if (cell.step.during.size() < scenario_limits::list_items) {
      cell.step.during.push_back({.kind = Fault::Kind::disk_full,
                                  .at = "cell_finished",
                                  .lasts = saving_time,
                                  .inferred = true});
      cell.rest = std::max(cell.rest, saving_time);
    }
  }

  // If the trace begins in the middle of this owner's history, adds a cell that starts its earlier
  // kernel.
  void add_earlier_cell(const TracedCall& cell) {
    if (cell.flag("reused") || cell.flag("state_reset") ||
        (cell.flag("state_lost") && !died_with_cell(cell))) {
      const Duration time = run_.calls.front().made - 1ms;
      TimedStep earlier{time, time, {.host = slots_[cell.host], .place = cell.step.place}};
      if (const std::string cause = cell.flag("state_lost") ? cell.result->word("cause") : "";
          cause == "exit" && !died_with_cell(cell)) {
        earlier.step.actions = {{Action::Kind::exit}};
      }
      timed_steps_.push_back(std::move(earlier));
      auto& lives = lives_[cell.target().backend];
      alive_[cell.target()] = lives.size();
      lives.push_back({time, time});
    }
  }

  /// The cause of death, if the cell found its owner's kernel dead; else empty.
  [[nodiscard]] std::string earlier_cause(const TracedCall& cell) const {
    if (cell.earlier_loss != nullptr) {
      return cell.earlier_loss->word("cause");
    }
    if (cell.flag("state_lost") && !died_with_cell(cell)) {
      return cell.result->word("cause");
    }
    const TracedEvent* loss = cell.first("kernel_lost");
    if (loss != nullptr &&
        (cell.first("cell_moved_to_new_kernel") != nullptr ||
         std::ranges::count(cell.events, "kernel_lost", &TracedEvent::what) > 1)) {
      return loss->word("cause");
    }
    if (awaiting_first_cell_.contains(cell.target())) {
      return "";
    }
    // The cell got a new kernel though no loss was logged, so a crash must have lost those events.
    return cell.says("ran", "yes") && !cell.flag("reused") && !cell.flag("state_reset") ? "signal"
                                                                                        : "";
  }

  void explain_loss(std::size_t index) {
    const TracedCall& cell = run_.calls[index];
    const Target target = cell.target();
    std::optional<Fault> fault = fault_for_cause(earlier_cause(cell), guesses_.variants[index]);
    if (!fault) {
      return;
    }
    fault->place = cell.step.place;
    const Duration last_alive = lives_[target.backend][alive_.at(target)].to;
    // If the call came after the kernel was last seen, the death must be put before the call.
    const Duration began = cell.made > last_alive ? cell.made : turn_of(cell);
    const Duration found_dead = cell.earlier_loss != nullptr ? cell.earlier_loss->time : began;
    const Duration gap = (cell.earlier_loss != nullptr ? found_dead : turn_of(cell)) - last_alive;
    if (fault->kind == Fault::Kind::container_restart) {
      restart_losses_.push_back({*fault, {last_alive, found_dead}});
    } else if (fault->kind != Fault::Kind::idle_exit || !settings_.idle_timeout ||
               gap < *settings_.idle_timeout) {
      add_death(std::move(*fault), last_alive, found_dead);
    }
    alive_.erase(target);
  }

  // Places the death early, before the kernel can go idle or a `wait` can find it alive.
  void add_death(Fault fault, Duration last_alive, Duration found_dead) {
    const Duration time =
        last_alive + std::min<Duration>((found_dead - last_alive) / 2, propagation_time);
    add_fault(time, std::move(fault), propagation_time);
  }

  // One restart explains many losses, and must spare the kernels that are known to have lived on.
  void add_restarts() {
    for (auto& [fault, gap] : restart_losses_) {
      const BackendAddress backend = target_of(fault.place.value_or(Place{}), settings_).backend;
      auto& known = restarts_[backend];
      if (std::ranges::any_of(
              known, [&gap = gap](Duration time) { return time > gap.from && time <= gap.to; })) {
        continue;
      }
      Duration from = gap.from;
      for (const Lifetime& life : lives_[backend]) {
        from = life.from <= from + propagation_time && life.to > from && life.to < gap.to ? life.to
                                                                                          : from;
      }
      add_death(std::move(fault), from, gap.to);
      known.push_back(timed_steps_.back().time);
    }
  }

  const TracedRun& run_;
  const Guesses& guesses_;
  const Settings& settings_;
  std::vector<TimedStep> timed_steps_;
  /// Indexes into `TracedRun::calls`, in the order in which the calls had their turn.
  std::vector<std::size_t> by_turn_;
  std::vector<const TracedCall*> next_cell_;

  /// Each host's number in the scenario, and each number's latest host.
  std::vector<std::size_t> slots_;
  std::vector<std::size_t> slot_hosts_;
  /// Whether any host evicted a kernel. Only then does it matter that an idle host has ended.
  bool evictions_;
  // The values of these four are indexes into `timed_steps_`.
  std::map<std::size_t, std::vector<std::size_t>> calls_of_host_;
  std::map<std::size_t, std::vector<std::size_t>> cells_of_host_;

  std::map<std::size_t, std::size_t> step_of_cell_;
  /// Each target's cells that have run to their end since its latest restore.
  std::map<Target, std::vector<std::size_t>> ended_cells_;

  std::set<Target> seen_;
  /// The targets whose kernel was started by a stale restore, and has run no cell.
  std::set<Target> awaiting_first_cell_;
  std::map<BackendAddress, std::vector<Lifetime>> lives_;
  /// Each target's living kernel, as an index into `lives_`.
  std::map<Target, std::size_t> alive_;
  /// Each restart that a loss implies, with the interval in which it must have happened.
  std::vector<std::pair<Fault, Lifetime>> restart_losses_;
  std::map<BackendAddress, std::vector<Duration>> restarts_;
};

} // namespace

Settings common_settings(const TracedRun& run, const Guesses& guesses) {
  const auto& hosts = run.hosts;
  const auto troubled = std::ranges::find_if(hosts, &TracedHost::had_link_trouble);
  const auto evicting = std::ranges::find_if(hosts, &TracedHost::evicted);
  Settings settings = (troubled != hosts.end() ? *troubled : hosts.front()).settings;
  settings.backend = std::ranges::find_if(run.calls, &TracedCall::is_cell)->target().backend;
  settings.max_tool_calls = Settings{}.max_tool_calls;
  std::set<Target> targets;
  for (const TracedCall& call : run.calls) {
    targets.insert(call.target());
  }
  settings.max_kernels = evicting != hosts.end() ? evicting->settings.max_kernels
                                                 : std::max(settings.max_kernels, targets.size());
  constexpr Duration year = 365 * 24h;
  for (const TracedHost& host : hosts) {
    // An empty grace compares as the least, so the longest grace of any host is kept, to explain
    // its kills.
    settings.interrupt_grace = std::max(settings.interrupt_grace, host.settings.interrupt_grace);
    settings.idle_timeout =
        std::max(settings.idle_timeout.value_or(year), host.settings.idle_timeout.value_or(year));
  }
  if (guesses.idle_by_fault) {
    settings.idle_timeout = year;
  }
  return settings;
}

std::vector<TimedStep> infer_steps(const TracedRun& run, const Guesses& guesses,
                                   const Settings& settings) {
  return Inference(run, guesses, settings).timed_steps();
}

} // namespace holdfast::faults
