#pragma once

#include "faults/rigs/programs.hpp"

#include <nlohmann/json.hpp>

#include <deque>

namespace holdfast::rigs {

/// The caller of a real `holdfast serve`. It reads only while one of its methods waits, and each
/// wait throws after `patience`, or if the host exits.
class ServeClient {
public:
  using Json = nlohmann::json;
  using RequestId = int;

  ServeClient(const std::filesystem::path& program, const Argv& flags,
              const EnvironmentChanges& environment = {});

  RequestId send(const std::string& method, const Json& params);
  void send_line(const std::string& line);
  /// The whole JSON-RPC response; a null `id` stands for a request that could not be read.
  Json response(const Json& id);
  /// The `result` of the response. Throws if the response is an error.
  Json result(RequestId id);
  Json call(const std::string& method, const Json& params) { return result(send(method, params)); }
  [[nodiscard]] bool has_response(RequestId id) const { return responses_.contains(id); }

  /// The host's next request or notification with this method.
  Json next(const std::string& method);
  /// How many messages with this method have arrived and are waiting for `next`.
  [[nodiscard]] std::size_t waiting(const std::string& method) { return incoming_[method].size(); }
  void answer(const Json& request, const Json& result);
  void refuse(const Json& request, const std::string& message);
  /// Answers every later request for `method` with what `handler` makes of its params.
  void answer_all(const std::string& method, std::function<Json(const Json&)> handler);

  /// Reads what arrives within `wait`. False once the host's stdout has ended.
  bool pump(std::chrono::milliseconds wait);

  /// Kills the host with SIGKILL.
  void crash();
  /// Ends the host's stdin, and waits for its exit.
  Finished finish() { return host_.finish(); }
  [[nodiscard]] pid_t pid() const { return host_.pid(); }
  [[nodiscard]] const std::string& log() { return host_.collected().errors; }

private:
  void read_until(const std::string& what, const std::function<bool()>& arrived);
  void file(Json message);

  Program host_;
  RequestId last_id_ = 0;
  std::map<Json, Json> responses_;
  std::map<std::string, std::deque<Json>> incoming_;
  std::map<std::string, std::function<Json(const Json&)>> handlers_;
};

} // namespace holdfast::rigs
