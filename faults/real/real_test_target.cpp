#include "faults/real/real_test_target.hpp"

#include "faults/real/impossible_faults.hpp"
#include "faults/real/real_target.hpp"
#include "faults/scenario/fault_traits.hpp"

#include <algorithm>
#include <set>

#include <poll.h>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// No wait is longer than this, so that Ctrl-C is noticed soon.
constexpr Duration longest_sleep = 100ms;
/// The supervisor of a closed kernel stays 10 s at most, for a link that does not read.
constexpr Duration time_to_rest = 20s;

bool spoils_output(const Step& step) {
  const auto spoils = [](const Fault& fault) { return FaultInjector::spoils_output(fault.kind); };
  return (step.kind == Step::Kind::fault && spoils(step.fault)) ||
         std::ranges::any_of(step.during, spoils);
}

/// The owners whose record a deletion may have destroyed for good. What a real host remembers can't
/// be seen, so only a session that one host served from start to finish is sure to be spared.
std::map<Target, Duration> forgotten_owners(const History& history) {
  std::map<std::string, std::set<HostLife>> hosts;
  for (const auto& [step, call] : history.calls) {
    hosts[call.target.owner.session].insert(call.host);
  }
  std::map<Target, Duration> forgotten;
  for (const Injection& injection : history.injections) {
    if (injection.fault.kind != Fault::Kind::state_dir_deleted) {
      continue;
    }
    for (const auto& [step, call] : history.calls) {
      if (call.made.time <= injection.began && hosts.at(call.target.owner.session).size() > 1) {
        forgotten.try_emplace(call.target, injection.began);
      }
    }
  }
  return forgotten;
}

} // namespace

RealTestTarget::RealTestTarget(const TestEnvironment::Layout& layout,
                               std::filesystem::path holdfast)
    : layout_(layout), holdfast_(std::move(holdfast)), environment_(layout) {}

void RealTestTarget::open(const History& history, RunListener& run_listener) {
  history_ = &history;
  run_listener_ = &run_listener;
  observer_ =
      std::make_unique<ProcessObserver>(environment_.shared(), scheduler_, history, run_listener);
  for (std::size_t number = 0; number < layout_.machines; ++number) {
    injectors_.emplace_back(environment_, number, machine_address(layout_.kind, number), scheduler_,
                            *observer_);
    if (std::ranges::any_of(history.steps, spoils_output)) {
      injectors_.back().relay_output();
    }
  }
}

void RealTestTarget::after(Duration delay, std::function<void()> job) {
  scheduler_.after(delay, std::move(job));
}

bool RealTestTarget::fault_is_landing() const {
  return scheduler_.busy() || observer_->awaits_death();
}

bool RealTestTarget::run_until(const std::function<bool()>& done, Duration limit) {
  while (fault_is_landing() || (!done() && now() < limit)) {
    turn(fault_is_landing() ? longest_sleep : std::min(longest_sleep, limit - now()));
  }
  return done();
}

void RealTestTarget::wait_for_input(Duration longest) const {
  std::vector<pollfd> waits;
  for (const int fd : observer_->fds()) {
    waits.push_back({fd, POLLIN});
  }
  for (const auto& [life, host] : hosts_) {
    if (host.running()) {
      waits.push_back({host.pipes().first, POLLIN});
      waits.push_back({host.pipes().second, POLLIN});
    }
  }
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::max(longest, Duration{}));
  ::poll(waits.data(), waits.size(), static_cast<int>(wait.count()));
}

void RealTestTarget::turn(Duration longest) {
  const bool may_release = observer_->holds_any() && !fault_is_landing();
  wait_for_input(may_release ? Duration{} : std::min(longest, scheduler_.time_to_next()));
  throw_if_interrupted();
  observer_->read_pending();
  for (auto& [life, host] : hosts_) {
    host.read_pending();
  }
  scheduler_.run_due();
  if (fault_is_landing()) {
    landing_since_ = landing_since_.value_or(now());
    return;
  }
  slowest_fault_ = std::max(slowest_fault_, now() - landing_since_.value_or(now()));
  landing_since_.reset();
  observer_->release();
}

