#pragma once

#include "protocol/base/event.hpp"
#include "protocol/base/time.hpp"
#include "protocol/schema/record_store.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace holdfast {

struct Target;

/// The part of the seam that answers at once, which state machines may therefore call.
class Services {
public:
  virtual ~Services() = default;

  /// For deadlines. The one that machines get leaves out time when the host was not running.
  [[nodiscard]] virtual Time now() const = 0;
  /// Goes on while the host is stopped or asleep, as time does on the far side. It never jumps.
  [[nodiscard]] virtual Time boot_time() const = 0;
  [[nodiscard]] virtual WallTime wall_time() const = 0;
  /// Unpredictable in the real world: ids and tokens come from it.
  virtual std::uint64_t random() = 0;

  /// Its methods may block, so machines call them only inside a job of `StoreJobs`.
  virtual RecordStore& records() = 0;

  /// The Docker or Kubernetes context that a new history of `target` would use. Empty if its
  /// address says it all.
  virtual std::string choose_engine(const Target& /*target*/) { return {}; }

  virtual void record(Event event) = 0;
  /// Something that an operator should read. `message` is already cleaned.
  virtual void warn(std::string_view message) = 0;
};

} // namespace holdfast
