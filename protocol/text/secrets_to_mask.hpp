#pragma once

#include "protocol/schema/settings.hpp"
#include "protocol/text/captured_text.hpp"

namespace holdfast {

/// The values of `pass_env` that this host has, and those that its kernels have named.
Secrets secrets_to_mask(const Settings& settings, std::vector<std::string> far_values);

} // namespace holdfast
