// How calls reach an MCP server, and what becomes of those that it does not answer.

#include "protocol/schema/wording.hpp"
#include "tools/holdfast/tool_servers/function_names.hpp"
#include "tools/holdfast/tool_servers/tool_data.hpp"
#include "tools/holdfast/tool_servers/tool_server.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

/// How long a call waits for a server to come back from a cancelled one, before that is replaced.
constexpr auto ping_patience = std::chrono::seconds{2};

} // namespace

class ToolServer::CallHandle final : public Activity {
public:
  CallHandle(ToolServer& server, std::uint64_t number) : server_(server), number_(number) {}
  CallHandle(const CallHandle&) = delete;
  CallHandle& operator=(const CallHandle&) = delete;
  ~CallHandle() override { server_.cancel_call(number_); }

private:
  ToolServer& server_;
  std::uint64_t number_;
};

std::unique_ptr<Activity> ToolServer::call(std::string tool, std::string arguments,
                                           std::function<void(ToolReply)> answer) {
  const std::uint64_t number = ++calls_made_;
  calls_.emplace(number, Call{std::move(tool), std::move(arguments), std::move(answer)});
  if (state_ == State::doubted && calls_.size() == 1) {
    doubt_deadline_->set(world_.now() + ping_patience);
  }
  send_waiting_calls();
  return std::make_unique<CallHandle>(*this, number);
}

void ToolServer::send_waiting_calls() {
  if (state_ == State::down && !calls_.empty()) {
    start();
  }
  for (auto next = calls_.begin(); state_ == State::ready && next != calls_.end();) {
    if (const auto& [number, call] = *next++; !call.request) {
      send_call(number);
    }
  }
}

void ToolServer::send_call(std::uint64_t number) {
  Call& call = calls_.at(number);
  const Tool* tool = find_tool(call.tool);
  std::string arguments;
  try {
    if (tool == nullptr) {
      std::vector<std::string_view> names;
      std::ranges::transform(*tools_, std::back_inserter(names), &Tool::name);
      throw UsageError("the MCP server " + in_quotes(entry_.name) + " has no tool " +
                       in_quotes(call.tool) + did_you_mean(call.tool, names));
    }
    arguments = name_arguments(std::exchange(call.arguments, {}), tool->parameters);
  } catch (const std::runtime_error& error) {
    finish_call(number, {false, error.what()});
    return;
  }
  const std::string params = with_member("{}", "name", json_string(tool->name));
  call.request = ask("tools/call", with_member(params, "arguments", arguments),
                     [this, number](const RpcAnswer& answer) {
                       finish_call(number, answer.result ? reply_to_cell(*answer.result)
                                                         : ToolReply{false, answer.error});
                     });
  if (entry_.timeout) {
    call.deadline = world_.make_alarm([this, number] {
      Call& late = calls_.at(number);
      const auto answer = std::move(late.answer);
      const std::string name = entry_.prefix() + late.tool;
      cancel_call(number);
      answer({false, "tool " + in_quotes(name) + " timed out after " + describe(*entry_.timeout) +
                         " and was cancelled; it may have run"});
    });
    call.deadline->set(world_.now() + *entry_.timeout);
  }
}

// A name that was taken from a cell's code has Python's spelling.
const Tool* ToolServer::find_tool(const std::string& name) const {
  auto found = std::ranges::find(*tools_, name, &Tool::name);
  if (found == tools_->end() && entry_.offers_all()) {
    found = std::ranges::find(*tools_, name,
                              [](const Tool& tool) { return python_spelling(tool.name); });
  }
  return found == tools_->end() ? nullptr : &*found;
}

void ToolServer::finish_call(std::uint64_t number, ToolReply reply) {
  const auto entry = calls_.extract(number);
  if (!reply.ok) {
    reply.text = "tool " + in_quotes(entry_.prefix() + entry.mapped().tool) +
                 " failed: " + masked(reply.text);
  }
  entry.mapped().answer(std::move(reply));
}

void ToolServer::cancel_call(std::uint64_t number) {
  const auto entry = calls_.extract(number);
  if (!entry || !entry.mapped().request) {
    return;
  }
  const RpcPeer::RequestId request = *entry.mapped().request;
  peer_.forget(request);
  peer_.notify("notifications/cancelled",
               with_member("{}", "requestId", json_string(RpcPeer::wire_id(request))));
  if (std::exchange(state_, State::doubted) == State::doubted) {
    return;
  }
  doubt_deadline_->set(world_.now() + ping_patience);
  // An error is an answer too.
  ask("ping", "{}", [this](const RpcAnswer& /*answer*/) {
    state_ = State::ready;
    doubt_deadline_->cancel();
    send_waiting_calls();
  });
}

// It is replaced only for a call that waits, and not while it may be busy with another cell's.
void ToolServer::on_doubt_overdue() {
  if (std::ranges::any_of(calls_,
                          [](const auto& call) { return call.second.request.has_value(); })) {
    doubt_deadline_->set(world_.now() + ping_patience);
  } else if (!calls_.empty()) {
    fail("has been silent since a call was cancelled, so it is started again");
  }
}

} // namespace holdfast::cli
