#include "actors/platform/real_world.hpp"

#include "actors/platform/io/streams.hpp"
#include "actors/platform/log.hpp"
#include "actors/platform/modal/bridge.hpp"
#include "actors/platform/process/child.hpp"
#include "actors/platform/process/client_process.hpp"
#include "actors/platform/process/docker_engines.hpp"
#include "actors/platform/process/host_command.hpp"
#include "actors/platform/process/kube_contexts.hpp"
#include "actors/platform/process/ssh_pool.hpp"
#include "actors/platform/state/file_record_store.hpp"
#include "actors/platform/state/machine_records.hpp"
#include "actors/platform/state/store_threads.hpp"
#include "actors/platform/state/trace.hpp"
#include "protocol/backends/backend_spec.hpp"
#include "protocol/backends/shell_words.hpp"
#include "protocol/backends/tool_script.hpp"
#include "protocol/base/serial.hpp"
#include "protocol/wire/runner_program.hpp"

#include <array>
#include <csignal>

namespace holdfast {

/// The system's randomness, fetched for many cells at a time.
class Entropy {
public:
  std::uint64_t next() {
    if (left_ == 0) {
      checked(::getentropy(pool_.data(), sizeof pool_));
      left_ = pool_.size();
    }
    return pool_.at(--left_);
  }

private:
  std::array<std::uint64_t, 32> pool_{};
  std::size_t left_ = 0;
};

namespace {

/// A thread that blocks SIGCHLD, as the library's does, leaves that signal to somebody else.
ExitNotice exit_notice() {
  sigset_t blocked;
  ::pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  return ::sigismember(&blocked, SIGCHLD) == 1 ? ExitNotice::polling : ExitNotice::sigchld;
}

/// A local kernel gets the runner as bytecode. Over a network, that could take longer to send than
/// it saves.
std::string_view program_for(const Command& command) {
  const bool starts_here =
      !traits_of(command.target.backend).remote &&
      (command.program == runner::spawn_program() || command.program == runner::once_program());
  return starts_here ? runner::compiled_program() : command.program;
}

/// With `via`, the command becomes one for that host.
void put_script_first(Command& command) {
  command.input.insert(0, script_line({command.target, *command.settings, command.python,
                                       command.engine, command.machine}));
  if (!command.target.backend.via.empty()) {
    command.target.backend = via_backend(command.target.backend);
    command.shell_command = "sh -c " + quote_word(script_reader);
  }
}

Launch launch_of(Command command, DockerEngines& engines) {
  const auto& backend = command.target.backend;
  const bool scripted = runs_script(backend);
  Launch launch{
      .argv = scripted ? Argv{"sh", "-c", script_reader} : transport_argv(backend, command.python),
      .ending = spec_of(backend).script != nullptr ? Ending::terminate : Ending::patiently,
      .input = std::move(command.input),
      .input_stays_open = command.wire == Wire::stream};
  if (spec_of(backend).context == AddressContext::docker_host) {
    launch.environment =
        engines.environment_for(command.target, std::string(context_in(backend, command.engine)));
  } else if (backend.kind == BackendKind::modal) {
    launch.argv = through_modal_bridge(backend_name(backend), launch.argv);
  }
  return launch;
}

} // namespace

struct RealWorld::Parts {
  Parts(World& world, const Options& options)
      : ssh(reaper, options.ssh_keeping, options.state_dir), directory(options.state_dir),
        state_jobs(world),
        trace(loop, store_threads, directory, options.trace_file, to_hex(entropy.next(), 8)) {}

