#include "tools/holdfast/mcp/mcp_server.hpp"

#include "actors/real/log.hpp"
#include "protocol/model/serial.hpp"
#include "protocol/settings/wording.hpp"
#include "tools/holdfast/config/host_files.hpp"
#include "tools/holdfast/mcp/eras.hpp"
#include "tools/holdfast/mcp/tool_list.hpp"
#include "tools/holdfast/serve/cell_params.hpp"

#include <algorithm>
#include <array>

namespace holdfast::cli {
namespace {

constexpr auto tool_names =
    std::to_array<std::string_view>({"execute_code", "wait_for_cell", "interrupt_cell"});
constexpr auto execute_arguments =
    std::to_array<std::string_view>({"code", "reset", "timeout", "session"});
constexpr auto session_arguments = std::to_array<std::string_view>({"session"});

/// The same for two spellings of one string.
std::string request_key(JsonView id) {
  return id.kind() == JsonView::Kind::string ? '"' + id.string() : std::string(id.raw());
}

Params arguments_in(const Params& params) {
  const auto arguments = params.value("arguments");
  if (arguments && arguments->kind() != JsonView::Kind::object) {
    params.required("arguments").refuse("an object");
  }
  return arguments ? Params(arguments->members()) : Params();
}

std::string usage_of(std::string_view tool) {
  return std::string(tool) + (tool == "execute_code"
                                  ? " takes 'code' (a string), and optionally 'reset' (true or "
                                    "false), 'timeout' (seconds) and 'session' (a name)."
                                  : " takes only an optional 'session' (a name).");
}

void ping(const Params& params, const RpcReply& reply) {
  if (const auto era = era_of(params, reply)) {
    reply.result(finish_result({}, *era));
  }
}

} // namespace

McpServer::McpServer(Runtime& runtime, const std::optional<Owner>& session, Duration patience)
    : runtime_(runtime), patience_(patience),
      default_owner_(session.value_or(Owner{"mcp-" + to_hex(runtime.world().random())})),
      default_is_private_(!session), service_(runtime, methods()) {
  service_.before_leaving([this] { close_private_session(); },
                          "A cell that had started in a named session goes on, and wait_for_cell "
                          "on a new server gets its result");
}

RpcPeer::Methods McpServer::methods() {
  const auto list_tools = [this](const Params& params, const RpcReply& reply) {
    if (const auto era = era_of(params, reply)) {
      reply.result(
          finish_listing(JsonObject().raw("tools", tool_list(runtime_.config(), patience_)), *era));
    }
  };
  return {{"initialize", answer_initialize},
          {"server/discover", answer_discover},
          {"ping", ping},
          {"tools/list", list_tools},
          {"tools/call", std::bind_front(&McpServer::call_tool, this)},
          {"notifications/cancelled", std::bind_front(&McpServer::cancel, this)}};
}

void McpServer::call_tool(const Params& params, const RpcReply& reply) {
  const auto era = era_of(params, reply);
  if (!era) {
    return;
  }
  const std::string name = params.required("name").text();
  if (std::ranges::find(tool_names, name) == tool_names.end()) {
    throw UsageError("unknown tool " + in_quotes(name) + did_you_mean(name, tool_names));
  }
  const auto answer = [this, reply, era = *era](Report report) {
    reply.result(finish_result(tool_result(std::move(report), runtime_.config().settings), era));
  };
  try {
    start_tool(name, arguments_in(params),
               {request_key(JsonView::parse(reply.id())), answer, [reply] { reply.drop(); }});
  } catch (const UsageError& error) {
    // As a result, because clients don't show protocol errors to the model.
    const std::string problem = error.what();
    reply.result(
        finish_result(tool_refusal("Nothing was done: " + problem + "\n" + usage_of(name)), *era));
  }
}

void McpServer::start_tool(std::string_view name, const Params& arguments,
                           Conversation::Call call) {
  const Target target = target_of(arguments);
  if (name == "execute_code") {
    arguments.allow_only(execute_arguments);
    CellRequest request = read_cell_request(arguments, target);
    resolve_local_paths(request, runtime_.config().settings);
    conversation(target).execute(std::move(call), std::move(request));
    return;
  }
  arguments.allow_only(session_arguments);
  if (name == "wait_for_cell") {
    conversation(target).wait(std::move(call));
  } else {
    conversation(target).interrupt(std::move(call));
  }
}

void McpServer::cancel(const Params& params, const RpcReply& reply) {
  if (const auto id = params.value("requestId")) {
    const std::string key = request_key(*id);
    for (auto& entry : conversations_) {
      entry.second.cancel(key);
    }
  }
  reply.result("{}");
}

void McpServer::close_private_session() {
  if (!default_is_private_ || !conversations_.contains(default_owner_)) {
    return;
  }
  runtime_.engine().close(default_owner_, [](const CloseOutcome& outcome) {
    for (const std::string& problem : outcome.problems) {
      log(LogLevel::warn, problem);
    }
  });
}

Target McpServer::target_of(const Params& arguments) const {
  return {arguments.value("session") ? read_owner(arguments) : default_owner_,
          runtime_.config().settings.backend};
}

Conversation& McpServer::conversation(const Target& target) {
  return conversations_.try_emplace(target.owner, runtime_, target, patience_).first->second;
}

} // namespace holdfast::cli
