#pragma once

#include "actors/session/session_context.hpp"
#include "actors/session/transcript.hpp"
#include "actors/session/waiters.hpp"
#include "actors/session/whole_streams.hpp"

namespace holdfast {

/// What has come of a cell that a turn follows. Text is shown to the `audience` as it arrives.
class CellOutput {
public:
  CellOutput() = default;
  /// For the cell that `order` sent, whose caller may want all of the output.
  explicit CellOutput(const Execute& order) : caller_(order.call), whole_(order.whole_output) {}

  void add(std::vector<Frame> events, const SessionContext& context, const Waiters& audience);
  void set_tool_calls(std::uint64_t dispatched) { tool_calls_ = dispatched; }

  /// Whether any of the cell's events have arrived.
  [[nodiscard]] bool started() const { return transcript_.has_value(); }
  [[nodiscard]] std::optional<std::uint64_t> execution_count() const;

  /// Puts what there is so far in the result of a cell that is still running.
  void fill(Result& result, const SessionContext& context);
  /// Like `fill`, for a cell whose job has ended. If the output was cut, returns all of it.
  std::string finish(Result& result, const SessionContext& context, const Waiters& audience);

private:
  /// Returns whether the output had to be cut.
  bool copy_to(Result& result, const SessionContext& context) const;

  [[nodiscard]] Transcript::Listener show_to(const Waiters& audience, SessionPort& port) const;

  CallId caller_{};
  std::shared_ptr<const WholeOutput> whole_;
  /// Serves that caller in place of the transcript, which keeps only the ends of a long text.
  std::unique_ptr<WholeStreams> streams_;
  std::optional<Transcript> transcript_;
  Time started_at_;
  std::uint64_t tool_calls_ = 0;
  bool reported_running_ = false;
};

} // namespace holdfast
