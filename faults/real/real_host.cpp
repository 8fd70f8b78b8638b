#include "faults/real/real_host.hpp"

#include "faults/real/cell_code.hpp"
#include "protocol/machines/history_facts.hpp"
#include "protocol/model/json_text.hpp"

#include <nlohmann/json.hpp>

#include <csignal>
#include <mutex>
#include <set>

#include <fcntl.h>

namespace holdfast::faults {
namespace {

using Json = nlohmann::ordered_json;

/// The host drops log lines while its stderr is full, and each is an event.
constexpr int log_pipe_bytes = 1 << 20;
constexpr int request_cancelled = -32800;

/// An event's names are views, which must outlive every history.
std::string_view lasting(const std::string& name) {
  static std::mutex mutex;
  static std::set<std::string> names;
  const std::scoped_lock lock(mutex);
  return *names.insert(name).first;
}

Argv with_settings(Argv command, const Settings& settings) {
  for (const auto& [name, value] : settings_facts(settings)) {
    std::string flag = "--" + std::string(name);
    std::ranges::replace(flag, '_', '-');
    const Json json = std::visit([](const auto& each) { return Json(each); }, value);
    command.push_back(flag + '=' + (json.is_string() ? json.get<std::string>() : json.dump()));
  }
  command.insert(command.end(), {"--tools-module=" + settings.tools_module, "--config=/dev/null",
                                 "--log-level=debug", "--python=" + rigs::system_python()});
  return command;
}

void add_cell(Json& params, const Step& step, const Whereabouts& where) {
  const CellRequest& request = step.request;
  params["python"] = where.python;
  params["reset"] = request.reset;
  params["stream"] = step.stream;
  params["tools"] = Json::array();
  for (const Tool& tool : request.tools) {
    params["tools"].push_back({{"name", tool.name}, {"parameters", Json::parse(tool.parameters)}});
  }
  if (where.cwd) {
    params["cwd"] = *where.cwd;
  }
  if (request.timeout) {
    params["timeout"] = to_seconds(*request.timeout);
  }
  if (request.on_timeout) {
    params["on_timeout"] = name_of(*request.on_timeout);
  }
  if (request.on_unreachable) {
    params["on_unreachable"] = name_of(*request.on_unreachable);
  }
  if (request.max_tool_calls) {
    params["max_tool_calls"] = *request.max_tool_calls;
  }
}

template <class Enum> Enum named(const Json& name, Enum last) {
  for (int index = 0; index <= static_cast<int>(last); ++index) {
    if (name_of(static_cast<Enum>(index)) == name.get_ref<const std::string&>()) {
      return static_cast<Enum>(index);
    }
  }
  throw std::runtime_error("the host answered with the unknown word " + name.dump());
}

Result read_result(const Json& json) {
  const Json& kernel = json.at("kernel");
  Result result{.status = named(json.at("status"), Status::running),
                .ran = named(json.at("ran"), Ran::unknown),
                .cell_id = json.at("cell_id"),
                .output = json.at("output"),
                .error = json.value("error", ""),
                .background_output = json.value("background_output", ""),
                .tool_calls_made = json.at("tool_calls_made"),
                .duration = from_seconds(json.at("duration_seconds")),
                .kernel = {.mode = named(kernel.at("mode"), KernelMode::per_call),
                           .remote = kernel.at("remote"),
                           .reused = kernel.at("reused"),
                           .execution_count = kernel.at("execution_count"),
                           .state_reset = kernel.at("state_reset"),
                           .state_lost = kernel.at("state_lost"),
                           .ended = kernel.at("ended"),
                           .cause = cause_named(kernel.value("cause", "")),
                           .note = kernel.value("note", "")},
                .stdout_truncated = json.at("stdout_truncated"),
                .stdout_bytes_total = json.at("stdout_bytes_total"),
                .stdout_bytes_captured = json.at("stdout_bytes_captured"),
                .stdout_bytes_omitted = json.at("stdout_bytes_omitted"),
                .stdout_spill_path = json.value("stdout_spill_path", "")};
  if (json.contains("value")) {
    result.value = json.at("value");
  }
  if (json.contains("error_code")) {
    result.error_code = named(json.at("error_code"), ErrorCode::no_cell);
  }
  return result;
}

Event read_event(Json line) {
  Event event{lasting(line.at("actor")), lasting(line.at("event")), line.value("owner", ""),
              line.value("cell", "")};
  for (const char* key : {"t", "host", "actor", "event", "owner", "cell"}) {
    line.erase(key);
  }
  for (const auto& [key, value] : line.items()) {
    Fact& fact = event.facts.emplace_back(lasting(key), false).second;
    if (value.is_boolean()) {
      fact = value.get<bool>();
    } else if (value.is_number_integer() && key != "seconds") {
      fact = value.get<std::int64_t>();
    } else if (value.is_number()) {
      fact = value.get<double>();
    } else {
      fact = value.get<std::string>();
    }
  }
  return event;
}

/// Removes the whole lines from `text`.
std::vector<std::string> take_lines(std::string& text) {
  std::vector<std::string> lines;
  std::size_t begin = 0;
  for (auto end = text.find('\n'); end != std::string::npos; end = text.find('\n', begin)) {
    lines.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  text.erase(0, begin);
  return lines;
}

} // namespace

Result parse_result(std::string_view json) {
  return read_result(Json::parse(json));
}

RealHost::RealHost(Argv command, const EnvironmentChanges& environment, HostLife life,
                   const History& history, Audience& audience)
    : program_(with_settings(std::move(command), history.settings), environment), life_(life),
      history_(history), audience_(audience) {
  ::fcntl(program_.pipes().second, F_SETPIPE_SZ, log_pipe_bytes);
}

void RealHost::call(StepIndex index, const Whereabouts& where) {
  const Step& step = history_.steps[index];
  Json params{{"session", step.place.owner.session}};
  if (step.place.owner.child) {
    params["child"] = *step.place.owner.child;
  }
  if (step.kind != Step::Kind::close) {
    params["backend"] = where.backend;
  }
  if (step.request.wait) {
    params["wait"] = to_seconds(*step.request.wait);
  }
  if (step.kind == Step::Kind::cell) {
    params["code"] = cell_code(history_, index);
    add_cell(params, step, where);
  }
  constexpr std::array methods{"execute", "wait", "interrupt", "close"};
  send(JsonObject{}
           .text("jsonrpc", "2.0")
           .count("id", index)
           .text("method", methods.at(static_cast<std::size_t>(step.kind)))
           .raw("params", params.dump())
           .finish());
}

void RealHost::cancel(StepIndex index) {
  send(Json{{"jsonrpc", "2.0"}, {"method", "cancel"}, {"params", {{"request", index}}}}.dump());
}

void RealHost::send(const std::string& message) {
  if (running_ && !leaving_) {
    program_.write(message + '\n');
  }
}

// An event is logged before the answer that it leads to is sent, so it is passed on first.
void RealHost::hear() {
  auto& [code, output, errors] = program_.collected();
  bool open = running_;
  for (std::size_t had = SIZE_MAX; open && had != output.size() + errors.size();) {
    had = output.size() + errors.size();
    open = program_.pump({});
  }
  if (running_ && !open) {
    program_.finish();
  }
  for (const std::string& line : take_lines(errors)) {
    take_log_line(line);
  }
  for (const std::string& line : take_lines(output)) {
    take_message(line);
  }
  const bool ended_as_asked = leaving_ && (code == 0 || code == 128 + SIGKILL);
  if (std::exchange(running_, open) && !open && !ended_as_asked) {
    audience_.on_breakdown("a host exited with code " + std::to_string(code) + ": " + complaint_);
  }
}

void RealHost::take_log_line(std::string_view line) {
  constexpr std::string_view lead = " debug: ";
  const auto at = line.find(lead);
  Json json = at == std::string_view::npos
                  ? Json()
                  : Json::parse(line.substr(at + lead.size()), nullptr, false);
  if (json.contains("event")) {
    audience_.on_event(life_, read_event(std::move(json)));
  } else {
    complaint_ = line;
  }
}

void RealHost::take_message(std::string_view line) {
  const Json message = Json::parse(line);
  const std::string method = message.value("method", "");
  if (method == "output") {
    const Json& params = message.at("params");
    if (params.at("stream") == "stdout") {
      audience_.on_stdout(params.at("request"), params.at("text").get<std::string>());
    }
  } else if (method == "tool.call") {
    const Json& params = message.at("params");
    audience_.on_tool_call(params.at("request"), {params.at("tool"), params.at("args").dump()},
                           [this, id = message.at("id").dump()](const ToolReply& reply) {
                             JsonObject answer;
                             answer.text("jsonrpc", "2.0").raw("id", id);
                             const Json error{{"code", 1}, {"message", reply.text}};
                             answer.raw(reply.ok ? "result" : "error",
                                        reply.ok ? reply.text : error.dump());
                             send(answer.finish());
                           });
  } else if (!message.contains("result")) {
    if (!leaving_ && message.at("error").at("code") != request_cancelled) {
      throw std::runtime_error("the host refused a request: " + std::string(line));
    }
  } else if (Json answer = message.at("result"); answer.contains("status")) {
    audience_.on_result(message.at("id"), read_result(answer));
  } else {
    const bool had_problems = answer.erase("problems") > 0;
    audience_.on_reply(message.at("id"), answer.dump(), had_problems);
  }
}

void RealHost::crash() {
  leaving_ = true;
  program_.signal(SIGKILL);
  program_.finish();
  hear();
}

void RealHost::leave() {
  leaving_ = true;
  program_.end_input();
}

} // namespace holdfast::faults