std::size_t RealTestTarget::machine_number(const BackendAddress& address) const {
  for (std::size_t number = 0; number < layout_.machines; ++number) {
    if (machine_address(layout_.kind, number).uri == address.uri) {
      return number;
    }
  }
  throw std::logic_error("no machine was made for " + address.uri);
}

// A scenario file never chooses a real program, folder or machine: the harness substitutes its own.
CallLocation RealTestTarget::location_of(const Step& step) {
  const Target target = target_for(*history_, step.place, step.host);
  const std::size_t machine = machine_number(target.backend);
  CallLocation where{environment_.machine(machine).uri(),
                     observer_->interpreter(target, machine, step.request.python.value_or(""))};
  if (step.request.cwd) {
    const auto folder = environment_.shared() / ("cwd-" + std::to_string(folders_.size()));
    const auto [entry, added] = folders_.try_emplace(*step.request.cwd, folder);
    where.cwd = entry->second;
    if (added && entry->first != missing_directory) {
      std::filesystem::create_directory(folder);
      // A cell reads this link to tell the observer where it runs.
      std::filesystem::create_symlink(entry->first, folder / "name");
    }
  }
  return where;
}

void RealTestTarget::call(HostLife host, StepIndex index) {
  const Step& step = history_->steps[index];
  if (step.kind == Step::Kind::interrupt || step.kind == Step::Kind::close) {
    observer_->expect_stop(step.place.owner.session);
  }
  if (step.kind == Step::Kind::cell) {
    disk_.remember();
  }
  Argv command{holdfast_, "serve", "--pass-env=" + std::string(secret_variable)};
  if (history_->separate_machines && !hosts_.contains(host)) {
    const Argv prefix = environment_.on_own_machine(step.host);
    command.insert(command.begin(), prefix.begin(), prefix.end());
  }
  command.insert(command.end(), environment_.host_flags().begin(), environment_.host_flags().end());
  CallLocation where = location_of(step);
  if (step.kind == Step::Kind::save || step.kind == Step::Kind::restore) {
    const StepIndex save = history_->calls.at(index).source.value_or(index);
    where.file = environment_.shared() / ("saved-" + std::to_string(save));
  }
  hosts_
      .try_emplace(host, command, environment_.host_environment(), host,
                   settings_of(*history_, step.host), *history_, *run_listener_)
      .first->second.call(index, where);
}

std::optional<std::string> RealTestTarget::cannot(const Fault& fault) const {
  return why_impossible(fault, layout_.kind, layout_.machines);
}

std::optional<std::string> RealTestTarget::cannot_call(const Step& step) const {
  if ((step.is_operation() && !step.copies_variables()) || step.whole) {
    return "only the simulator plays transfers, `set`, `get` and `whole`";
  }
  if (step.cargo.disk != Cargo::Disk::sound) {
    return "only the simulator has a `disk` that is not sound";
  }
  if (std::ranges::any_of(step.actions, [](const Action& action) {
        return action.kind == Action::Kind::set && printed_form(action) == hanging_value;
      })) {
    return "only the simulator has a value that hangs its loader";
  }
  return std::nullopt;
}

std::optional<std::string> RealTestTarget::inject(const Fault& fault, const Target& target,
                                                  HostLife host, StepIndex step) {
  using enum Fault::Kind;
  if (fault.kind == host_crash) {
    hosts_.at(host).crash();
  } else if (fault.kind == host_exit) {
    hosts_.at(host).leave();
  } else if (fault.kind == power_cut) {
    cut_power(host);
  } else if (fault.kind == host_suspend) {
    suspend(host, duration_of(fault));
  } else if (fault.kind == state_dir_deleted) {
    disk_.remove();
  } else if (fault.kind == late_cancel) {
    hosts_.at(host).cancel(step);
  } else if (fault.kind == cancel) {
    observer_->expect_stop(target.owner.session);
    hosts_.at(host).cancel(step);
  } else if (kills_a_kernel(fault.kind)) {
    observer_->inject(fault.kind, target);
  } else if (fault.kind == machine_removed || fault.kind == time_limit) {
    end_job(target, fault.kind == time_limit);
  } else {
    injectors_.at(machine_number(target.backend))
        .inject(fault, [this, place = history_->injections.size()] { fault_ends_[place] = now(); });
  }
  return std::nullopt;
}

