#include "faults/real/real_arena.hpp"

#include "faults/real/abilities.hpp"
#include "faults/real/real_target.hpp"

#include <algorithm>

#include <poll.h>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

/// Ctrl-C is noticed within this time.
constexpr Duration longest_sleep = 100ms;
/// The supervisor of a closed kernel stays 10 s at most, for a link that does not read.
constexpr Duration time_to_rest = 20s;

bool spoils_output(const Step& step) {
  const auto spoils = [](const Fault& fault) { return Saboteur::spoils_output(fault.kind); };
  return (step.kind == Step::Kind::fault && spoils(step.fault)) ||
         std::ranges::any_of(step.during, spoils);
}

} // namespace

RealArena::RealArena(const Site::Plan& plan, std::filesystem::path holdfast)
    : plan_(plan), holdfast_(std::move(holdfast)), site_(plan) {}

void RealArena::open(const History& history, Audience& audience) {
  history_ = &history;
  audience_ = &audience;
  witness_ = std::make_unique<Witness>(site_.shared(), agenda_, history, audience);
  for (std::size_t number = 0; number < plan_.machines; ++number) {
    saboteurs_.emplace_back(site_, number, machine_address(plan_.kind, number), agenda_, *witness_);
    if (std::ranges::any_of(history.steps, spoils_output)) {
      saboteurs_.back().relay_output();
    }
  }
}

void RealArena::after(Duration delay, std::function<void()> job) {
  agenda_.after(delay, std::move(job));
}

bool RealArena::fault_is_landing() const {
  return agenda_.busy() || witness_->awaits_death();
}

bool RealArena::run_until(const std::function<bool()>& done, Duration limit) {
  while (fault_is_landing() || (!done() && now() < limit)) {
    turn(fault_is_landing() ? longest_sleep : std::min(longest_sleep, limit - now()));
  }
  return done();
}

void RealArena::wait_for_news(Duration longest) const {
  std::vector<pollfd> waits;
  for (const int fd : witness_->fds()) {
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

void RealArena::turn(Duration longest) {
  const bool may_release = witness_->holds_any() && !fault_is_landing();
  wait_for_news(may_release ? Duration{} : std::min(longest, agenda_.time_to_next()));
  throw_if_interrupted();
  witness_->hear();
  for (auto& [life, host] : hosts_) {
    host.hear();
  }
  agenda_.run_due();
  if (fault_is_landing()) {
    landing_since_ = landing_since_.value_or(now());
    return;
  }
  slowest_fault_ = std::max(slowest_fault_, now() - landing_since_.value_or(now()));
  landing_since_.reset();
  witness_->release();
}

std::size_t RealArena::machine_number(const BackendAddress& address) const {
  for (std::size_t number = 0; number < plan_.machines; ++number) {
    if (machine_address(plan_.kind, number) == address) {
      return number;
    }
  }
  throw std::logic_error("no machine was made for " + address.uri);
}

// Whatever a file says, only the harness's own programs, folders and machines are named.
Whereabouts RealArena::whereabouts(const Step& step) {
  const Target target = target_of(step.place, history_->settings);
  const std::size_t machine = machine_number(target.backend);
  Whereabouts where{site_.machine(machine).uri(),
                    witness_->interpreter(target, machine, step.request.python.value_or(""))};
  if (step.request.cwd) {
    const auto folder = site_.shared() / ("cwd-" + std::to_string(folders_.size()));
    where.cwd = folders_.try_emplace(*step.request.cwd, folder).first->second;
    std::filesystem::create_directory(*where.cwd);
  }
  return where;
}

void RealArena::call(HostLife host, StepIndex index) {
  const Step& step = history_->steps[index];
  if (step.kind == Step::Kind::interrupt || step.kind == Step::Kind::close) {
    witness_->expect_stop(step.place.owner.session);
  }
  Argv command{holdfast_, "serve"};
  command.insert(command.end(), site_.host_flags().begin(), site_.host_flags().end());
  hosts_.try_emplace(host, command, site_.host_environment(), host, *history_, *audience_)
      .first->second.call(index, whereabouts(step));
}

std::optional<std::string> RealArena::cannot(const Fault& fault) const {
  return why_not(fault, plan_.kind, plan_.machines);
}

std::optional<std::string> RealArena::strike(const Fault& fault, const Target& target,
                                             HostLife host, StepIndex step) {
  using enum Fault::Kind;
  if (fault.kind == host_crash) {
    hosts_.at(host).crash();
  } else if (fault.kind == host_exit) {
    hosts_.at(host).leave();
  } else if (fault.kind == cancel) {
    witness_->expect_stop(target.owner.session);
    hosts_.at(host).cancel(step);
  } else if (fault.kind >= oom && fault.kind <= zombie) {
    witness_->strike(fault.kind, target);
  } else {
    saboteurs_.at(machine_number(target.backend))
        .strike(fault, [this, place = history_->strikes.size()] { fault_ends_[place] = now(); });
  }
  return std::nullopt;
}

void RealArena::correct_strikes(History& history) const {
  for (const auto& [place, time] : fault_ends_) {
    history.strikes.at(place).ended = time;
  }
}

void RealArena::heal() {
  for (Saboteur& saboteur : saboteurs_) {
    saboteur.heal();
  }
  run_until([] { return true; }, now());
}

std::vector<std::string> RealArena::describe_waits() const {
  std::map<std::string, const Happening*> latest;
  for (const Happening& happening : history_->events) {
    latest[happening.event.owner] = &happening;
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

std::vector<std::string> RealArena::leftovers() const {
  std::vector<std::string> found = witness_->survivors();
  for (const auto& [life, host] : hosts_) {
    if (host.running()) {
      found.push_back("host " + std::to_string(life.value) + " did not exit");
    }
  }
  for (std::size_t machine = 0; machine < plan_.machines; ++machine) {
    for (const auto& entry : std::filesystem::directory_iterator(site_.kernels(machine))) {
      // The record begins with the number of the latest cell. A kernel that no host ever heard of
      // has had none, and is pruned later.
      if (std::strtoull(rigs::read_file(entry.path() / "state").c_str(), nullptr, 10) > 0) {
        found.emplace_back("the directory of a kernel is still there");
      }
    }
  }
  return found;
}

Truth RealArena::finish() {
  for (auto& [life, host] : hosts_) {
    host.leave();
  }
  run_until([this] { return leftovers().empty(); }, now() + time_to_rest);
  witness_->truth().leftovers = leftovers();
  return witness_->truth();
}

} // namespace holdfast::faults
