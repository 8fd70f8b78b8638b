#include "protocol/text/secrets_to_mask.hpp"

namespace holdfast {

Secrets secrets_to_mask(const Settings& settings, std::vector<std::string> far_values) {
  if (settings.mask == Mask::none) {
    return Secrets::unmasked();
  }
  for (const auto& [name, value] : settings.pass_env) {
    if (value) {
      far_values.push_back(*value);
    }
  }
  return far_values.empty() ? Secrets{} : Secrets(std::move(far_values));
}

} // namespace holdfast
