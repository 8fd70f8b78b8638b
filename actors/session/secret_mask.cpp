#include "actors/session/secret_mask.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/text/secrets_to_mask.hpp"

#include <algorithm>

namespace holdfast {

SecretMask::SecretMask(const Settings& settings)
    : settings_(settings), secrets_(secrets_to_mask(settings, {})) {}

void SecretMask::learn(const std::vector<std::string>& values) {
  const auto is_known = [this](const std::string& value) {
    return std::ranges::find(far_values_, value) != far_values_.end();
  };
  if (settings_.mask == Mask::none || std::ranges::all_of(values, is_known)) {
    return;
  }
  if (far_values_.size() > limits::remembered_secrets) {
    far_values_.clear();
  }
  std::ranges::remove_copy_if(values, std::back_inserter(far_values_), is_known);
  secrets_ = secrets_to_mask(settings_, far_values_);
}

std::string SecretMask::clean(std::string_view text) const {
  return clean_text(text, secrets_, limits::message_bytes);
}

} // namespace holdfast
