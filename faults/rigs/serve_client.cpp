#include "faults/rigs/serve_client.hpp"

#include <csignal>

namespace holdfast::rigs {
namespace {

using Json = ServeClient::Json;

Argv serve_argv(const std::filesystem::path& program, const Argv& flags) {
  Argv argv{program, "serve"};
  argv.insert(argv.end(), flags.begin(), flags.end());
  return argv;
}

std::string line_of(Json message) {
  message["jsonrpc"] = "2.0";
  return message.dump();
}

} // namespace

ServeClient::ServeClient(const std::filesystem::path& program, const Argv& flags,
                         const EnvironmentChanges& environment)
    : host_(serve_argv(program, flags), environment) {}

ServeClient::RequestId ServeClient::send(const std::string& method, const Json& params) {
  send_line(line_of({{"id", ++last_id_}, {"method", method}, {"params", params}}));
  return last_id_;
}

void ServeClient::send_line(const std::string& line) {
  host_.write(line + "\n");
}

Json ServeClient::response(const Json& id) {
  read_until("request " + id.dump() + " is answered", [&] { return responses_.contains(id); });
  return std::move(responses_.extract(id).mapped());
}

Json ServeClient::result(RequestId id) {
  auto message = response(id);
  if (!message.contains("result")) {
    throw std::runtime_error("the host refused a request: " + message.dump());
  }
  return std::move(message["result"]);
}

Json ServeClient::next(const std::string& method) {
  auto& queue = incoming_[method];
  read_until("the host sends " + method, [&] { return !queue.empty(); });
  auto message = std::move(queue.front());
  queue.pop_front();
  return message;
}

void ServeClient::answer(const Json& request, const Json& result) {
  send_line(line_of({{"id", request.at("id")}, {"result", result}}));
}

void ServeClient::refuse(const Json& request, const std::string& message) {
  constexpr int server_error = -32000;
  send_line(line_of(
      {{"id", request.at("id")}, {"error", {{"code", server_error}, {"message", message}}}}));
}

void ServeClient::answer_all(const std::string& method, std::function<Json(const Json&)> handler) {
  handlers_[method] = std::move(handler);
}

bool ServeClient::pump(std::chrono::milliseconds wait) {
  auto& unread = host_.collected().output;
  const bool open = host_.pump(unread.find('\n') == std::string::npos ? wait : wait.zero());
  for (auto end = unread.find('\n'); end != std::string::npos; end = unread.find('\n')) {
    auto message = Json::parse(std::string_view(unread).substr(0, end));
    unread.erase(0, end + 1);
    file(std::move(message));
  }
  return open;
}

void ServeClient::crash() {
  host_.signal(SIGKILL);
  host_.finish();
}

void ServeClient::read_until(const std::string& what, const std::function<bool()>& arrived) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!arrived()) {
    const bool open = pump(std::chrono::seconds{1});
    if (!arrived() && (!open || std::chrono::steady_clock::now() > deadline)) {
      throw std::runtime_error(std::string(open ? "gave up" : "the host exited while") +
                               " waiting until " + what + "; its log: " + log());
    }
  }
}

void ServeClient::file(Json message) {
  if (!message.contains("method")) {
    if (!responses_.emplace(message.at("id"), message).second) {
      throw std::runtime_error("a request was answered twice: " + message.dump());
    }
    return;
  }
  const std::string method = message["method"];
  if (const auto handler = handlers_.find(method); handler != handlers_.end()) {
    answer(message, handler->second(message["params"]));
  } else {
    incoming_[method].push_back(std::move(message));
  }
}

} // namespace holdfast::rigs
