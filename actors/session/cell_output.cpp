#include "actors/session/cell_output.hpp"

namespace holdfast {

Transcript::Listener CellOutput::show_to(const Waiters& audience, SessionPort& port) const {
  return [this, &audience, &port](OutputStream stream, std::string_view text) {
    for (const Waiter& waiter : audience) {
      if (!streams_ || waiter.call != caller_) {
        port.show(waiter.call, stream, text);
      }
    }
  };
}

void CellOutput::add(std::vector<Frame> events, const SessionContext& context,
                     const Waiters& audience) {
  if (!transcript_) {
    transcript_.emplace(context.mask.secrets());
    started_at_ = context.now();
    if (whole_) {
      streams_ =
          std::make_unique<WholeStreams>(context.port, caller_, whole_, context.mask.secrets());
    }
  }
  const Transcript::Listener show = show_to(audience, context.port);
  for (Frame& event : events) {
    if (streams_) {
      streams_->add(event);
    }
    transcript_->add(std::move(event), show);
  }
}

std::optional<std::uint64_t> CellOutput::execution_count() const {
  return transcript_ ? transcript_->execution_count() : std::nullopt;
}

void CellOutput::fill(Result& result, const SessionContext& context) {
  reported_running_ = true;
  copy_to(result, context);
}

bool CellOutput::copy_to(Result& result, const SessionContext& context) const {
  result.tool_calls_made = tool_calls_;
  if (!transcript_) {
    return false;
  }
  result.kernel.execution_count = execution_count().value_or(0);
  result.kernel.reused = result.kernel.execution_count > 1;
  result.duration = context.now() - started_at_;
  const bool cut = transcript_->fill(result, context.settings.max_output_bytes);
  if (cut && reported_running_) {
    result.output_parts.uncut = std::make_shared<const UncutOutput>(transcript_->uncut());
  }
  return cut;
}

std::string CellOutput::finish(Result& result, const SessionContext& context,
                               const Waiters& audience) {
  if (streams_) {
    streams_->finish();
  }
  if (transcript_) {
    transcript_->finish(show_to(audience, context.port));
  }
  return copy_to(result, context) ? transcript_->whole_output() : std::string{};
}

} // namespace holdfast
