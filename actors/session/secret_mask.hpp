#pragma once

#include "protocol/schema/settings.hpp"
#include "protocol/text/captured_text.hpp"

namespace holdfast {

/// The values that a session masks: those of `pass_env`, and those that its kernels have named.
class SecretMask {
public:
  /// `settings` must outlive it.
  explicit SecretMask(const Settings& settings);

  /// Adds to the known values, because a dead kernel's log names only those that it shows.
  void learn(const std::vector<std::string>& values);

  [[nodiscard]] const Secrets& secrets() const { return secrets_; }
  /// Masks and bounds a message.
  [[nodiscard]] std::string clean(std::string_view text) const;

private:
  const Settings& settings_;
  std::vector<std::string> far_values_;
  Secrets secrets_;
};

} // namespace holdfast
