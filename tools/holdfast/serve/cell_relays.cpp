#include "tools/holdfast/serve/cell_relays.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"

#include <array>
#include <cmath>
#include <utility>

namespace holdfast::cli {
namespace {

Json owner_json(const Owner& owner) {
  Json params = json_object();
  params["session"] = owner.session;
  params["child"] = json_or_null(owner.child);
  return params;
}

/// `params`, led by the id of the request that they belong to, as the caller wrote it.
std::string about_request(std::string_view id, const Json& params) {
  return join_objects(with_member("{}", "request", id), json_text(params));
}

class OutputRelay {
public:
  OutputRelay(RpcPeer& peer, const LineChannel& channel, std::string request)
      : peer_(peer), channel_(channel), request_(std::move(request)) {}

  void pass(OutputStream stream, std::string_view text) {
    if (channel_.congested()) {
      dropped(stream) += text.size();
      return;
    }
    mark_gap(stream);
    peer_.notify("output", about_request(request_, notification(stream, text)));
  }

  void mark_gap(OutputStream stream) {
    if (const std::uint64_t bytes = std::exchange(dropped(stream), 0); bytes > 0) {
      const std::string marker =
          "\n[... " + std::to_string(bytes) + " bytes not streamed: the caller fell behind ...]\n";
      Json params = notification(stream, marker);
      params["dropped"] = bytes;
      peer_.notify("output", about_request(request_, params));
    }
  }

private:
  std::uint64_t& dropped(OutputStream stream) {
    return dropped_.at(static_cast<std::size_t>(stream));
  }

  static Json notification(OutputStream stream, std::string_view text) {
    Json params = json_object(3);
    params["stream"] = stream == OutputStream::out ? "stdout" : "stderr";
    params["text"] = text;
    return params;
  }

  RpcPeer& peer_;
  const LineChannel& channel_;
  std::string request_;
  std::array<std::uint64_t, 2> dropped_{};
};

ToolReply tool_reply(const RpcAnswer& answer) {
  if (!answer.result) {
    return {.ok = false, .text = answer.error};
  }
  return {.text = std::string(answer.result->raw())};
}

/// Lives as long as its cell, and takes the calls that were never answered with it.
class ToolRelay {
public:
  ToolRelay(RpcPeer& peer, std::string request, Owner owner)
      : peer_(peer), request_(std::move(request)), owner_(std::move(owner)) {}
  ToolRelay(const ToolRelay&) = delete;
  ToolRelay& operator=(const ToolRelay&) = delete;

  ~ToolRelay() {
    for (const auto& call : unanswered_) {
      peer_.forget(call.second);
    }
  }

  void pass(const ToolCall& call, std::function<void(ToolReply)> answer) {
    Json params = owner_json(owner_);
    params["tool"] = call.tool;
    const std::uint64_t number = ++calls_;
    auto on_answer = [this, number, answer = std::move(answer)](const RpcAnswer& given) {
      unanswered_.erase(number);
      answer(tool_reply(given));
    };
    unanswered_[number] = peer_.request(
        "tool.call", with_member(about_request(request_, params), "args", call.arguments),
        std::move(on_answer));
  }

private:
  RpcPeer& peer_;
  std::string request_;
  Owner owner_;
  std::uint64_t calls_ = 0;
  std::map<std::uint64_t, RpcPeer::RequestId> unanswered_;
};

ClientAnswer client_answer(const RpcAnswer& answer) {
  if (!answer.result) {
    return {.failure = answer.error};
  }
  const bool is_object = answer.result->kind() == JsonView::Kind::object;
  const Params fields = is_object ? Params(answer.result->members()) : Params();
  const auto output = fields.value("output");
  const auto code = fields.value("returncode");
  if (!output || output->kind() != JsonView::Kind::string) {
    return {.failure = "the answer to backend.execute needs a string 'output'"};
  }
  if (!code || code->kind() != JsonView::Kind::number ||
      !(std::abs(code->number()) <= limits::largest_count)) {
    return {.failure = "the answer to backend.execute needs a number 'returncode'"};
  }
  return {.output = output->string(), .returncode = static_cast<int>(code->number())};
}

} // namespace

void relay_output(RpcPeer& peer, const LineChannel& channel, std::string request, Caller& caller) {
  auto relay = std::make_shared<OutputRelay>(peer, channel, std::move(request));
  caller.on_output = [relay](OutputStream stream, std::string_view text) {
    relay->pass(stream, text);
  };
  caller.on_result = [relay, tell = std::move(caller.on_result)](const Result& result) {
    relay->mark_gap(OutputStream::out);
    relay->mark_gap(OutputStream::err);
    tell(result);
  };
}

void relay_tool_calls(RpcPeer& peer, std::string request, Owner owner, Caller& caller) {
  auto relay = std::make_shared<ToolRelay>(peer, std::move(request), std::move(owner));
  caller.on_tool_call = [relay](const ToolCall& call, std::function<void(ToolReply)> answer) {
    relay->pass(call, std::move(answer));
  };
}

ClientExecutor relay_client_commands(RpcPeer& peer) {
  return [&peer](const ClientCommand& command, std::function<void(ClientAnswer)> done) {
    Json params = owner_json(command.target.owner);
    params["backend"] = command.target.backend.uri;
    params["command"] = command.command;
    params["stdin"] = command.input;
    params["timeout"] = json_seconds(command.timeout);
    const RpcPeer::RequestId id = peer.request(
        "backend.execute", json_text(params),
        [done = std::move(done)](const RpcAnswer& answer) { done(client_answer(answer)); });
    return [&peer, id] { peer.forget(id); };
  };
}

} // namespace holdfast::cli
