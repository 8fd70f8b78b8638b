#pragma once

#include "tools/holdfast/runtime/runtime.hpp"

namespace holdfast::cli {

/// The work behind `copy_from`. It starts once both sessions have ended their earlier cells.
class SessionCopy : public std::enable_shared_from_this<SessionCopy> {
public:
  struct Order {
    Target from;
    Target to;
    /// Without it, a target that holds state is refused.
    bool replace = false;
    /// A model that names no known session is told of this one.
    Owner default_session;
  };

  struct Outcome {
    bool failed = false;
    /// For a model.
    std::string text;
  };

  SessionCopy(Runtime& runtime, Order order) : runtime_(runtime), order_(std::move(order)) {}

  void on_source_free();
  /// `done` is called once there is an outcome.
  void on_target_free(std::function<void()> done);
  void cancel();

  [[nodiscard]] const Target& source() const { return order_.from; }
  [[nodiscard]] const std::optional<Outcome>& outcome() const { return outcome_; }
  /// Why a cell did not run while there is no outcome, and what to do.
  [[nodiscard]] std::string unfinished_text() const;

private:
  void check_sessions();
  void copy();
  void conclude(Outcome outcome);

  Runtime& runtime_;
  Order order_;
  bool source_free_ = false;
  std::function<void()> done_;
  std::optional<CallId> asked_;
  std::optional<Outcome> outcome_;
};

} // namespace holdfast::cli
