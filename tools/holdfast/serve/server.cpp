#include "tools/holdfast/serve/server.hpp"

#include "protocol/base/json_tree.hpp"
#include "protocol/schema/answer_json.hpp"
#include "protocol/schema/request_reader.hpp"
#include "tools/holdfast/config/host_files.hpp"
#include "tools/holdfast/runtime/command_tools.hpp"
#include "tools/holdfast/serve/answers.hpp"
#include "tools/holdfast/serve/cell_params.hpp"
#include "tools/holdfast/serve/cell_relays.hpp"
#include "tools/holdfast/serve/operation_params.hpp"

#include <array>

namespace holdfast::cli {
namespace {

/// Rises only with a change that breaks callers.
constexpr std::uint64_t protocol_version = 1;

constexpr auto wait_params =
    std::to_array<std::string_view>({"session", "child", "backend", "wait", "render"});
constexpr auto cancel_params = std::to_array<std::string_view>({"request"});
constexpr auto interrupt_params =
    std::to_array<std::string_view>({"session", "child", "backend", "force"});
constexpr auto close_params = std::to_array<std::string_view>({"session", "child"});

void version(const Params& params, const RpcReply& reply) {
  params.allow_only({});
  reply.result(json_text({{"version", HOLDFAST_VERSION}, {"protocol", protocol_version}}));
}

} // namespace

Server::Server(Runtime& runtime)
    : runtime_(runtime), settings_(runtime.config().settings), held_(runtime.tool_servers()),
      texts_(settings_), service_(runtime, methods()) {
  runtime.world().set_client_executor(relay_client_commands(service_.peer()));
}

template <class Value>
RpcPeer::Method Server::operating(Operation<Value> (*read)(const Params&, const AllSettings&)) {
  return [this, read](const Params& params, const RpcReply& reply) {
    const CallKey key{reply.id(), ++calls_made_};
    const auto done = [this, key, reply](const OperationAnswer<Value>& answer) {
      open_calls_.erase(key);
      if (const auto& failure = answer.failure) {
        reply.error(RpcCode::operation_failed, failure->message,
                    failure_data(*failure, answer.loss));
      } else {
        reply.result(to_json(answer));
      }
    };
    Operation<Value> operation = read(params, settings_);
    const Owner owner = operation.request.target.owner;
    told_losses_.forget(key.first);
    held_.add(owner, key.first,
              [this, key, reply, done, operation = std::move(operation)]() mutable {
                open_calls_.emplace(
                    key, OpenCall{start(runtime_.engine(), std::move(operation), done), reply});
              });
  };
}

RpcPeer::Methods Server::methods() {
  return {{"execute", std::bind_front(&Server::execute, this)},
          {"wait", std::bind_front(&Server::wait, this)},
          {"cancel", std::bind_front(&Server::cancel, this)},
          {"interrupt", std::bind_front(&Server::interrupt, this)},
          {"close", std::bind_front(&Server::close, this)},
          {"sessions", std::bind_front(&Server::sessions, this)},
          {"upload", operating(read_upload)},
          {"download", operating(read_download)},
          {"set", operating(read_set)},
          {"get", operating(read_get)},
          {"variables", operating(read_variables)},
          {"complete", operating(read_complete)},
          {"save", operating(read_save)},
          {"restore", operating(read_restore)},
          {"fork", operating(read_fork)},
          {"version", version}};
}

Caller Server::answering(const CallKey& key, const Params& params, const Target& target,
                         const RpcReply& reply) {
  const bool render = params.read("render", &InputField::flag).value_or(false);
  told_losses_.forget(key.first);
  return {.on_result = [this, key, reply, rendered = render ? std::optional(target) : std::nullopt](
                           const Result& result) {
    told_losses_.note_answer(key.first, open_calls_.extract(key).mapped().call, result);
    Json answer = json_of(result);
    if (rendered) {
      answer["text"] = texts_.text_of(result, *rendered);
    }
    reply.result(json_text(answer));
  }};
}

void Server::execute(const Params& params, const RpcReply& reply) {
  static const auto execute_params = cell_option_names(
      {"session", "code", "child", "backend", "caller_cwd", "tools", "stream", "render"});
  params.allow_only(execute_params);
  const auto request =
      std::make_shared<CellRequest>(read_cell_request(params, read_target(params, settings_)));
  resolve_local_paths(*request, settings_);
  const CallKey key{reply.id(), ++calls_made_};
  Caller caller = answering(key, params, request->target, reply);
  if (params.read("stream", &InputField::flag).value_or(false)) {
    relay_output(service_.peer(), service_.channel(), reply.id(), caller);
  }
  const bool own_tools = params.value("tools").has_value();
  if (own_tools) {
    relay_tool_calls(service_.peer(), reply.id(), request->target.owner, caller);
  }
  auto send = [this, key, reply, request, own_tools, caller = std::move(caller)]() mutable {
    if (!own_tools) {
      offer_command_tools(runtime_, *request, caller);
    }
    const CallId call = runtime_.engine().execute(std::move(*request), std::move(caller));
    open_calls_.emplace(key, OpenCall{call, reply});
  };
  held_.add(request->target.owner, key.first, std::move(send), own_tools ? nullptr : request.get());
}

void Server::wait(const Params& params, const RpcReply& reply) {
  params.allow_only(wait_params);
  const Target target = read_target(params, settings_);
  const std::optional<Duration> patience = params.read("wait", &InputField::seconds);
  const CallKey key{reply.id(), ++calls_made_};
  Caller caller = answering(key, params, target, reply);
  held_.release_session(target.owner);
  const CallId call = runtime_.engine().wait(target, patience, std::move(caller));
  open_calls_.emplace(key, OpenCall{call, reply});
}

void Server::cancel(const Params& params, const RpcReply& reply) {
  params.allow_only(cancel_params);
  const auto request = params.value("request");
  if (!request) {
    throw UsageError("'request' is missing");
  }
  const CallKey first{request->raw(), 0};
  held_.release_request(first.first);
  told_losses_.take_back(first.first, runtime_.engine());
  bool cancelled = false;
  for (auto open = open_calls_.lower_bound(first);
       open != open_calls_.end() && open->first.first == first.first;
       open = open_calls_.erase(open)) {
    runtime_.engine().cancel(open->second.call);
    open->second.reply.error(RpcCode::cancelled, "the request was cancelled");
    cancelled = true;
  }
  reply.result(json_text({{"cancelled", cancelled}}));
}

void Server::interrupt(const Params& params, const RpcReply& reply) {
  params.allow_only(interrupt_params);
  const bool force = params.read("force", &InputField::flag).value_or(false);
  const auto answer = [reply](bool found) { reply.result(json_text({{"interrupted", found}})); };
  const Target target = read_target(params, settings_);
  held_.release_session(target.owner);
  runtime_.engine().interrupt(target, answer, force);
}

void Server::close(const Params& params, const RpcReply& reply) {
  params.allow_only(close_params);
  const Owner owner = read_owner(params);
  held_.release_session(owner);
  runtime_.engine().close(owner, [reply](const CloseOutcome& outcome) {
    Json answer{{"closed", outcome.closed}};
    if (!outcome.problems.empty()) {
      answer["problems"] = outcome.problems;
    }
    reply.result(json_text(answer));
  });
}

void Server::sessions(const Params& params, const RpcReply& reply) {
  params.allow_only({});
  runtime_.world().list_sessions(settings_.connect_timeout,
                                 [reply](const auto& sessions, const auto& failure) {
                                   if (failure) {
                                     reply.error(RpcCode::internal_error, *failure);
                                   } else {
                                     reply.result(sessions_answer(sessions));
                                   }
                                 });
}

} // namespace holdfast::cli
