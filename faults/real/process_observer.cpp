#include "faults/real/process_observer.hpp"

#include "actors/platform/io/streams.hpp"
#include "faults/rigs/programs.hpp"
#include "faults/rigs/tcp_proxy.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <csignal>
#include <set>
#include <sstream>

#include <sys/socket.h>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view program =
#include "observer.inc"
    ;

/// A report is timed when it is read, which on a loaded machine may be this long after it was
/// written.
constexpr Duration tolerance = 300ms;
/// How long to wait for a killed process to die. Running out of memory takes a while, and in a
/// paused container no process dies until it resumes.
constexpr Duration dying_time = 3s;
constexpr int worker_depth = 2;

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    unsigned char byte = 0;
    std::from_chars(digits.data(), digits.data() + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

Variables read_variables(std::istream& words) {
  Variables variables;
  for (std::string word; words >> word;) {
    const std::size_t sign = word.find('=');
    variables[word.substr(0, sign)] = from_hex(word.substr(sign + 1));
  }
  return variables;
}

void send_byte(const Fd& line, char byte) {
  ::send(line.get(), &byte, 1, MSG_NOSIGNAL);
}

} // namespace

ProcessObserver::ProcessObserver(std::filesystem::path folder, const RealScheduler& scheduler,
                                 const History& history, RunListener& run_listener)
    : folder_(std::move(folder)), scheduler_(scheduler), history_(history),
      run_listener_(run_listener),
      listener_(rigs::unix_listener(folder_ / "observer")), truth_{.tolerance = tolerance} {
  rigs::write_file(folder_ / "holdfast_observer.py", program);
}

std::string ProcessObserver::interpreter(const Target& target, std::size_t machine,
                                         const std::string& name) {
  const std::pair owner{target, name};
  const auto number = static_cast<std::size_t>(std::ranges::find(owners_, owner) - owners_.begin());
  const auto path = folder_ / ("python-" + std::to_string(number));
  if (number == owners_.size()) {
    owners_.push_back(owner);
    rigs::write_file(path, "#!" + rigs::system_python() + "\nimport sys, holdfast_observer\n" +
                               "holdfast_observer.enter(" + std::to_string(number) + ", " +
                               std::to_string(machine) + ", ('" + std::string(secret_variable) +
                               "', '" + std::string(far_secret) + "'))\nexec(sys.argv[2])\n");
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  }
  return path;
}

std::vector<int> ProcessObserver::fds() const {
  std::vector<int> all{listener_.get()};
  for (const ObservedProcess& process : processes_) {
    all.push_back(process.line.get());
  }
  return all;
}

