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
  void distrust() override { link_.shared_connections_.erase(host_); }

private:
  ModelLink& link_;
  Channel& channel_;
  HostLife host_;
};

ModelLink::ModelLink(Universe& universe, BackendAddress address,
                     std::function<FarEnd&(Channel&)> accept)
    : universe_(universe), address_(std::move(address)), accept_(std::move(accept)),
      latency_(universe.dice.pick<Duration>({20us, 200us, 2ms, 30ms})),
      connect_time_(universe.dice.pick<Duration>({100us, 10ms, 150ms})) {}

std::unique_ptr<Process> ModelLink::start(HostLife host, Command command,
                                          ProcessListener listener) {
  std::size_t connection = ++connections_;

  if (address_.kind == BackendKind::ssh && (shared_connections_.contains(host) || !refusal({}))) {
    connection = shared_connections_.try_emplace(host, connection).first->second;
  }
  return std::make_unique<Handle>(*this, open(std::move(command), std::move(listener), connection),
                                  host);
}

Channel& ModelLink::open(Command command, ProcessListener listener, std::size_t connection) {
  std::erase_if(open_, [](const Channel* channel) { return channel->finished(); });
  open_.push_back(
      &channels_.emplace_back(*this, std::move(command), std::move(listener), connection));
  return channels_.back();
}

void ModelLink::strike(const Fault& fault) {
  using enum Fault::Kind;
  const Duration lasts = duration_of(fault);
  const Duration until = universe_.now() + lasts;
  constexpr std::array<std::pair<Fault::Kind, Spell Spells::*>, 12> spell_of{
      {{ssh_drop, &Spells::refusing},
       {connection_refused, &Spells::refusing},
       {ssh_stall, &Spells::stalled},
       {container_pause, &Spells::paused},
       {container_restart, &Spells::stopped},
       {container_remove, &Spells::removed},
       {reply_lost, &Spells::lose_reply},
       {late_request, &Spells::delay_request},
       {repeated_request, &Spells::repeat_request},
       {truncated_output, &Spells::truncate},
       {split_output, &Spells::split},
       {noisy_output, &Spells::noisy}}};
  for (const auto& [kind, spell] : spell_of) {
    if (kind == fault.kind) {
      (spells_.*spell).cast(until);
    }
  }
  if (fault.kind == ssh_drop || fault.kind == container_restart || fault.kind == container_remove) {
    cut_all();
  } else if (fault.kind == ssh_blackhole) {
    dead_connections_ = connections_;
  } else if (fault.kind == ssh_stall || fault.kind == container_pause) {
    universe_.scheduler.after(lasts, [this] { pump_all(); });
  } else if (fault.kind == late_request || fault.kind == repeated_request) {
    request_delay_ = std::min<Duration>(lasts, 60s);
  }
}

void ModelLink::heal() {
  spells_ = {};
  universe_.scheduler.urgently([this] { pump_all(); });
}

void ModelLink::cut_all() {
  shared_connections_.clear();
  for (Channel* channel : open_) {
    channel->cut(drop_exit());
  }
}

void ModelLink::pump_all() {
  for (Channel* channel : std::vector(open_)) {
    channel->pump();
  }
}

bool ModelLink::blocks(std::size_t connection) const {
  return connection <= dead_connections_ || spells_.stalled.holds(universe_.now()) || paused();
}

// The words and exit codes are those of the real programs, which the host has to read.
std::optional<CommandExit> ModelLink::refusal(std::size_t connection) const {
  if (std::ranges::any_of(shared_connections_,
                          [&](const auto& shared) { return shared.second == connection; }) &&
      established_.contains(connection)) {
    return std::nullopt;
  }
  const Duration now = universe_.now();
  const bool docker = address_.kind == BackendKind::docker;
  if (docker && spells_.removed.holds(now)) {
    return CommandExit{1, true, "Error: No such container: box\n"};
  }
  if (docker && (spells_.stopped.holds(now) || paused())) {
    return CommandExit{1, true,
                       std::string("Error response from daemon: Container box is ") +
                           (paused() ? "paused\n" : "not running\n")};
  }
  if (!spells_.refusing.holds(now) && !spells_.stopped.holds(now) && !spells_.removed.holds(now)) {
    return std::nullopt;
  }
  if (docker) {
    return CommandExit{1, true, "Cannot connect to the Docker daemon. Is it running?\n"};
  }
  return address_.kind == BackendKind::client || address_.kind == BackendKind::local
             ? drop_exit()
             : CommandExit{255, true, "ssh: connect to host box port 22: Connection refused\n"};
}

CommandExit ModelLink::drop_exit() const {
  if (address_.kind == BackendKind::ssh) {
    return {255, true, "client_loop: send disconnect: Broken pipe\n"};
  }
  if (address_.kind == BackendKind::docker && universe_.dice.one_in(2)) {
    return {0}; // It asks the engine for the exit code of a command that has none yet.
  }
  return address_.kind == BackendKind::client ? CommandExit{-1, true, "connection lost"}
                                              : CommandExit{137};
}

} // namespace holdfast::faults
