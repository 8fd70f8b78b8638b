#pragma once

#include "tools/holdfast/rpc/params.hpp"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

namespace holdfast::cli {

enum class RpcCode {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  internal_error = -32603,
  /// The server is leaving, so the answer will not come from it.
  leaving = -32000,
  overloaded = -32001,
  operation_failed = -32010,
  cancelled = -32800,
  /// MCP's own.
  unsupported_version = -32022,
};

class RpcPeer;

/// The means to answer one request. Only the first answer counts; a notification's goes nowhere.
class RpcReply {
public:
  /// The request's id as it was written; `null` for a notification.
  [[nodiscard]] const std::string& id() const { return id_; }

  void result(std::string_view json) const;
  /// `data` is JSON, or empty.
  void error(RpcCode code, std::string_view message, std::string_view data = {}) const;
  /// Ends the request without an answer.
  void drop() const;

private:
  friend class RpcPeer;
  RpcReply(RpcPeer& peer, std::uint64_t serial, std::string_view id)
      : peer_(&peer), serial_(serial), id_(id) {}

  RpcPeer* peer_;
  std::uint64_t serial_;
  std::string id_;
};

/// How the other end answered a request of ours. `result` is valid during the callback.
struct RpcAnswer {
  std::optional<JsonView> result;
  /// Without a result: why, in valid UTF-8.
  std::string error;
};

/// One end of a JSON-RPC 2.0 conversation, with requests in both directions. It does no I/O.
class RpcPeer {
public:
  /// May throw `UsageError`, which the caller gets as "invalid params".
  using Method = std::function<void(const Params&, const RpcReply&)>;
  using Methods = std::map<std::string_view, Method>;
  enum class RequestId : std::uint64_t {};

  /// `other_end` is what errors call it.
  RpcPeer(Methods methods, std::function<void(std::string)> send,
          std::string other_end = "the caller");

  /// A string, so that a caller who ignores the direction can't mistake it for a number of its own.
  static std::string wire_id(RequestId id);

  void receive(std::string_view line);
  /// Refuses a line that was too long, of which this is the start.
  void receive_too_long(std::string_view start);
  /// The refusal has waited for this if the start held no id.
  void receive_end_of_too_long(std::string_view end);

  void notify(std::string_view method, std::string_view params);
  RequestId request(std::string_view method, std::string_view params,
                    std::function<void(const RpcAnswer&)> on_answer);
  /// A later answer to it is ignored.
  void forget(RequestId id);

  /// Answers each of the other end's open requests with the error `leaving`.
  void fail_open_requests(const std::string& reason);
  /// Acts as if each of ours had been answered with an error.
  void fail_own_requests(const std::string& reason);

private:
  friend class RpcReply;

  struct Batch {
    std::size_t unsettled = 1;
    std::string answers;
  };
  struct OpenRequest {
    std::string id;
    /// Null unless it came in one.
    std::shared_ptr<Batch> batch;
    std::size_t bytes = 0;
  };

  void receive_batch(JsonView array);
  void receive_message(JsonView message, const std::shared_ptr<Batch>& batch);
  void receive_request(const Params& message, std::size_t bytes,
                       const std::shared_ptr<Batch>& batch);
  void receive_answer(const Params& message, const RpcAnswer& answer);
  void refuse_line(std::string_view start, std::string_view end, RpcCode code,
                   const std::string& problem);
  void call(const Params& message, const RpcReply& reply);

  /// The limit that the open requests are past, or nothing.
  [[nodiscard]] std::string passed_limit(const Params& message) const;

  RpcReply open(std::string_view id, const std::shared_ptr<Batch>& batch, std::size_t bytes = 0);
  std::optional<OpenRequest> take_open(std::uint64_t serial);
  void settle(std::uint64_t serial, std::string_view key, std::string_view json);
  void settle_part(Batch& batch);

  Methods methods_;
  std::function<void(std::string)> send_;
  std::string other_end_;
  std::uint64_t last_serial_ = 0;
  std::map<std::uint64_t, OpenRequest> open_;
  std::size_t open_bytes_ = 0;
  /// The start of a line that is too long, while its id may still come.
  std::string nameless_start_;
  /// Our own requests, by their id on the wire.
  std::map<std::string, std::function<void(const RpcAnswer&)>> asked_;
};

} // namespace holdfast::cli
