#include "faults/trace/cell_guess.hpp"

#include "actors/kernel/link.hpp"
#include "faults/scenario/result_subset.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;
using enum Fault::Kind;

// A safety margin: more than the simulator's slowest link takes for a few round trips.
constexpr Duration margin = 500ms;
// The most tool calls to imitate: far above any budget in use, and within what a cell's `do` can
// hold.
constexpr double most_tool_calls = 10'000;

Fault inferred(Fault::Kind kind, std::optional<Duration> lasts = {}) {
  return {.kind = kind, .lasts = lasts ? std::optional(rounded(*lasts)) : lasts, .inferred = true};
}

/// The `observed` of a step. It takes only words that a result can hold, so that nothing private in
/// the trace gets through.
std::string observed_json(const TracedEvent& answer) {
  const auto add_word = [&](Json& object, std::string_view key) {
    if (std::ranges::count(result_words(key), answer.word(key)) > 0) {
      object[key] = answer.word(key);
    }
  };
  Json result = json_object();
  add_word(result, "status");
  // For a cell that is still running, the other keys depend on microseconds of timing, so they are
  // left out.
  if (answer.word("status") == "running") {
    return json_text(result);
  }
  add_word(result, "ran");
  add_word(result, "error_code");
  Json& kernel = result["kernel"] = json_object();
  add_word(kernel, "mode");
  for (const std::string_view key : {"reused", "state_reset", "state_lost", "ended"}) {
    kernel[key] = answer.flag(key);
  }
  add_word(kernel, "cause");
  return json_text(result);
}

class Guesser {
public:
  Guesser(const TracedRun& run, const TracedCall& cell, const TracedCall* next, unsigned variant)
      : cell_(cell), next_(next), variant_(variant), settings_(run.hosts[cell.host].settings),
        host_left_(run.hosts[cell.host].left), timeout_(timeout_of(cell.step, settings_)),
        ended_(cell.result != nullptr ? cell.result->time : run.end), guess_{cell.step} {}

  CellGuess guess() {
    add_tool_calls();
    if (!cell_.says("ran", "no")) {
      if (cell_.result == nullptr || cell_.says("error_code", "unreachable")) {
        add_unseen_end();
      } else {
        add_end();
      }
    }
    add_caller_faults();
    add_link_faults();
    add_fallback();
    if (cell_.says("error_code", "start_failed") &&
        (cell_.first("cell_started") != nullptr || cell_.flag("state_reset"))) {
      // Its kernel took the cell, or its reset was written down, so the host's disk was sound.
      guess_.step.request.cwd = missing_directory;
    } else if (cell_.says("error_code", "start_failed")) {
      // A full disk on the host is the only cause of a failed start that a scenario can express.
      guess_.before = inferred(host_disk_full, margin);
      guess_.linger = margin;
    }
    if (cell_.says("error_code", "pending")) {
      guess_.before = inferred(machine_queued, ended_ - cell_.made + margin);
    }
    if (cell_.answer != nullptr) {
      guess_.step.observed = observed_json(*cell_.answer);
      if (cell_.answer != cell_.result && varies(variant::stretched)) {
        guess_.step.request.wait = Duration{};
      }
    }
    return std::move(guess_);
  }

private:
  [[nodiscard]] bool varies(unsigned bit) const { return (variant_ & bit) != 0; }

  [[nodiscard]] Duration started() const {
    const TracedEvent* sent = cell_.first("cell_sent");
    return sent != nullptr ? sent->time : ended_;
  }

  void during(Duration time, Fault fault) {
    if (guess_.step.during.size() + 1 < scenario_limits::list_items) {
      guess_.step.during.push_back(timed_within(cell_, time, std::move(fault)));
    }
  }

  void sleep(Duration duration, bool stubborn = false) {
    if (rounded(duration) > Duration{}) {
      guess_.step.actions.push_back(
          {.kind = Action::Kind::sleep, .duration = rounded(duration), .stubborn = stubborn});
    }
  }

  void add_tool_calls() {
    const double made = cell_.result != nullptr
                            ? cell_.result->fact<double>("tool_calls").value_or(0)
                            : static_cast<double>(std::ranges::count(
                                  cell_.events, "tool_dispatched", &TracedEvent::what));
    const auto calls = static_cast<std::size_t>(std::clamp(made, 0.0, most_tool_calls));
    for (std::size_t left = calls; left > 0; left -= guess_.step.actions.back().count) {
      guess_.step.actions.push_back({.kind = Action::Kind::tool,
                                     .text = "echo",
                                     .count = std::min(left, scenario_limits::calls_at_once)});
    }
    guess_.step.request.tools = tools_called_by(guess_.step.actions);
    if (calls > Settings{}.max_tool_calls) {
      guess_.step.request.max_tool_calls = calls;
    }
  }

