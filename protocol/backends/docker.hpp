#pragma once

#include "protocol/backends/refusal.hpp"

namespace holdfast {

/// See `BackendSpec::refusal`.
std::optional<TransportRefusal> docker_refusal(const CommandExit& exit, std::string_view printed);

} // namespace holdfast
