#include "faults/sim/model_link.hpp"

#include <algorithm>

namespace holdfast::faults {

using namespace std::chrono_literals;

class ModelLink::Handle final : public Process {
public:
  Handle(ModelLink& link, Channel& channel, HostLife host)
      : link_(link), channel_(channel), host_(host) {
    ++link_.held_commands_;
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() override {
    --link_.held_commands_;
    channel_.hang_up();
  }

  void write(std::string bytes) override { channel_.write(std::move(bytes)); }
  void distrust() override {
    link_.shared_connections_.erase(host_);
    channel_.distrust();
  }

private:
  ModelLink& link_;
  Channel& channel_;
  HostLife host_;
};

ModelLink::ModelLink(SimulationState& simulation, BackendAddress address, Script script,
                     std::function<FarEnd&(Channel&)> accept)
    : simulation_(simulation), address_(std::move(address)), script_(std::move(script)),
      accept_(std::move(accept)),
      latency_(simulation.prng.pick<Duration>({20us, 200us, 2ms, 30ms})),
      connect_time_(simulation.prng.pick<Duration>({100us, 10ms, 150ms})) {}

std::unique_ptr<Process> ModelLink::start(HostLife host, Command command,
                                          ProcessListener listener) {
  std::size_t connection = ++connections_;

  if (address_.kind == BackendKind::ssh && (shared_connections_.contains(host) || !refusal({}))) {
    connection = shared_connections_.try_emplace(host, connection).first->second;
  }
  return std::make_unique<Handle>(
      *this, open(host, std::move(command), std::move(listener), connection), host);
}

Channel& ModelLink::open(HostLife host, Command command, ProcessListener listener,
                         std::size_t connection) {
  std::erase_if(open_, [](const Channel* channel) { return channel->finished(); });
  open_.push_back(
      &channels_.emplace_back(*this, host, std::move(command), std::move(listener), connection));
  return channels_.back();
}

void ModelLink::inject(const Fault& fault) {
  using enum Fault::Kind;
  const Duration lasts = duration_of(fault);
  const Duration until = simulation_.now() + lasts;
  constexpr auto window_of = std::to_array<std::pair<Fault::Kind, FaultWindow FaultWindows::*>>(
      {{output_cap, &FaultWindows::capped},
       {drop_exits_zero, &FaultWindows::exits_zero},
       {ssh_drop, &FaultWindows::refusing},
       {connection_refused, &FaultWindows::refusing},
       {ssh_stall, &FaultWindows::stalled},
       {container_pause, &FaultWindows::paused},
       {container_restart, &FaultWindows::stopped},
       {container_remove, &FaultWindows::removed},
       {reply_lost, &FaultWindows::lose_reply},
       {late_request, &FaultWindows::delay_request},
       {repeated_request, &FaultWindows::repeat_request},
       {truncated_output, &FaultWindows::truncate},
       {split_output, &FaultWindows::split},
       {noisy_output, &FaultWindows::noisy}});
  for (const auto& [kind, window] : window_of) {
    if (kind == fault.kind) {
      (windows_.*window).extend_to(until);
    }
  }
  if (fault.kind == ssh_drop || fault.kind == container_restart || fault.kind == container_remove) {
    cut_all(false);
  } else if (fault.kind == drop_exits_zero) {
    cut_all(true);
  } else if (fault.kind == slow_link && address_.kind != BackendKind::local) {
    bottleneck_.narrow(fault.rate, until);
  } else if (fault.kind == output_cap) {
    output_cap_ = fault.bytes;
  } else if (fault.kind == ssh_blackhole) {
    dead_connections_ = connections_;
  } else if (fault.kind == ssh_stall || fault.kind == container_pause) {
    simulation_.scheduler.after(lasts, [this] { pump_all(); });
  } else if (fault.kind == late_request || fault.kind == repeated_request) {
    request_delay_ = std::min<Duration>(lasts, 60s);
  }
}

void ModelLink::heal() {
  windows_ = {};
  bottleneck_.heal();
  simulation_.scheduler.urgently([this] { pump_all(); });
}

void ModelLink::cut_all(bool exit_zero) {
  shared_connections_.clear();
  for (Channel* channel : open_) {
    channel->cut(exit_zero ? CommandExit{} : drop_exit());
  }
}

void ModelLink::pump_all() {
  for (Channel* channel : std::vector(open_)) {
    channel->pump();
  }
}

bool ModelLink::blocks(std::size_t connection) const {
  return connection <= dead_connections_ || windows_.stalled.holds(simulation_.now()) || paused();
}

// The words and exit codes are those of the real programs, which the host has to read.
std::optional<CommandExit> ModelLink::refusal(std::size_t connection) const {
  if (std::ranges::any_of(shared_connections_,
                          [&](const auto& shared) { return shared.second == connection; }) &&
      established_.contains(connection)) {
    return std::nullopt;
  }
  const Duration now = simulation_.now();
  const bool docker = address_.kind == BackendKind::docker;
  if (docker && windows_.removed.holds(now)) {
    return CommandExit{1, true, "Error: No such container: box\n"};
  }
  if (docker && (windows_.stopped.holds(now) || paused())) {
    return CommandExit{1, true,
                       std::string("Error response from daemon: Container box is ") +
                           (paused() ? "paused\n" : "not running\n")};
  }
  if (!windows_.refusing.holds(now) && !windows_.stopped.holds(now) &&
      !windows_.removed.holds(now)) {
    return std::nullopt;
  }
  if (traits_of(address_).makes_machines) {
    return CommandExit{1, true, "hf1-refused lasting Unable to contact the controller\n"};
  }
  if (docker) {
    return CommandExit{1, true, "Cannot connect to the Docker daemon. Is it running?\n"};
  }
  return address_.kind == BackendKind::client || address_.kind == BackendKind::local
             ? drop_exit()
             : CommandExit{255, true, "ssh: connect to host box port 22: Connection refused\r\n"};
}

CommandExit ModelLink::drop_exit() const {
  if (address_.kind == BackendKind::ssh) {
    return {255, true, "client_loop: send disconnect: Broken pipe\n"};
  }
  if (address_.kind == BackendKind::docker && simulation_.prng.one_in(2)) {
    return {0}; // It asks the engine for the exit code of a command that has none yet.
  }
  return address_.kind == BackendKind::client ? CommandExit{-1, true, "connection lost"}
                                              : CommandExit{137};
}

} // namespace holdfast::faults
