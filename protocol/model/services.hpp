#pragma once

#include "protocol/model/event.hpp"
#include "protocol/model/time.hpp"
#include "protocol/record/record_store.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace holdfast {

/// The part of the seam that answers at once, which state machines may therefore call.
class Services {
public:
  virtual ~Services() = default;

  [[nodiscard]] virtual Time now() const = 0;
  [[nodiscard]] virtual WallTime wall_time() const = 0;
  /// Unpredictable in the real world: ids and tokens come from it.
  virtual std::uint64_t random() = 0;

  virtual RecordStore& records() = 0;
  /// Saves cut output and returns its path; empty, after a log line, if that fails.
  virtual std::string save_spill(std::string_view cell_id, std::string_view text) = 0;

  virtual void record(Event event) = 0;
  /// Something that an operator should read. `message` is already cleaned.
  virtual void warn(std::string_view message) = 0;
};

} // namespace holdfast
