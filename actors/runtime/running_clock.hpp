#pragma once

#include "actors/runtime/world.hpp"

namespace holdfast {

/// The services that machines get: the world's, with a clock that stands still while this process
/// does. A host that was stopped has heard nothing, but that says nothing against its links.
class RunningClock final : public Services {
public:
  explicit RunningClock(World& world) : world_(world) {}

  [[nodiscard]] Time now() const override;
  /// What the world's clock will show at `time`, unless the process is stopped before that.
  [[nodiscard]] Time in_world_time(Time time) const { return time + stopped_for_; }

  /// A stop of the process shows as a late heartbeat. The heartbeat runs while any actor waits.
  void begin_waiting();
  void end_waiting() { --waiting_; }
  void stop_heartbeat();

  [[nodiscard]] Time boot_time() const override { return world_.boot_time(); }
  [[nodiscard]] WallTime wall_time() const override { return world_.wall_time(); }
  std::uint64_t random() override { return world_.random(); }
  RecordStore& records() override { return world_.records(); }
  std::string choose_engine(const Target& target) override { return world_.choose_engine(target); }
  void record(Event event) override { world_.record(std::move(event)); }
  void warn(std::string_view message) override { world_.warn(message); }

private:
  void beat();

  World& world_;
  std::unique_ptr<Alarm> heartbeat_;
  bool beating_ = false;
  std::size_t waiting_ = 0;
  mutable Time last_seen_;
  mutable Duration stopped_for_{};
};

} // namespace holdfast
