#include "actors/poller/poller_machine.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {

PollerMachine::PollerMachine(Services& services, PollerPort& port, Authority authority)
    : port_(port), authority_(std::move(authority)),
      history_(services, "poller", authority_.request->target.owner.name()) {}

void PollerMachine::handle(ToPoller message) {
  std::visit([this](auto& content) { on(std::move(content)); }, message);
}

std::string PollerMachine::waiting_for() const {
  return "poller of " + history_.owner() + ": the end of cell " + authority_.cell_id;
}

// The far side checks all this too, but a cell runs in the same process and could bypass that.
std::optional<std::string> PollerMachine::objection(const CallDocument& request) const {
  const auto& tools = authority_.request->tools;
  if (request.token != authority_.token) {
    return "the cell that made this call has ended";
  }
  if (!authority_.handler || std::none_of(tools.begin(), tools.end(), [&](const Tool& tool) {
        return tool.name == request.call.tool;
      })) {
    return "'" + request.call.tool + "' is not one of this cell's tools";
  }
  if (calls_.size() >= authority_.budget) {
    return "this cell has used up its " + std::to_string(authority_.budget) + " tool calls";
  }
  if (!is_json_object_line(request.call.arguments)) {
    return "the arguments are not a JSON object of valid text, nested at most " +
           std::to_string(limits::json_depth) + " deep";
  }
  return std::nullopt;
}

void PollerMachine::on(const CallDocument& request) {
  if (calls_.contains(request.id)) {
    return;
  }
  const auto number = static_cast<std::int64_t>(request.id.value);
  if (auto reason = objection(request)) {
    history_.note("tool_refused", authority_.cell_id, {{"call", number}});
    port_.tell_kernel(ToolAnswered{request.id, {false, std::move(*reason)}});
    return;
  }
  calls_.emplace(request.id, CallState::dispatched);
  history_.note("tool_dispatched", authority_.cell_id, {{"call", number}});
  port_.tell_kernel(ToolDispatched{});
  authority_.handler(request.call, port_.answer_to(request.id));
}

void PollerMachine::on(ToolAnswered answer) {
  const auto call = calls_.find(answer.id);
  if (call == calls_.end() || call->second == CallState::answered) {
    return;
  }
  call->second = CallState::answered;
  if (answer.reply.text.size() > limits::document_bytes) {
    answer.reply = {false, "the tool ran, but its reply is over the limit of " +
                               std::to_string(limits::document_bytes / limits::mib) + " MiB"};
  }
  history_.note("tool_answered", authority_.cell_id,
                {{"call", static_cast<std::int64_t>(answer.id.value)}, {"ok", answer.reply.ok}});
  port_.tell_kernel(std::move(answer));
}

void PollerMachine::on(Disarm /*disarm*/) {
  disarmed_ = true;
  port_.tell_kernel(PollerEnded{});
}

} // namespace holdfast
