#pragma once

#include "faults/play/test_target.hpp"

namespace holdfast::faults {

/// Answers as the tool of that name does, unless a fault delays or silences it.
void answer_tool_call(const History& history, TestTarget& test_target, std::string_view tool,
                      const std::string& mark, std::function<void(ToolReply)> answer);

} // namespace holdfast::faults