  Entropy entropy;
  EventLoop loop;
  Reaper reaper{loop, exit_notice()};
  SshPool ssh;
  StateDirectory directory;
  FileRecordStore files{directory};
  MachineRecords records{files, directory};
  StateJobs state_jobs;
  DockerEngines engines;
  /// Declared after all that its jobs use, so that it is destroyed first. The trace waits for its
  /// own jobs.
  StoreThreads store_threads;
  Trace trace;
  ClientExecutor client_executor;
  std::optional<std::string> actor_failure;
};

RealWorld::RealWorld(Options options) {
  fill_standard_fds();
  parts_ = std::make_unique<Parts>(*this, options);
}

RealWorld::~RealWorld() = default;

void RealWorld::run() {
  parts_->loop.run();
  if (parts_->actor_failure) {
    throw std::logic_error(*parts_->actor_failure);
  }
}

void RealWorld::stop() {
  parts_->loop.stop();
}

void RealWorld::post(std::function<void()> job) {
  parts_->loop.post(std::move(job));
}

std::unique_ptr<Activity> RealWorld::watch_signals(const std::vector<int>& signals,
                                                   std::function<void(int)> on_signal) {
  return parts_->loop.watch_signals(signals, std::move(on_signal));
}

std::unique_ptr<Input> RealWorld::read_from(int fd, InputListener listener) {
  return make_input(parts_->loop, fd, std::move(listener));
}

std::unique_ptr<Output> RealWorld::write_to(int fd, OutputListener listener) {
  return make_output(parts_->loop, fd, std::move(listener));
}

std::unique_ptr<Activity> RealWorld::run_command(HostCommand command,
                                                 std::function<void(HostCommandResult)> done) {
  return run_host_command(parts_->reaper, std::move(command), std::move(done));
}

Reaper& RealWorld::reaper() {
  return parts_->reaper;
}

void RealWorld::set_client_executor(ClientExecutor executor) {
  parts_->client_executor = std::move(executor);
}

StateJobs& RealWorld::state_jobs() {
  return parts_->state_jobs;
}

std::vector<SessionInfo> RealWorld::sessions() {
  return parts_->records.sessions(wall_time());
}

void RealWorld::list_sessions(
    Duration patience,
    std::function<void(const std::vector<SessionInfo>&, const StateJobs::Failure&)> done) {
  const auto found = std::make_shared<std::vector<SessionInfo>>();
  state_jobs().run(
      "sessions",
      [found, &records = parts_->records, now = wall_time()] { *found = records.sessions(now); },
      patience,
      [found, done = std::move(done)](const StateJobs::Failure& failure) {
        // A job that was given up may still be writing to its list.
        done(failure ? std::vector<SessionInfo>{} : std::move(*found), failure);
      });
}

void RealWorld::schedule(Runnable actor) {
  parts_->loop.schedule(actor);
}

void RealWorld::drain() {
  parts_->loop.drain();
}

Time RealWorld::now() const {
  return EventLoop::now();
}

Time RealWorld::boot_time() const {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return Time(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

WallTime RealWorld::wall_time() const {
  return std::chrono::floor<WallTime::duration>(std::chrono::system_clock::now());
}

std::unique_ptr<Alarm> RealWorld::make_alarm(std::function<void()> ring) {
  return parts_->loop.make_alarm(std::move(ring));
}

std::uint64_t RealWorld::random() {
  return parts_->entropy.next();
}

std::unique_ptr<Process> RealWorld::start(Command command, ProcessListener listener) {
  auto& loop = parts_->loop;
  try {
    // A record is a file that anybody may have edited, and its address ends up in a command.
    command.target.backend.kind = parse_backend(command.target.backend.uri).kind;
    command.input.insert(0, program_for(command));
    if (runs_script(command.target.backend)) {
      put_script_first(command);
    }
  } catch (const UsageError& error) {
    return refuse_command(loop, error.what(), std::move(listener));
  }
  if (traits_of(command.target.backend).run_by_caller) {
    return start_on_client(loop, parts_->client_executor, std::move(command), std::move(listener));
  }
  if (command.target.backend.kind == BackendKind::ssh) {
    return parts_->ssh.start(std::move(command), std::move(listener));
  }
  return std::make_unique<Child>(parts_->reaper, launch_of(std::move(command), parts_->engines),
                                 std::move(listener));
}

RecordStore& RealWorld::records() {
  return parts_->records;
}

void RealWorld::run_store_job(const std::string& lane, std::function<void()> job,
                              std::function<void()> done) {
  parts_->store_threads.run(
      lane, [&loop = parts_->loop, job = std::move(job), done = std::move(done)]() mutable {
        job();
        if (done) {
          loop.post(std::move(done));
        }
      });
}

std::string RealWorld::choose_engine(const Target& target) {
  if (target.backend.kind == BackendKind::k8s || target.backend.kind == BackendKind::k8s_run) {
    return choose_kube_context(target.backend, random());
  }
  return DockerEngines::choose(target);
}

void RealWorld::record(Event event) {
  parts_->trace.record(std::move(event));
}

void RealWorld::warn(std::string_view message) {
  log(LogLevel::warn, message);
}

void RealWorld::actor_failed(std::string_view reason, bool contained) {
  const std::string message = "an actor failed, which is a bug in Holdfast: " + std::string(reason);
  if (!parts_->actor_failure) {
    log(LogLevel::error, message);
  }
  if (!contained) {
    parts_->actor_failure = parts_->actor_failure.value_or(message);
    stop();
  }
}

} // namespace holdfast