  /// What the cell took, less the time that its tool calls will take again.
  [[nodiscard]] Duration own_time() const {
    const Duration took = std::min(cell_.result->seconds("seconds").value_or(Duration{}), timeout_);
    const Duration latest = std::max(timeout_ / 2, timeout_ - margin);
    return guess_.step.actions.empty() ? std::min(took, timeout_ - 1ms) : std::min(took, latest);
  }

  void add_end() {
    const std::string cause = died_with_cell(cell_) ? cell_.result->word("cause") : "";
    const Duration took = own_time();
    if (cell_.says("status", "timeout")) {
      const bool ignored_deadline =
          cause == "timeout" && cell_.step.request.on_timeout != OnTimeout::kill;
      sleep(timeout_ + 60s, ignored_deadline || (cause == "timeout" &&
                                                 cell_.first("interrupt_received") != nullptr));
    } else if (cell_.says("status", "interrupted")) {
      sleep(took + 60s, cause == "interrupt");
    } else if (cell_.says("error_code", "kernel_died")) {
      add_death(cell_.says("mode", "per_call") && cause.empty() ? "signal" : cause, took);
    } else {
      sleep(took);
      if (cell_.says("error_code", "exception")) {
        guess_.step.actions.push_back({Action::Kind::raise, "error"});
      }
    }
  }

  void add_death(const std::string& cause, Duration took) {
    std::optional<Fault> fault = fault_for_cause(cause, variant_);
    if (!fault || fault->kind == idle_exit) {
      sleep(took);
      guess_.step.actions.push_back({Action::Kind::exit});
      return;
    }
    sleep(took + 60s);
    const TracedEvent* start = cell_.first("cell_started");
    if (!cell_.says("ran", "yes")) {
      fault->at = start == nullptr ? "cell_sent" : "cell_started";
    } else {
      // On the files wire, or over a broken link, the host hears of the start late.
      const bool prompt =
          start != nullptr && start->time - started() < margin && ended_ - start->time > took / 2;
      fault->at = prompt ? "cell_started" : "cell_delivered";
      fault->after = rounded(std::min(took, timeout_ / 2) * (varies(variant::stretched) ? 0 : 1));
    }
    guess_.step.during.push_back(std::move(*fault));
  }

  // Guesses the actions of a cell that went on after its host had exited or lost its link.
  void add_unseen_end() {
    const TracedEvent* collected = next_ != nullptr ? next_->first("orphan_collected") : nullptr;
    const TracedEvent* loss = next_ == nullptr                 ? nullptr
                              : next_->earlier_loss != nullptr ? next_->earlier_loss
                                                               : next_->first("kernel_lost");
    const std::string cause = loss != nullptr ? loss->word("cause") : "";
    Duration until = host_left_.value_or(cell_.events.back()->time);
    if (const TracedEvent* broken = cell_.first("link_broken")) {
      until = std::min(until, broken->time);
    }
    if (collected != nullptr && next_->first("orphan_awaited") != nullptr) {
      until = collected->time;
    } else {
      until += margin;
    }
    if (cause == "timeout" || cause == "interrupt") {
      sleep(timeout_ + 60s, true);
      return;
    }
    sleep(std::min(until - started(), timeout_ - std::min(timeout_ / 10, margin)));
    if (cause == "exit") {
      guess_.step.actions.push_back({Action::Kind::exit});
    }
  }

  void add_caller_faults() {
    for (const TracedEvent* event : cell_.events) {
      if (event->what == "interrupt_received" || event->what == "cell_cancelled") {
        during(event->time, {.kind = event->what == "cell_cancelled" ? cancel : interrupt,
                             .force = event->flag("force")});
      } else if (event->what == "session_failed") {
        during(event->time, inferred(actor_throws, timeout_));
      }
    }
  }

  /// When the trouble began. A stall is noticed only after some time of silence.
  [[nodiscard]] Duration onset(const TracedEvent& trouble) const {
    const Duration silent_since =
        std::max(started(), trouble.time - stall_time(settings_.connect_timeout));
    return trouble.what == "link_stalled" ? std::min(silent_since, trouble.time) : trouble.time;
  }

  void add_link_faults() {
    const TracedEvent* trouble = nullptr;
    const auto stalled = [&] { return trouble != nullptr && trouble->what == "link_stalled"; };
    for (const TracedEvent* event : cell_.events) {
      if (trouble == nullptr && (event->what == "link_stalled" || event->what == "link_broken")) {
        trouble = event;
      } else if (trouble != nullptr && event->what == "link_restored") {
        // Part of the outage was spent on reconnecting, so the fault itself was shorter.
        const Duration lasted = (event->time - onset(*trouble)) / 5 * 4;
        during(onset(*trouble), inferred(stalled() ? ssh_stall : ssh_drop,
                                         varies(variant::stretched) ? Duration{} : lasted));
        trouble = nullptr;
      }
    }
    if (cell_.says("error_code", "unreachable")) {
      add_outage(trouble != nullptr ? onset(*trouble) : started(),
                 stalled() != varies(variant::other_cause));
    }
  }