void ProcessObserver::read_pending() {
  ++read_rounds_;
  while (Fd line{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    ucred peer{};
    socklen_t size = sizeof peer;
    checked(::getsockopt(line.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size));
    if (peer.pid <= 0) {
      throw rigs::Unavailable("the target's processes can't be seen from here");
    }
    processes_.push_back({std::move(line), peer.pid});
  }
  processes_.remove_if([this](ObservedProcess& process) { return !read(process); });
}

bool ProcessObserver::read(ObservedProcess& process) {
  auto bytes = read_some(process.line.get());
  for (; bytes && !bytes->empty(); bytes = read_some(process.line.get())) {
    process.unread += *bytes;
  }
  std::string& unread = process.unread;
  for (auto end = unread.find('\n'); end != std::string::npos; end = unread.find('\n')) {
    take(process, unread.substr(0, end));
    unread.erase(0, end + 1);
  }
  if (!bytes && process.space) {
    record_death(process);
    release_supervisor_of(process);
  }
  return bytes.has_value();
}

void ProcessObserver::take(ObservedProcess& process, const std::string& line) {
  std::istringstream words(line);
  std::string verb;
  words >> verb;
  if (verb == "hello") {
    std::size_t owner = 0;
    std::string slurm_job;
    words >> owner >> process.family >> process.depth >> slurm_job;
    const Target& target = process.target.emplace(owners_.at(owner).first);
    slurm_jobs_[{target.backend, target.owner.session}] = slurm_job;
    if (process.depth == worker_depth) {
      if (is_parent_started_by_fork(target)) {
        process.target->owner.child.reset();
      }
      add_namespace(process, false);
    }
  } else if (verb == "kernel") {
    // Under `chaos` all owners share one wrapper, so a worker goes by its incarnation instead.
    words >> process.target.value().owner.session;
  } else if (verb == "hold") {
    std::string moment;
    int token = 0;
    words >> moment >> token;
    hold(process, moment, token);
  } else if (verb == "start") {
    StepIndex step = 0;
    std::string directory;
    words >> step >> directory;
    if (!process.space) {
      add_namespace(process, true);
    }
    process.run = truth_.runs.size();
    truth_.runs.push_back({step, process.space.value(), scheduler_.now(), from_hex(directory)});
    truth_.runs.back().found = read_variables(words);
    used_families_.emplace(process.family, process.target.value());
  } else {
    take_cell_line(process, verb, words);
  }
}

void ProcessObserver::take_cell_line(ObservedProcess& process, const std::string& verb,
                                     std::istream& words) {
  Truth::Run& run = truth_.runs.at(process.run.value());
  if (verb == "print") {
    std::size_t times = 0;
    std::string digits;
    words >> times >> digits;
    for (const std::string text = from_hex(digits); times > 0; --times) {
      run.printed += text;
    }
  } else if (verb == "end") {
    words >> run.completed;
    run.left = read_variables(words);
    run.ended = scheduler_.now();
  } else if (verb == "foreign") {
    run.got_foreign_reply = true;
  } else if (verb == "exit_work") {
    double change = 0;
    words >> change;
    const Duration amount = from_seconds(std::abs(change));
    // The truth holds the time that all handlers need, until the last of them has finished.
    Duration& left = exit_work_left_[run.space];
    left += change < 0 ? -amount : amount;
    Duration& needed = truth_.namespaces[run.space].exit_work;
    needed = left == Duration{} ? left : std::max(needed, left);
  } else if (verb == "job") {
    std::string name;
    std::string digits;
    words >> name >> digits;
    jobs_[name] = truth_.jobs.size();
    truth_.jobs.push_back({run.space, from_hex(digits)});
  } else if (verb == "job_done") {
    std::string name;
    words >> name;
    truth_.jobs[jobs_.at(name)].done = scheduler_.now();
  } else if (verb == "exit") {
    process.expected_cause = process.expected_cause.empty() ? "exit" : "several";
  }
}

// A fork names one interpreter, the child's wrapper, which also starts a parent that has no kernel.
bool ProcessObserver::is_parent_started_by_fork(const Target& child) const {
  Target parent = child;
  parent.owner.child.reset();
  bool forking = false;
  for (const auto& [step, call] : history_.calls) {
    if (call.target == child && call.open()) {
      if (!call.turns.empty()) {
        return false;
      }
      forking |= call.awaits_source;
    }
  }
  return forking && std::ranges::none_of(truth_.namespaces, [&](const Truth::Namespace& space) {
           return space.target == parent && !space.died;
         });
}

void ProcessObserver::add_namespace(ObservedProcess& process, bool throwaway) {
  process.space = truth_.namespaces.size();
  truth_.namespaces.push_back(
      {.target = process.target.value(), .born = scheduler_.now(), .throwaway = throwaway});
  if (throwaway) {
    run_listener_.on_machine_event("throwaway_spawned", process.target.value(), std::nullopt, {});
  }
}

void ProcessObserver::hold(ObservedProcess& process, const std::string& moment, int token) {
  process.token = static_cast<char>(token);
  process.held_since = read_rounds_;
  if (const auto name = std::ranges::find(moment_names(), moment); name != moment_names().end()) {
    const auto step = process.run ? std::optional(truth_.runs[*process.run].step) : std::nullopt;
    run_listener_.on_machine_event(*name, process.target.value(), step, {});
  }
}

bool ProcessObserver::holds_any() const {
  return std::ranges::any_of(processes_,
                             [](const ObservedProcess& one) { return one.token.has_value(); });
}

void ProcessObserver::release() {
  for (ObservedProcess& process : processes_) {
    if (process.token && process.held_since < read_rounds_) {
      send_byte(process.line, *process.token);
      process.token.reset();
      release_supervisor_of(process);
    }
  }
}

void ProcessObserver::release_supervisor_of(const ObservedProcess& worker) const {
  if (const ObservedProcess* supervisor = worker.run ? nullptr : parent_of(worker)) {
    send_byte(supervisor->line, 0);
  }
}

// Holdfast may end a kernel just as the harness does, and then either cause is true.
bool ProcessObserver::may_die_of_itself(const ObservedProcess& process) const {
  const Settings& settings = history_.settings;
  const Duration soon = scheduler_.now() + tolerance;
  const Truth::Run* run = process.run ? &truth_.runs[*process.run] : nullptr;
  // A cell's deadline holds even if the worker is too busy dying to begin it.
  const bool overdue = std::ranges::any_of(history_.calls, [&](const auto& entry) {
    const Call& call = entry.second;
    return call.target == process.target && !call.turns.empty() &&
           (!call.settled || call.settled->time + tolerance >= scheduler_.now() ||
            (run != nullptr && run->step == call.step && !run->ended)) &&
           soon >= call.turns[0].time + timeout_of(history_.steps[call.step], settings);
  });
  const auto ended = run != nullptr ? run->ended : std::nullopt;
  const bool idle = ended && settings.idle_timeout && soon >= *ended + *settings.idle_timeout;
  return process.asked_to_stop || overdue || idle;
}

void ProcessObserver::record_death(const ObservedProcess& process) {
  Truth::Namespace& space = truth_.namespaces[process.space.value()];
  space.died = scheduler_.now();
  space.cause = process.expected_cause == "several" || may_die_of_itself(process)
                    ? ""
                    : process.expected_cause;
  if (process.expected_cause == "oom") {
    last_ooms_[space.target.backend] = scheduler_.now();
  } else if (const auto oom = last_ooms_.find(space.target.backend);
             oom != last_ooms_.end() && space.born < oom->second &&
             scheduler_.now() < oom->second + oom_confusion + tolerance) {
    space.cause.clear();
  }
  Facts facts;
  if (!space.cause.empty()) {
    facts.emplace_back("cause", space.cause);
  }
  run_listener_.on_machine_event("kernel_ended", space.target, std::nullopt, std::move(facts));
  if (process.run && !truth_.runs[*process.run].ended) {
    truth_.runs[*process.run].ended = space.died;
    run_listener_.on_machine_event("cell_finished", space.target, truth_.runs[*process.run].step,
                                   {});
  }
}

const ProcessObserver::ObservedProcess*
ProcessObserver::parent_of(const ObservedProcess& worker) const {
  const auto parent = std::ranges::find_if(processes_, [&](const ObservedProcess& other) {
    return other.family == worker.family && other.depth == worker.depth - 1;
  });
  return parent == processes_.end() ? nullptr : &*parent;
}

void ProcessObserver::inject(Fault::Kind kind, const Target& target) {
  const bool oom = kind == Fault::Kind::oom;
  for (ObservedProcess& worker : processes_) {
    if (!worker.space || worker.target != target) {
      continue;
    }
    const ObservedProcess* supervisor =
        oom || kind == Fault::Kind::kill ? nullptr : parent_of(worker);
    ::kill(supervisor != nullptr ? supervisor->pid : worker.pid, oom ? SIGUSR1 : SIGKILL);
    const std::string cause = oom ? "oom" : "signal";
    worker.expected_cause =
        worker.expected_cause.empty() || worker.expected_cause == cause ? cause : "several";
    worker.awaited_until = scheduler_.now() + dying_time;
  }
}

bool ProcessObserver::awaits_death() const {
  return std::ranges::any_of(processes_, [&](const ObservedProcess& process) {
    return scheduler_.now() < process.awaited_until;
  });
}

void ProcessObserver::kill_commands(const BackendAddress& backend) {
  for (const ObservedProcess& process : processes_) {
    if (process.target && process.target->backend == backend && process.depth == 0) {
      ::kill(process.pid, SIGKILL);
    }
  }
}

// Stopping a machine takes long enough for a kernel to die of something else first.
void ProcessObserver::expect_restart(const BackendAddress& backend) {
  for (ObservedProcess& process : processes_) {
    if (process.target && process.target->backend == backend) {
      process.expected_cause = "several";
    }
  }
}

std::optional<std::string> ProcessObserver::expect_end_of_job(const Target& target,
                                                              std::string_view cause) {
  const auto job = slurm_jobs_.extract({target.backend, target.owner.session});
  if (job.empty()) {
    return std::nullopt;
  }
  for (ObservedProcess& process : processes_) {
    if (process.space && process.target.value().backend == target.backend &&
        process.target.value().owner.session == target.owner.session) {
      process.expected_cause = "several";
      truth_.namespaces[*process.space].machine = truth_.machines.size();
    }
  }
  const Duration now = scheduler_.now();
  truth_.machines.push_back(
      {.session = target, .requested = now, .started = now, .ending = now, .cause = cause});
  truth_.machines.back().session.owner.child.reset();
  return job.mapped();
}

void ProcessObserver::expect_stop(const std::string& session) {
  for (ObservedProcess& process : processes_) {
    process.asked_to_stop |= process.target && process.target->owner.session == session;
  }
}

std::vector<std::string> ProcessObserver::survivors() const {
  std::set<std::string> found;
  for (const ObservedProcess& process : processes_) {
    if (const auto used = used_families_.find(process.family);
        used != used_families_.end() && process.depth > 0) {
      found.insert(std::string(process.space ? "a kernel of " : "a supervisor of ") +
                   used->second.owner.name() + " is still running");
    }
  }
  return {found.begin(), found.end()};
}

} // namespace holdfast::faults
