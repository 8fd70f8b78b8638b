// How a conversation holds its cells back until a copy into its session has ended.

#include "tools/holdfast/mcp/conversation.hpp"

#include <utility>

namespace holdfast::cli {

bool Conversation::settle_copy() {
  OpenCall& call = cells_.front();
  call.asked.reset();
  const auto wanted = std::exchange(call.copy, nullptr);
  // The same call again waits for the copy that the first one began.
  if (wanted ? !copy_ || copy_->source() != wanted->source() : call.request.reset) {
    drop_copy();
    copy_ = wanted;
    if (copy_) {
      copy_->on_target_free([this] { serve_next_cell(); });
    }
  }
  if (!copy_) {
    return true;
  }
  // The copy brings a new kernel, which a reset would end.
  call.request.reset = false;
  const std::optional<SessionCopy::Outcome> outcome = copy_->outcome();
  if (outcome) {
    copy_.reset();
  }
  if (outcome && !outcome->failed) {
    copy_note_ = outcome->text;
    return true;
  }
  if (!outcome && runtime_.world().now() < call.deadline) {
    copy_alarm_->set(call.deadline);
    return false;
  }
  turn_away_first_cell(outcome ? ErrorCode::start_failed : ErrorCode::busy,
                       outcome ? outcome->text : copy_->unfinished_text());
  copy_alarm_->set(runtime_.world().now());
  return false;
}

void Conversation::drop_copy() {
  if (const auto copy = std::exchange(copy_, nullptr)) {
    copy->cancel();
  }
}

} // namespace holdfast::cli