  void add_outage(Duration since, bool stall) {
    const TracedEvent* turn = cell_.first("turn_began");
    const bool sent = !cell_.says("ran", "no");
    since = sent || turn == nullptr ? std::max(since, started()) : turn->time;
    const Duration longest = settings_.connect_timeout + settings_.reconnect_grace +
                             2 * stall_time(settings_.connect_timeout);
    Fault fault = inferred(stall ? ssh_stall : ssh_drop,
                           varies(variant::stretched) ? longest : ended_ - since + margin);
    guess_.linger = varies(variant::stretched) ? longest : margin;
    if (cell_.says("ran", "unknown") && !cell_.says("mode", "per_call")) {
      fault.at = "cell_sent";
      guess_.step.during.push_back(std::move(fault));
    } else if (sent) {
      const TracedEvent* start = cell_.first("cell_started");
      during(std::max(since, start != nullptr ? start->time : since), std::move(fault));
    } else if (since - cell_.made > margin) {
      during(since, std::move(fault));
    } else {
      guess_.before = std::move(fault);
    }
  }

  void add_fallback() {
    const TracedEvent* turn = cell_.first("turn_began");
    const TracedEvent* fell = cell_.first("fell_back");
    if (turn != nullptr && fell != nullptr) {
      guess_.linger = std::max(guess_.linger, varies(variant::stretched) ? 4 * margin : margin);
      during(turn->time, inferred(no_fork, fell->time - turn->time + guess_.linger));
    }
  }

  const TracedCall& cell_;
  const TracedCall* next_;
  unsigned variant_;
  const Settings& settings_;
  std::optional<Duration> host_left_;
  Duration timeout_;
  Duration ended_;
  CellGuess guess_;
};

} // namespace

Duration rounded(Duration duration) {
  return std::chrono::floor<std::chrono::milliseconds>(
      std::clamp<Duration>(duration, {}, limits::longest_time));
}

CellGuess guess_cell(const TracedRun& run, const TracedCall& cell, const TracedCall* next,
                     unsigned variant) {
  return Guesser(run, cell, next, variant).guess();
}

Fault timed_within(const TracedCall& cell, Duration time, Fault fault) {
  Duration since = cell.made;
  for (const std::string_view moment : {"turn_began", "cell_sent", "cell_started"}) {
    if (const TracedEvent* event = cell.first(moment); event != nullptr && event->time <= time) {
      fault.at = moment;
      since = event->time;
    }
  }
  // The host had not heard of the start by then, but the result says that there was one.
  if (fault.at == "cell_sent" && cell.says("ran", "yes") && hampers_link(fault.kind)) {
    fault.at = "cell_delivered";
  }
  if (fault.at == "cell_sent" && cell.says("ran", "no") && !hampers_link(fault.kind)) {
    fault.at = "turn_began";
  }
  // Add no delay if the cell did not run, or a fast link might start it before the fault.
  const bool in_time = cell.result != nullptr && !cell.says("ran", "yes") && !fault.at.empty();
  fault.after = in_time ? Duration{} : rounded(time - since);
  return fault;
}

bool died_with_cell(const TracedCall& cell) {
  // A close ends the kernel too, but a loss that such a cell reports is an older one.
  const bool closed = cell.says("status", "interrupted") && !cell.says("cause", "interrupt");
  return cell.flag("ended") && cell.flag("state_lost") && !closed && !cell.says("mode", "per_call");
}

std::optional<Fault> fault_for_cause(std::string_view cause, unsigned variant) {
  const bool other = (variant & variant::other_cause) != 0;
  if (cause == "restart" || ((cause == "unknown" || cause == "removed") && other)) {
    Fault fault = inferred(cause == "restart" ? container_restart : container_remove);
    fault.wipe = other && cause == "restart";
    fault.lasts = cause == "restart" ? std::nullopt : std::optional(margin);
    return fault;
  }
  constexpr std::array<std::pair<std::string_view, Fault::Kind>, 6> faults{
      {{"oom", oom},
       {"signal", kill},
       {"idle", idle_exit},
       {"unknown", kill_supervisor},
       {"removed", machine_removed},
       {"time_limit", time_limit}}};
  const auto* found = std::ranges::find(faults, cause, [](const auto& one) { return one.first; });
  return found == faults.end() ? std::nullopt : std::optional(inferred(found->second));
}

} // namespace holdfast::faults