void RealTestTarget::end_job(const Target& target, bool by_time_limit) {
  const std::size_t place = observer_->truth().machines.size();
  if (const auto job =
          observer_->expect_end_of_job(target, by_time_limit ? "time_limit" : "removed")) {
    const auto end = by_time_limit ? rigs::expire_job : rigs::kill_job;
    scheduler_.in_background([end, id = *job] { end(id); },
                             [this, place] { observer_->truth().machines[place].ended = now(); });
  }
}

void RealTestTarget::cut_power(HostLife host) {
  hosts_.at(host).crash();
  // Roll back only once no host is left, since a running one has the latest writes in memory or
  // holds a lock.
  if (std::ranges::none_of(hosts_, [](const auto& other) { return other.second.running(); })) {
    disk_.roll_back();
  }
}

void RealTestTarget::suspend(HostLife host, Duration time) {
  const std::size_t place = history_->injections.size();
  hosts_.at(host).suspend();
  suspensions_.emplace(place, host);
  scheduler_.after(time, [this, place] { resume(place); });
}

void RealTestTarget::resume(std::size_t place) {
  if (const auto ended = suspensions_.extract(place)) {
    hosts_.at(ended.mapped()).resume();
    fault_ends_[place] = now();
  }
}

void RealTestTarget::correct_end_times(History& history) const {
  for (const auto& [place, time] : fault_ends_) {
    history.injections.at(place).ended = time;
  }
}

void RealTestTarget::heal() {
  while (!suspensions_.empty()) {
    resume(suspensions_.begin()->first);
  }
  for (FaultInjector& injector : injectors_) {
    injector.heal();
  }
  run_until([] { return true; }, now());
}

std::vector<std::string> RealTestTarget::describe_waits() const {
  std::map<std::string, const HistoryEvent*> latest;
  for (const HistoryEvent& entry : history_->events) {
    latest[entry.event.owner] = &entry;
  }
  std::vector<std::string> lines;
  for (const auto& [step, call] : history_->calls) {
    if (const auto last = latest.find(call.target.owner.name());
        call.open() && last != latest.end()) {
      lines.push_back(last->first + ": since " + std::string(last->second->event.what) + " at " +
                      describe(last->second->when.time));
    }
  }
  return lines;
}

std::vector<std::string> RealTestTarget::leftovers() const {
  // A kernel that nobody knows of stays until it is idle, and its files after that.
  const bool all_known = observer_->truth().forgotten.empty();
  auto found = all_known ? observer_->survivors() : std::vector<std::string>{};
  for (const auto& [life, host] : hosts_) {
    if (host.running()) {
      found.push_back("host " + std::to_string(life.value) + " did not exit");
    }
  }
  for (std::size_t machine = 0; all_known && machine < layout_.machines; ++machine) {
    for (const auto& entry : std::filesystem::directory_iterator(environment_.kernels(machine))) {
      // The record begins with the number of the latest cell. A kernel that no host ever heard of
      // has had none, and is pruned later.
      if (std::strtoull(rigs::read_file(entry.path() / "state").c_str(), nullptr, 10) > 0) {
        found.emplace_back("the directory of a kernel is still there");
      }
    }
    std::error_code absent;
    const auto checkpoints =
        environment_.kernels(machine).replace_filename("state") / "holdfast" / "checkpoints";
    for (const auto& entry : std::filesystem::directory_iterator(checkpoints, absent)) {
      if (entry.is_directory(absent)) {
        found.emplace_back("a checkpoint is still there");
      }
    }
  }
  if (all_known && environment_.has_jobs()) {
    found.emplace_back("a job or its checkpoint store is still there");
  }
  return found;
}

Truth RealTestTarget::finish() {
  observer_->truth().forgotten = forgotten_owners(*history_);
  for (auto& [life, host] : hosts_) {
    host.leave();
  }
  run_until([this] { return leftovers().empty(); }, now() + time_to_rest);
  observer_->truth().leftovers = leftovers();
  return observer_->truth();
}

} // namespace holdfast::faults
