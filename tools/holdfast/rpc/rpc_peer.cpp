#include "tools/holdfast/rpc/rpc_peer.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/owner.hpp"
#include "protocol/schema/wording.hpp"

#include <utility>

namespace holdfast::cli {
namespace {

using Kind = JsonView::Kind;

/// No open request has this serial.
constexpr std::uint64_t notification_serial = 0;

/// Ids, params and results join it as text, because they may hold what a caller or a tool wrote.
constexpr const char* envelope = R"({"jsonrpc":"2.0"})";

std::string error_object(RpcCode code, std::string_view message, std::string_view data = {}) {
  const std::string error = json_text({{"code", static_cast<int>(code)}, {"message", message}});
  return data.empty() ? error : with_member(error, "data", data);
}

bool holds(const std::optional<JsonView>& value, Kind kind) {
  return value && value->kind() == kind;
}

bool is_legal_id(const std::optional<JsonView>& id) {
  return holds(id, Kind::string) || holds(id, Kind::number) || holds(id, Kind::null);
}

bool is_answer(const Params& message) {
  return !message.find("method") && (message.find("result") || message.find("error"));
}

/// A caller that has reached the limits needs these to get back under them.
bool ends_other_requests(const Params& message) {
  const std::string method = message.find("method").value().string();
  return method == "cancel" || method == "interrupt" || method == "close" ||
         method == "notifications/cancelled";
}

/// The members that close an object's text, from its `id` on. MCP's clients write that last.
std::string members_from_id(std::string_view end) {
  end.remove_prefix(end.size() - std::min(end.size(), limits::salvaged_bytes));
  const std::string object =
      "{" + std::string(end.substr(std::min(end.size(), end.rfind("\"id\""))));
  try {
    return std::string(JsonView::parse(object).raw());
  } catch (const JsonError&) {
    return {};
  }
}

std::string too_long() {
  return "the line is longer than the limit of " + std::to_string(limits::request_bytes) + " bytes";
}

/// Empty for a well-formed request.
std::string_view flaw_in(const Params& message) {
  const auto version = message.find("jsonrpc");
  if (!version || version->kind() != Kind::string || version->string() != "2.0") {
    return "'jsonrpc' must be \"2.0\"";
  }
  if (!holds(message.find("method"), Kind::string)) {
    return "'method' must be a string";
  }
  if (const auto id = message.find("id"); id && !is_legal_id(id)) {
    return "'id' must be a string, a number or null";
  }
  const auto params = message.value("params");
  const bool structured = holds(params, Kind::object) || holds(params, Kind::array);
  return params && !structured ? "'params' must be an object" : "";
}

Params named_params(const std::optional<JsonView>& params) {
  if (params && params->kind() == Kind::object) {
    return Params(params->members());
  }
  if (params && !params->items(1).empty()) {
    throw UsageError("'params' must be an object: parameters go by name");
  }
  return {};
}

RpcAnswer answer_in(const Params& message, const std::string& sender) {
  const auto error = message.value("error");
  if (!error) {
    return {.result = message.find("result"), .error = sender + "'s answer has no result"};
  }
  const auto text =
      error->kind() == Kind::object ? Params(error->members()).value("message") : error;
  const bool readable = text && text->kind() == Kind::string;
  return {.error = readable ? text->string() : std::string(error->raw())};
}

} // namespace

void RpcReply::result(std::string_view json) const {
  peer_->settle(serial_, "result", json);
}

void RpcReply::error(RpcCode code, std::string_view message, std::string_view data) const {
  peer_->settle(serial_, "error", error_object(code, message, data));
}

void RpcReply::drop() const {
  if (const auto entry = peer_->take_open(serial_); entry && entry->batch) {
    peer_->settle_part(*entry->batch);
  }
}

RpcPeer::RpcPeer(Methods methods, std::function<void(std::string)> send, std::string other_end)
    : methods_(std::move(methods)), send_(std::move(send)), other_end_(std::move(other_end)) {}

std::string RpcPeer::wire_id(RequestId id) {
  return "hf-" + std::to_string(static_cast<std::uint64_t>(id));
}

void RpcPeer::receive(std::string_view line) {
  // PowerShell and .NET begin a stream with one.
  constexpr std::string_view bom = "\xEF\xBB\xBF";
  line.remove_prefix(line.starts_with(bom) ? bom.size() : 0);
  if (line.find_first_not_of(" \t\r") == std::string_view::npos) {
    return;
  }
  std::optional<JsonView> message;
  try {
    message = JsonView::parse(line);
  } catch (const JsonError& error) {
    const bool too_deep = nests_deeper_than(line, limits::json_depth);
    refuse_line(line.substr(0, limits::salvaged_bytes), line,
                too_deep ? RpcCode::invalid_request : RpcCode::parse_error,
                std::string(too_deep ? "" : "not valid JSON: ") + error.what());
    return;
  }
  if (message->kind() == Kind::array) {
    receive_batch(*message);
  } else {
    receive_message(*message, nullptr);
  }
}

void RpcPeer::receive_too_long(std::string_view start) {
  const auto members = JsonView::salvage(start);
  if (members.empty() || Params(members).find("id")) {
    refuse_line(start, {}, RpcCode::invalid_request, too_long());
  } else {
    nameless_start_ = start;
  }
}

void RpcPeer::receive_end_of_too_long(std::string_view end) {
  if (!nameless_start_.empty()) {
    refuse_line(std::exchange(nameless_start_, {}), end, RpcCode::invalid_request, too_long());
  }
}

/// Whoever waits for this line, a cell or the caller, should hear now that it was refused.
void RpcPeer::refuse_line(std::string_view start, std::string_view end, RpcCode code,
                          const std::string& problem) {
  const std::string last = members_from_id(end);
  auto members = JsonView::salvage(start);
  std::ranges::move(JsonView::salvage(last), std::back_inserter(members));
  const Params message(std::move(members));
  const auto id = message.find("id");
  if (is_answer(message)) {
    receive_answer(message, {.error = other_end_ + "'s answer was refused: " + problem});
  }
  // The standard wants a parse error's id to be null.
  const bool named = id && is_legal_id(id) && code != RpcCode::parse_error && !is_answer(message);
  open(named ? id->raw() : "null", nullptr).error(code, problem);
}

void RpcPeer::receive_batch(JsonView array) {
  const std::vector<JsonView> messages = array.items(limits::batch_requests + 1);
  if (messages.empty() || messages.size() > limits::batch_requests) {
    open("null", nullptr)
        .error(RpcCode::invalid_request, "a batch must hold from 1 to " +
                                             std::to_string(limits::batch_requests) + " requests");
    return;
  }
  // It begins one part short of settled, so it can't go out before all parts have been read.
  const auto batch = std::make_shared<Batch>();
  for (const JsonView message : messages) {
    receive_message(message, batch);
  }
  settle_part(*batch);
}

void RpcPeer::receive_message(JsonView message, const std::shared_ptr<Batch>& batch) {
  if (message.kind() != Kind::object) {
    open("null", batch)
        .error(RpcCode::invalid_request,
               "a request must be an object, not " + std::string(describe_kind(message.kind())));
    return;
  }
  const Params members(message.members());
  if (is_answer(members)) {
    receive_answer(members, answer_in(members, other_end_));
  } else {
    receive_request(members, message.raw().size(), batch);
  }
}

void RpcPeer::receive_request(const Params& message, std::size_t bytes,
                              const std::shared_ptr<Batch>& batch) {
  const auto id = message.find("id");
  if (const std::string_view flaw = flaw_in(message); !flaw.empty()) {
    open(id && is_legal_id(id) ? id->raw() : "null", batch).error(RpcCode::invalid_request, flaw);
    return;
  }
  const RpcReply reply =
      id ? open(id->raw(), batch, bytes) : RpcReply(*this, notification_serial, "null");
  if (const std::string limit = passed_limit(message); !limit.empty()) {
    reply.error(RpcCode::overloaded,
                "the limit of " + limit + " unanswered requests is reached; this one did not run");
    return;
  }
  try {
    call(message, reply);
  } catch (const UsageError& error) {
    reply.error(RpcCode::invalid_params, error.what());
  } catch (const std::runtime_error& error) {
    reply.error(RpcCode::internal_error, error.what());
  }
}

std::string RpcPeer::passed_limit(const Params& message) const {
  const auto passes = [&](std::size_t used, std::size_t limit) {
    return used > limit && (used > 2 * limit || !ends_other_requests(message));
  };
  if (passes(open_.size(), limits::open_requests)) {
    return std::to_string(limits::open_requests);
  }
  return passes(open_bytes_, limits::open_request_bytes)
             ? std::to_string(limits::open_request_bytes / limits::mib) + " MiB of"
             : "";
}

void RpcPeer::call(const Params& message, const RpcReply& reply) {
  const std::string name = message.find("method").value().string();
  if (const auto method = methods_.find(name); method != methods_.end()) {
    method->second(named_params(message.value("params")), reply);
    return;
  }
  std::vector<std::string_view> known;
  for (const auto& method : methods_) {
    known.push_back(method.first);
  }
  reply.error(RpcCode::method_not_found,
              "unknown method " + in_quotes(name) + did_you_mean(name, known));
}

void RpcPeer::receive_answer(const Params& message, const RpcAnswer& answer) {
  const auto id = message.find("id");
  if (!id || id->kind() != Kind::string) {
    return;
  }
  if (const auto asked = asked_.extract(id->string())) {
    asked.mapped()(answer);
  }
}

RpcReply RpcPeer::open(std::string_view id, const std::shared_ptr<Batch>& batch,
                       std::size_t bytes) {
  if (batch) {
    ++batch->unsettled;
  }
  open_.emplace_hint(open_.end(), ++last_serial_, OpenRequest{std::string(id), batch, bytes});
  open_bytes_ += bytes;
  return {*this, last_serial_, id};
}

std::optional<RpcPeer::OpenRequest> RpcPeer::take_open(std::uint64_t serial) {
  auto entry = open_.extract(serial);
  if (!entry) {
    return std::nullopt;
  }
  open_bytes_ -= entry.mapped().bytes;
  return std::move(entry.mapped());
}

void RpcPeer::settle(std::uint64_t serial, std::string_view key, std::string_view json) {
  const auto entry = take_open(serial);
  if (!entry) {
    return;
  }
  const auto& [id, batch, bytes] = *entry;
  std::string answer = with_member(with_member(envelope, "id", id), key, json);
  if (!batch) {
    send_(std::move(answer));
    return;
  }
  batch->answers += batch->answers.empty() ? '[' : ',';
  batch->answers += answer;
  settle_part(*batch);
}

void RpcPeer::settle_part(Batch& batch) {
  if (--batch.unsettled == 0 && !batch.answers.empty()) {
    send_(std::move(batch.answers) + ']');
  }
}

void RpcPeer::notify(std::string_view method, std::string_view params) {
  send_(with_member(json_text({{"jsonrpc", "2.0"}, {"method", method}}), "params", params));
}

RpcPeer::RequestId RpcPeer::request(std::string_view method, std::string_view params,
                                    std::function<void(const RpcAnswer&)> on_answer) {
  const RequestId id{++last_serial_};
  asked_.emplace(wire_id(id), std::move(on_answer));
  send_(with_member(json_text({{"jsonrpc", "2.0"}, {"id", wire_id(id)}, {"method", method}}),
                    "params", params));
  return id;
}

void RpcPeer::forget(RequestId id) {
  asked_.erase(wire_id(id));
}

void RpcPeer::fail_open_requests(const std::string& reason) {
  while (!open_.empty()) {
    settle(open_.begin()->first, "error", error_object(RpcCode::leaving, reason));
  }
}

void RpcPeer::fail_own_requests(const std::string& reason) {
  while (!asked_.empty()) {
    asked_.extract(asked_.begin()).mapped()({.error = reason});
  }
}

} // namespace holdfast::cli
