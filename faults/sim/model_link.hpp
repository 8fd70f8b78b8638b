#pragma once

#include "faults/sim/universe.hpp"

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
  Channel(ModelLink& link, Command command, ProcessListener listener, std::size_t connection);

  [[nodiscard]] const Target& target() const { return target_; }

  // From the host.
  void write(std::string bytes) { post(up_, std::move(bytes), false); }
  void hang_up();

  // From the far side.
  void print(std::string bytes);
  void exit(CommandExit exit = {});

  // From faults.
  /// The host is told at once. Some of what was on its way still arrives.
  void cut(CommandExit exit);
  /// Delivers whatever is due and no longer held.
  void pump();
  [[nodiscard]] bool finished() const { return !host_listens_ && up_.parcels.empty(); }

private:
  struct Parcel {
    Duration due;
    std::string bytes;
    /// The end of stdin, or the exit.
    bool last = false;
  };

  struct Lane {
    std::list<Parcel> parcels;
    bool ended = false;
  };

  void post(Lane& lane, std::string bytes, bool last);
  void post_output(std::string bytes);
  void deliver_up(Parcel parcel);
  void deliver_down(Parcel parcel);
  /// Ends the command if the machine turns its connection away.
  bool is_refused();
  bool connect();
  bool arrive_late();

  ModelLink& link_;
  Universe& universe_;
  Target target_;
  Wire wire_;
  ProcessListener listener_;
  std::size_t connection_;
  Lane up_;
  Lane down_;
  FarEnd* far_end_ = nullptr;
  CommandExit exit_;
  /// A `client` backend gives all output at the end.
  std::string gathered_;
  bool host_listens_ = true;
  bool was_cut_ = false;
  /// Docker's engine refuses for a container, and a stalled link holds that up too.
  bool engine_unheard_ = false;
  bool muted_ = false;
  /// Its reply is lost, and so is its exit code.
  bool awaits_cut_ = false;
};

/// The way to one machine, in the manner of its transport, and what can go wrong on it.
class ModelLink {
public:
  /// `accept` starts the far end of a command that has got through.
  ModelLink(Universe& universe, BackendAddress address, std::function<FarEnd&(Channel&)> accept);

  std::unique_ptr<Process> start(HostLife host, Command command, ProcessListener listener);
  /// Takes the link's part in any fault.
  void strike(const Fault& fault);
  void heal();

  [[nodiscard]] bool paused() const { return spells_.paused.holds(universe_.now()); }
  /// Commands that their host has not let go of.
  [[nodiscard]] std::size_t held_commands() const { return held_commands_; }

private:
  friend class Channel;
  class Handle;

  struct Spells {
    Spell refusing;
    Spell stopped;
    Spell removed;
    Spell stalled;
    Spell paused;
    Spell lose_reply;
    Spell delay_request;
    Spell repeat_request;
    Spell truncate;
    Spell split;
    Spell noisy;
  };

  Channel& open(Command command, ProcessListener listener, std::size_t connection);
  [[nodiscard]] bool blocks(std::size_t connection) const;
  [[nodiscard]] std::optional<CommandExit> refusal(std::size_t connection) const;
  [[nodiscard]] CommandExit drop_exit() const;
  void cut_all();
  void pump_all();

  Universe& universe_;
  BackendAddress address_;
  std::function<FarEnd&(Channel&)> accept_;
  Duration latency_;
  Duration connect_time_;
  Spells spells_;
  Duration request_delay_{};
  std::deque<Channel> channels_;
  std::vector<Channel*> open_;
  /// An ssh host sends its commands over one connection until it distrusts that.
  std::map<HostLife, std::size_t> shared_connections_;
  /// A server that refuses new connections goes on serving these.
  std::set<std::size_t> established_;
  std::size_t connections_ = 0;
  /// Those up to this number lead nowhere, for good.
  std::size_t dead_connections_ = 0;
  std::size_t held_commands_ = 0;
};

} // namespace holdfast::faults
