#include "protocol/render/result_texts.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/render/model_text.hpp"

namespace holdfast {

ResultTexts::ResultTexts(const Settings& settings)
    : limit_(std::min(settings.max_output_bytes, limits::model_text_bytes)),
      secrets_(secrets_to_mask(settings, {})) {}

std::string ResultTexts::text_of(const Result& result, const Target& target) {
  const Telling telling{.owner = target.owner};
  const bool goes_on = result.status == Status::running || may_have_left_its_cell(result);
  if (!goes_on && !running_.contains(target)) {
    return ModelText(result, telling, secrets_).within(limit_);
  }
  // Callers need never come back for a cell. To forget one costs only some repeated lines.
  if (running_.size() >= limits::remembered_sessions && !running_.contains(target)) {
    running_.erase(running_.begin());
  }
  const Result unseen = running_[target].take_new(result);
  if (!goes_on) {
    running_.erase(target);
  }
  return ModelText(unseen, telling, secrets_).within(limit_);
}

} // namespace holdfast
