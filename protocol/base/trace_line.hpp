#pragma once

#include "protocol/base/event.hpp"
#include "protocol/base/time.hpp"

#include <nlohmann/json_fwd.hpp>

namespace holdfast {

nlohmann::ordered_json json_of(const Fact& fact);

/// One line of a trace, without the newline. `host` is left out if it is empty.
std::string trace_line(Duration time, std::string_view host, const Event& event);

} // namespace holdfast
