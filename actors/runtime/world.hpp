#pragma once

#include "actors/common/services.hpp"
#include "protocol/backends/failure.hpp"
#include "protocol/schema/request.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

namespace holdfast {

/// The runner, to be started on a backend.
struct Command {
  Target target;
  std::string python;
  /// On `files`, stdin ends after `input`; on `stream` it stays open for `Process::write`.
  Wire wire = Wire::stream;
  /// The first line of stdin, which is static, and the frames that follow it.
  std::string_view program;
  std::string input;
  /// How long its first answer may take, for a backend that wants to know.
  Duration timeout{};
  /// It is one of many attempts to find a running cell again, and not the start of a call.
  bool mid_cell = false;
  /// That of the history's record.
  std::string engine;
  MachineUse machine = MachineUse::existing;
  /// The engine's, which outlive the command. A backend's script needs them.
  const Settings* settings = nullptr;
  /// If set, a login shell runs this in place of the runner.
  std::string shell_command;
};

/// Never called from inside `World::start` or a method of `Process`, nor once that is destroyed.
struct ProcessListener {
  std::function<void(std::string)> on_stdout;
  /// Once, after the last `on_stdout`.
  std::function<void(CommandExit)> on_exit;
};

/// A started command. Destroying it closes its stdin and ends the transport's local process.
class Process {
public:
  virtual ~Process() = default;
  /// Never blocks. Bytes for a command that has ended are dropped.
  virtual void write(std::string bytes) = 0;
  /// The link went silent: later commands must not share its connection.
  virtual void distrust() = 0;
};

/// A callback that runs once at the time last set, unless cancelled or destroyed before.
class Alarm {
public:
  virtual ~Alarm() = default;
  virtual void set(Time when) = 0;
  virtual void cancel() = 0;
};

/// An actor with mail.
class Runnable {
public:
  /// Handles up to `messages` messages. The actor is scheduled again if it has more.
  void run(std::size_t messages) const;
  /// Stable within a simulated run; lets a scheduler give actors priorities.
  [[nodiscard]] std::uint64_t actor_id() const;

private:
  friend class Coordinator;
  Runnable(void* job, void* unit) : job_(job), unit_(unit) {}

  // Untyped so that a world need not include CAF.
  void* job_;
  void* unit_;
};

/// The seam: all that the actors know of what is outside them. One thread uses it.
class World : public Services {
public:
  /// Runs `actor` later, exactly once, and before the `Engine` is destroyed (see `drain`).
  virtual void schedule(Runnable actor) = 0;
  /// Runs scheduled actors now, until none is left. Delivers no I/O and no alarm.
  virtual void drain() = 0;

  virtual std::unique_ptr<Alarm> make_alarm(std::function<void()> ring) = 0;
  /// Never throws: a command that can't be launched exits with `launched` false.
  virtual std::unique_ptr<Process> start(Command command, ProcessListener listener) = 0;

  /// Runs `job`, which may wait for the state directory, where that holds up nothing else. Jobs of
  /// one `lane` run in order. `done`, if there is one, follows on the world's thread.
  virtual void run_store_job(const std::string& lane, std::function<void()> job,
                             std::function<void()> done) = 0;

  /// An actor ended abnormally, which is a bug in Holdfast. If that is `contained`, one owner's
  /// calls fail and the engine goes on; otherwise all calls would hang.
  virtual void actor_failed(std::string_view reason, bool contained) = 0;
};

} // namespace holdfast
