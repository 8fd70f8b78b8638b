#include "faults/soak/testbed.hpp"

#include "faults/real/real_host.hpp"
#include "faults/real/real_target.hpp"
#include "faults/rigs/serve_client.hpp"
#include "protocol/base/limits.hpp"

namespace holdfast::soak {

using Json = rigs::ServeClient::Json;

Testbed::Testbed(BackendKind backend, Argv flags) : flags_(std::move(flags)) {
  std::filesystem::create_directory(kernels());
  flags_.insert(flags_.end(), {"--config=/dev/null", "--python=" + rigs::system_python(),
                               "--state-dir=" + state().string(), "--cwd=" + folder().string(),
                               "--remote-dir=" + kernels().string()});
  if (backend == BackendKind::ssh) {
    flags_.push_back("--ssh-config=" + ssh_.emplace().client_config().string());
    flags_.push_back("--backend=" + rigs::SshRig::uri());
  }
  start_host();
}

Testbed::~Testbed() = default;

void Testbed::start_host() {
  EnvironmentChanges environment = scratch_.environment();
  // A host that is killed leaves the directory of its ssh master there.
  environment["XDG_RUNTIME_DIR"] = folder();
  client_ = std::make_unique<rigs::ServeClient>(faults::find_holdfast(), flags_, environment);
  client_->answer_all("tool.call", [this](const Json& call) {
    ++tool_calls_;
    return call.at("args").at("text");
  });
  client_->call("version", Json::object());
}

void Testbed::stop_host() {
  client_->finish();
}

Testbed::Request Testbed::send(const Cell& cell) {
  Json params{{"session", cell.session}, {"code", cell.code}, {"stream", cell.stream}};
  if (cell.timeout) {
    params["timeout"] = to_seconds(*cell.timeout);
    params["on_timeout"] = "interrupt";
  }
  if (cell.backend) {
    params["backend"] = *cell.backend;
  }
  if (cell.tools) {
    params["tools"] = Json::parse(R"([{"name": "echo", "parameters":
        {"type": "object", "properties": {"text": {"type": "string"}}}}])");
    params["max_tool_calls"] = limits::largest_count;
  }
  return client_->send("execute", params);
}

Result Testbed::result(Request request) {
  read_until("request " + std::to_string(request) + " is answered",
             [&] { return answered(request); });
  const std::string json = client_->result(request).dump();
  result_bytes_ += json.size();
  return faults::parse_result(json);
}

bool Testbed::answered(Request request) const {
  return client_->has_response(request);
}

Result Testbed::latest(const std::string& session) {
  return result(client_->send("wait", {{"session", session}}));
}

std::vector<std::string> Testbed::close(const std::vector<std::string>& sessions) {
  std::vector<Request> requests;
  for (const std::string& session : sessions) {
    requests.push_back(client_->send("close", {{"session", session}}));
  }
  std::vector<std::string> problems;
  for (const Request request : requests) {
    for (const Json& problem : client_->result(request).value("problems", Json::array())) {
      problems.push_back(problem);
    }
  }
  return problems;
}

void Testbed::read_until(const std::string& what, const std::function<bool()>& happened) {
  const auto deadline = std::chrono::steady_clock::now() + rigs::patience;
  while (!happened()) {
    const bool open = client_->pump(std::chrono::milliseconds{20});
    faults::throw_if_interrupted();
    count_output();
    if (!open || std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error(std::string(open ? "gave up" : "the host exited while") +
                               " waiting until " + what + "; its log: " + client_->log());
    }
  }
}

void Testbed::count_output() {
  while (client_->waiting("output") > 0) {
    streamed_bytes_ += client_->next("output").at("params").at("text").get<std::string>().size();
  }
}

pid_t Testbed::host() const {
  return client_->pid();
}

std::vector<pid_t> Testbed::processes() const {
  std::vector<pid_t> all = scratch_.processes();
  for (const pid_t far : ssh_ ? ssh_->processes() : std::vector<pid_t>{}) {
    all.push_back(far);
  }
  return all;
}

bool gives(const Result& result, const std::string& value) {
  return result.status == Status::success && result.value == value &&
         result.kernel.mode == KernelMode::session && !result.kernel.state_lost;
}

} // namespace holdfast::soak
