#pragma once

#include "faults/sim/bottleneck.hpp"

#include <deque>
#include <list>
#include <set>

namespace holdfast::faults {

class ModelLink;

/// The far end of a command.
class FarEnd {
public:
  virtual ~FarEnd() = default;
  virtual void receive(std::string_view bytes) = 0;
  virtual void end_input() = 0;
};

/// One command's bytes on their way, in both directions. It lasts as long as the run.
class Channel {
public:
  Channel(ModelLink& link, HostLife host, Command command, ProcessListener listener,
          std::size_t connection);

  [[nodiscard]] Wire wire() const { return wire_; }
  [[nodiscard]] const Target& target() const { return target_; }

  [[nodiscard]] const std::string& engine() const { return engine_; }
  [[nodiscard]] MachineUse use() const { return use_; }
  /// Zero once the host has given the command up, or has seen it fail.
  [[nodiscard]] HostLife waiting_host() const {
    return host_listens_ && !was_cut_ ? host_ : HostLife{};
  }

  // These are called by the host's side.
  void write(std::string bytes) { post(up_, std::move(bytes), false); }
  void hang_up();
  void distrust() { seen().distrusted = true; }

  // These are called by the far side.
  void print(std::string bytes);
  void exit(CommandExit exit = {});

  // Breaks the link, as a fault does. The host is told at once, but some of its input may still
  // arrive.
  /// The host is told at once. Some of what was on its way still arrives.
  void cut(CommandExit exit);
  /// Delivers whatever is due and no longer held.
  void pump();
  [[nodiscard]] bool finished() const { return !host_listens_ && up_.empty(); }

private:
  struct Packet {
    Duration due;
    std::string bytes;
    /// This is the last one: going up it ends stdin, and going down it brings the exit.
    bool last = false;
    /// On a slow link: its size in bytes, and its position in the queue.
    std::size_t size = 0;
    std::uint64_t ticket = 0;
  };

  struct Lane final : Bottleneck::Sender {
    explicit Lane(Channel& its_channel) : channel(its_channel) {}

    [[nodiscard]] bool is_upload() const override { return this == &channel.up_; }
    [[nodiscard]] std::optional<std::uint64_t> first_ticket() const override;
    Duration send_first(std::optional<std::size_t> rate) override;
    /// Drops all that it holds.
    void reset(bool has_ended);
    [[nodiscard]] bool empty() const { return in_flight.empty() && queued.empty(); }

    Channel& channel;
    /// The packets in flight, and behind them those that wait for a slow link.
    std::list<Packet> in_flight;
    std::list<Packet> queued;
    bool ended = false;
  };

  Truth::Link& seen() { return simulation_.truth.links[number_]; }
  /// Sends `bytes`. `unseen` more go ahead of them, which take time on a slow link but are not
  /// delivered.
  void post(Lane& lane, std::string bytes, bool last, std::size_t unseen = 0);
  void enqueue(Lane& lane, std::string_view bytes, bool last, std::size_t unseen);
  void send(Lane& lane, Packet packet, Duration delay);
  void note_arrival(std::string_view bytes);
  void post_output(std::string bytes);
  void deliver_up(Packet packet);
  void deliver_down(Packet packet);
  /// Ends the command if the machine turns its connection away.
  bool is_refused();
  /// Ends the command if the backend's script does.
  bool is_answered_by_script();
  bool connect();
  bool arrive_late();

  ModelLink& link_;
  SimulationState& simulation_;
  Target target_;
  Wire wire_;
  std::string engine_;
  MachineUse use_;
  ProcessListener listener_;
  std::size_t connection_;
  HostLife host_;
  /// Its index in `Truth::links`.
  std::size_t number_;
  Lane up_{*this};
  Lane down_{*this};
  FarEnd* far_end_ = nullptr;
  CommandExit exit_;
  /// A `client` backend gives all output at the end.
  std::string gathered_;
  bool host_listens_ = true;
  bool was_cut_ = false;
  /// The command has not reached Docker's engine because the link is stalled, so the engine can't
  /// refuse it yet.
  bool engine_unheard_ = false;
  bool muted_ = false;
  bool frame_begun_ = false;
  /// `reply_lost` has hit this command, so its exit code is held back until the link is cut.
  bool awaits_cut_ = false;
};

/// The link to one machine, which behaves like its backend's transport, and the faults on it.
class ModelLink {
public:
  using Script = std::function<std::optional<CommandExit>(const Channel&)>;

  /// `accept` starts the far end of a command that has got through, unless `script` ends it.
  ModelLink(SimulationState& simulation, BackendAddress address, Script script,
            std::function<FarEnd&(Channel&)> accept);

  std::unique_ptr<Process> start(HostLife host, Command command, ProcessListener listener);
  /// Applies the effect that the fault has on the link, if it has one.
  void inject(const Fault& fault);
  void heal();
  void pump_all();

  /// How a command ends when its link breaks.
  [[nodiscard]] CommandExit drop_exit() const;
  [[nodiscard]] bool paused() const { return windows_.paused.holds(simulation_.now()); }
  /// How many commands their hosts have not yet closed.
  [[nodiscard]] std::size_t held_commands() const { return held_commands_; }

private:
  friend class Channel;
  class Handle;

  struct FaultWindows {
    FaultWindow refusing;
    FaultWindow stopped;
    FaultWindow removed;
    FaultWindow stalled;
    FaultWindow paused;
    FaultWindow lose_reply;
    FaultWindow delay_request;
    FaultWindow repeat_request;
    FaultWindow truncate;
    FaultWindow split;
    FaultWindow noisy;
    FaultWindow capped;
    FaultWindow exits_zero;
  };

  Channel& open(HostLife host, Command command, ProcessListener listener, std::size_t connection);
  [[nodiscard]] bool blocks(std::size_t connection) const;
  [[nodiscard]] std::optional<CommandExit> refusal(std::size_t connection) const;
  void cut_all(bool exit_zero);

  SimulationState& simulation_;
  BackendAddress address_;
  Script script_;
  std::function<FarEnd&(Channel&)> accept_;
  Duration latency_;
  Duration connect_time_;
  FaultWindows windows_;
  Duration request_delay_{};
  std::size_t output_cap_ = 0;
  Bottleneck bottleneck_{simulation_};
  std::deque<Channel> channels_;
  std::vector<Channel*> open_;
  /// An ssh host sends its commands over one connection until it distrusts that.
  std::map<HostLife, std::size_t> shared_connections_;
  /// A server that refuses new connections goes on serving these.
  std::set<std::size_t> established_;
  std::size_t connections_ = 0;
  /// Connections up to this number are blackholed for good.
  std::size_t dead_connections_ = 0;
  std::size_t held_commands_ = 0;
};

} // namespace holdfast::faults
