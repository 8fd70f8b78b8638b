#pragma once

#include "actors/common/services.hpp"

#include <optional>
#include <string>
#include <utility>

namespace holdfast {

/// The decisions of one actor: messages in, effects out through a port.
template <class Inbox> class Machine {
public:
  virtual ~Machine() = default;

  virtual void handle(Inbox message) = 0;
  /// When it next needs a `Tick`.
  [[nodiscard]] virtual std::optional<Time> next_wake() const = 0;
  /// True if its next wake is only to tidy up, so that it does not matter how time passes.
  [[nodiscard]] virtual bool resting() const { return false; }
  /// True once it has sent its last message.
  [[nodiscard]] virtual bool stopped() const = 0;
  /// One line for the report on a run that is stuck.
  [[nodiscard]] virtual std::string waiting_for() const = 0;
};

inline std::optional<Time> earliest(std::optional<Time> one, std::optional<Time> other) {
  return !one || (other && *other < *one) ? other : one;
}

/// Writes one actor's lines of the history.
class HistoryWriter {
public:
  HistoryWriter(Services& services, std::string_view actor, std::string owner)
      : services_(services), actor_(actor), owner_(std::move(owner)) {}

  void note(std::string_view what, const std::string& cell = {}, Facts facts = {}) const {
    services_.record({actor_, what, owner_, cell, std::move(facts)});
  }

  [[nodiscard]] const std::string& owner() const { return owner_; }

private:
  Services& services_;
  std::string_view actor_;
  std::string owner_;
};

} // namespace holdfast
