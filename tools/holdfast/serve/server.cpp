#include "tools/holdfast/serve/server.hpp"

#include "tools/holdfast/config/host_files.hpp"
#include "tools/holdfast/runtime/command_tools.hpp"
#include "tools/holdfast/serve/answers.hpp"
#include "tools/holdfast/serve/cell_params.hpp"
#include "tools/holdfast/serve/cell_relays.hpp"

#include <array>

namespace holdfast::cli {
namespace {

/// Rises only with a change that breaks callers.
constexpr std::uint64_t protocol_version = 1;

constexpr auto execute_params = std::to_array<std::string_view>(
    {"session", "code", "child", "backend", "reset", "timeout", "on_timeout", "on_unreachable",
     "python", "cwd", "tools", "max_tool_calls", "stream", "wait"});
constexpr auto wait_params =
    std::to_array<std::string_view>({"session", "child", "backend", "wait"});
constexpr auto cancel_params = std::to_array<std::string_view>({"request"});
constexpr auto interrupt_params = std::to_array<std::string_view>({"session", "child", "backend"});
constexpr auto close_params = std::to_array<std::string_view>({"session", "child"});

void version(const Params& params, const RpcReply& reply) {
  params.allow_only({});
  reply.result(
      JsonObject().text("version", HOLDFAST_VERSION).count("protocol", protocol_version).finish());
}

} // namespace

Server::Server(Runtime& runtime)
    : runtime_(runtime), settings_(runtime.config().settings), service_(runtime, methods()) {
  runtime.world().set_client_executor(relay_client_commands(service_.peer()));
}

RpcPeer::Methods Server::methods() {
  return {{"execute", std::bind_front(&Server::execute, this)},
          {"wait", std::bind_front(&Server::wait, this)},
          {"cancel", std::bind_front(&Server::cancel, this)},
          {"interrupt", std::bind_front(&Server::interrupt, this)},
          {"close", std::bind_front(&Server::close, this)},
          {"sessions", std::bind_front(&Server::sessions, this)},
          {"version", version}};
}

Caller Server::answering(const CallKey& key, const RpcReply& reply) {
  return {.on_result = [this, key, reply](const Result& result) {
    open_calls_.erase(key);
    reply.result(to_json(result));
  }};
}

void Server::execute(const Params& params, const RpcReply& reply) {
  params.allow_only(execute_params);
  CellRequest request = read_cell_request(params, read_target(params, settings_));
  resolve_local_paths(request, settings_);
  const CallKey key{reply.id(), ++calls_made_};
  Caller caller = answering(key, reply);
  if (params.read("stream", &InputField::flag).value_or(false)) {
    relay_output(service_.peer(), service_.channel(), reply.id(), caller);
  }
  if (params.value("tools")) {
    relay_tool_calls(service_.peer(), reply.id(), request.target.owner, caller);
  } else {
    offer_command_tools(runtime_, request, caller);
  }
  const CallId call = runtime_.engine().execute(std::move(request), std::move(caller));
  open_calls_.emplace(key, OpenCall{call, reply});
}

void Server::wait(const Params& params, const RpcReply& reply) {
  params.allow_only(wait_params);
  Target target = read_target(params, settings_);
  const std::optional<Duration> patience = params.read("wait", &InputField::seconds);
  const CallKey key{reply.id(), ++calls_made_};
  const CallId call = runtime_.engine().wait(std::move(target), patience, answering(key, reply));
  open_calls_.emplace(key, OpenCall{call, reply});
}

void Server::cancel(const Params& params, const RpcReply& reply) {
  params.allow_only(cancel_params);
  const auto request = params.value("request");
  if (!request) {
    throw UsageError("'request' is missing");
  }
  const CallKey first{request->raw(), 0};
  bool cancelled = false;
  for (auto open = open_calls_.lower_bound(first);
       open != open_calls_.end() && open->first.first == first.first;
       open = open_calls_.erase(open)) {
    runtime_.engine().cancel(open->second.call);
    open->second.reply.error(RpcCode::cancelled, "the request was cancelled");
    cancelled = true;
  }
  reply.result(JsonObject().flag("cancelled", cancelled).finish());
}

void Server::interrupt(const Params& params, const RpcReply& reply) {
  params.allow_only(interrupt_params);
  runtime_.engine().interrupt(read_target(params, settings_), [reply](bool found) {
    reply.result(JsonObject().flag("interrupted", found).finish());
  });
}

void Server::close(const Params& params, const RpcReply& reply) {
  params.allow_only(close_params);
  runtime_.engine().close(read_owner(params), [reply](const CloseOutcome& outcome) {
    JsonObject answer;
    answer.count("closed", outcome.closed);
    if (!outcome.problems.empty()) {
      answer.raw("problems", json_array(outcome.problems, json_string));
    }
    reply.result(answer.finish());
  });
}

void Server::sessions(const Params& params, const RpcReply& reply) {
  params.allow_only({});
  reply.result(sessions_answer(runtime_.engine().sessions()));
}

} // namespace holdfast::cli
