#include "actors/real/real_world.hpp"

#include "actors/real/io/streams.hpp"
#include "actors/real/log.hpp"
#include "actors/real/modal/bridge.hpp"
#include "actors/real/process/child.hpp"
#include "actors/real/process/client_process.hpp"
#include "actors/real/process/host_command.hpp"
#include "actors/real/process/ssh_pool.hpp"
#include "actors/real/state/file_record_store.hpp"
#include "actors/real/state/spill.hpp"
#include "actors/real/state/trace.hpp"
#include "protocol/model/serial.hpp"
#include "protocol/wire/runner_program.hpp"

#include <array>
#include <csignal>

namespace holdfast {
namespace {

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

/// A thread that blocks SIGCHLD, as the library's does, leaves that signal to somebody else.
ExitNotice exit_notice() {
  sigset_t blocked;
  ::pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  return ::sigismember(&blocked, SIGCHLD) == 1 ? ExitNotice::polling : ExitNotice::sigchld;
}

/// Over a network, the bytecode could take longer to send than it saves.
std::string_view program_for(const Command& command) {
  const bool starts_here =
      command.target.backend.kind == BackendKind::local && command.program == full_runner_program();
  return starts_here ? compiled_runner_program() : command.program;
}

Launch launch_of(Command command) {
  const auto& backend = command.target.backend;
  Launch launch{.argv = transport_argv(backend, command.python),
                .input = std::move(command.input),
                .input_stays_open = command.wire == Wire::stream};
  if (backend.kind == BackendKind::docker) {
    // The address decides, not this host's environment: its record may come from another host.
    launch.environment["DOCKER_HOST"] =
        backend.context.empty() ? std::nullopt : std::optional(backend.context);
    launch.ending = Ending::terminate;
  } else if (backend.kind == BackendKind::modal) {
    launch.argv = through_modal_bridge(backend_name(backend), launch.argv);
  }
  return launch;
}

} // namespace

struct RealWorld::Parts {
  explicit Parts(const Options& options)
      : directory(options.state_dir),
        trace(loop, directory, options.trace_file, to_hex(entropy.next(), 8)) {}

  Entropy entropy;
  EventLoop loop;
  Reaper reaper{loop, exit_notice()};
  SshPool ssh{reaper};
  StateDirectory directory;
  FileRecordStore records{directory};
  Trace trace;
  ClientExecutor client_executor;
  std::optional<std::string> actor_failure;
};

RealWorld::RealWorld(Options options) {
  fill_standard_fds();
  parts_ = std::make_unique<Parts>(options);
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

void RealWorld::set_client_executor(ClientExecutor executor) {
  parts_->client_executor = std::move(executor);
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
  } catch (const UsageError& error) {
    return refuse_command(loop, error.what(), std::move(listener));
  }
  command.input.insert(0, program_for(command));
  switch (command.target.backend.kind) {
  case BackendKind::ssh:
    return parts_->ssh.start(std::move(command), std::move(listener));
  case BackendKind::client:
    return start_on_client(loop, parts_->client_executor, std::move(command), std::move(listener));
  case BackendKind::modal:
  case BackendKind::local:
  case BackendKind::docker:
  case BackendKind::cmd:
    break;
  }
  return std::make_unique<Child>(parts_->reaper, launch_of(std::move(command)),
                                 std::move(listener));
}

RecordStore& RealWorld::records() {
  return parts_->records;
}

std::string RealWorld::save_spill(std::string_view cell_id, std::string_view text) {
  try {
    return write_spill(parts_->directory, cell_id, text);
  } catch (const StoreError& error) {
    log(LogLevel::warn, std::string("the full output was not saved: ") + error.what());
    return {};
  }
}

void RealWorld::record(Event event) {
  parts_->trace.record(std::move(event));
}

void RealWorld::warn(std::string_view message) {
  log(LogLevel::warn, message);
}

void RealWorld::actor_failed(std::string_view reason) {
  if (!parts_->actor_failure) {
    parts_->actor_failure = "an actor failed, which is a bug in Holdfast: " + std::string(reason);
    log(LogLevel::error, *parts_->actor_failure);
  }
  stop();
}

} // namespace holdfast
