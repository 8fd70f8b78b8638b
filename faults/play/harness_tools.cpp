#include "faults/play/harness_tools.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

void answer_after(const History& history, TestTarget& test_target, Duration delay, ToolReply reply,
                  std::function<void(ToolReply)> answer) {
  test_target.after(delay, [&, reply = std::move(reply), answer = std::move(answer)] {
    const auto hindrance =
        std::ranges::find_if(history.injections, [&](const Injection& injection) {
          return !injection.skipped && injection.ended > test_target.now() &&
                 (injection.fault.kind == Fault::Kind::tool_slow ||
                  injection.fault.kind == Fault::Kind::tool_silent);
        });
    if (hindrance == history.injections.end()) {
      answer(reply);
    } else if (hindrance->fault.kind == Fault::Kind::tool_slow) {
      answer_after(history, test_target, hindrance->ended - test_target.now(), reply, answer);
    }
  });
}

} // namespace

void answer_tool_call(const History& history, TestTarget& test_target, std::string_view tool,
                      const std::string& mark, std::function<void(ToolReply)> answer) {
  using namespace std::chrono_literals;
  if (tool != "never") {
    const bool ok = tool != "fail";
    answer_after(history, test_target, tool == "slow" ? Duration{1s} : 1ms,
                 {ok, ok ? '"' + mark + '"' : "it failed"}, std::move(answer));
  }
}

} // namespace holdfast::faults
