#include "faults/real/real_host.hpp"

#include "actors/common/history_facts.hpp"
#include "faults/real/cell_code.hpp"
#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/trace_line.hpp"
#include "protocol/schema/answer_json.hpp"
#include "protocol/schema/request_reader.hpp"

#include <csignal>
#include <mutex>
#include <set>

#include <fcntl.h>

namespace holdfast::faults {
namespace {

/// The pipe is large because the host drops log lines while its stderr is full, and each line is an
/// event.
constexpr int log_pipe_bytes = 1 << 20;
constexpr int request_cancelled = -32800;
constexpr int operation_failed = -32010;

/// An `Event` holds its names as views, so this keeps a copy of each for the life of the process.
std::string_view interned(const std::string& name) {
  static std::mutex mutex;
  static std::set<std::string> names;
  const std::scoped_lock lock(mutex);
  return *names.insert(name).first;
}

Argv with_settings(Argv command, const Settings& settings) {
  for (const auto& [name, value] : settings_facts(settings)) {
    std::string flag = "--" + std::string(name);
    std::ranges::replace(flag, '_', '-');
    const Json json = json_of(value);
    command.push_back(flag + '=' + (json.is_string() ? json.get<std::string>() : json.dump()));
  }
  command.insert(command.end(), {"--tools-module=" + settings.tools_module, "--config=/dev/null",
                                 "--log-level=debug", "--python=" + rigs::system_python()});
  return command;
}

void add_cell(Json& params, const Step& step, const CallLocation& where) {
  const CellRequest& request = step.request;
  for (const auto& [name, value] : cell_option_values(request)) {
    params[name] = json_of(value);
  }
  // The scenario's own paths stand for places that the target has made.
  params["python"] = where.python;
  params["cwd"] = json_or_null(where.cwd);
  params["stream"] = step.stream;
  params["tools"] = Json::array();
  for (const Tool& tool : request.tools) {
    params["tools"].push_back({{"name", tool.name}, {"parameters", Json::parse(tool.parameters)}});
  }
}

Event read_event(Json line) {
  Event event{interned(line.at("actor")), interned(line.at("event")), line.value("owner", ""),
              line.value("cell", "")};
  for (const char* key : {"t", "host", "actor", "event", "owner", "cell"}) {
    line.erase(key);
  }
  for (const auto& [key, value] : line.items()) {
    Fact& fact = event.facts.emplace_back(interned(key), false).second;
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

/// Gives each lost name as the scenario does, without the prefix that cell_code.cpp adds.
void strip_prefixes(Json& lost) {
  for (Json& entry : lost) {
    if (const std::string name = entry.at("name"); name.starts_with("var_")) {
      entry["name"] = name.substr(4);
    }
  }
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
  return result_from(Json::parse(json));
}

RealHost::RealHost(Argv command, const EnvironmentChanges& environment, HostLife life,
                   const Settings& settings, const History& history, RunListener& run_listener)
    : program_(with_settings(std::move(command), settings), environment), life_(life),
      history_(history), run_listener_(run_listener) {
  ::fcntl(program_.pipes().second, F_SETPIPE_SZ, log_pipe_bytes);
}

void RealHost::call(StepIndex index, const CallLocation& where) {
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
  if (step.force) {
    params["force"] = true;
  }
  if (step.kind == Step::Kind::cell) {
    params["code"] = cell_code(history_, index);
    add_cell(params, step, where);
  }
  if (step.copies_variables()) {
    params["python"] = where.python;
  }
  if (!where.file.empty()) {
    params[step.kind == Step::Kind::save ? "to" : "from"] = where.file;
  }
  const std::string_view method = step.kind == Step::Kind::cell ? "execute"
                                  : step.kind == Step::Kind::result
                                      ? "wait"
                                      : step_names()[static_cast<std::size_t>(step.kind)];
  send(json_text(
      {{"jsonrpc", "2.0"}, {"id", index}, {"method", method}, {"params", std::move(params)}}));
}

void RealHost::cancel(StepIndex index) {
  send(Json{{"jsonrpc", "2.0"}, {"method", "cancel"}, {"params", {{"request", index}}}}.dump());
}

void RealHost::send(const std::string& message) {
  if (running_ && !leaving_) {
    unsent_ += message + '\n';
    send_unsent();
  }
}

// A stopped host reads nothing, and a full pipe would hold up the thread that has to resume it.
void RealHost::send_unsent() {
  if (suspensions_ == 0 && !leaving_) {
    program_.write(std::exchange(unsent_, {}));
  }
}

// An event is logged before the answer that it leads to is sent, so it is passed on first.
void RealHost::read_pending() {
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
    run_listener_.on_breakdown("a host exited with code " + std::to_string(code) + ": " +
                               complaint_);
  }
}

void RealHost::take_log_line(std::string_view line) {
  constexpr std::string_view lead = " debug: ";
  const auto at = line.find(lead);
  Json json = at == std::string_view::npos
                  ? Json()
                  : Json::parse(line.substr(at + lead.size()), nullptr, false);
  if (json.contains("event")) {
    run_listener_.on_event(life_, read_event(std::move(json)));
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
      run_listener_.on_stdout(params.at("request"), params.at("text").get<std::string>());
    }
  } else if (method == "tool.call") {
    const Json& params = message.at("params");
    run_listener_.on_tool_call(
        params.at("request"), {params.at("tool"), params.at("args").dump()},
        [this, id = message.at("id")](const ToolReply& reply) {
          const std::string answer = json_text({{"jsonrpc", "2.0"}, {"id", id}});
          const Json error{{"code", 1}, {"message", reply.text}};
          send(reply.ok ? with_member(answer, "result", reply.text)
                        : with_member(answer, "error", json_text(error)));
        });
  } else if (!message.contains("result")) {
    const Json& error = message.at("error");
    if (error.at("code") == operation_failed) {
      const OperationFailure failure{error.at("data").at("error_code"), error.at("message")};
      run_listener_.on_operated(message.at("id"), {failure}, {});
    } else if (!leaving_ && error.at("code") != request_cancelled) {
      throw std::runtime_error("the host refused a request: " + std::string(line));
    }
  } else if (Json answer = message.at("result"); history_.steps[message.at("id")].is_operation()) {
    strip_prefixes(answer.at("lost"));
    run_listener_.on_operated(message.at("id"), {}, answer.dump());
  } else if (answer.contains("status")) {
    if (Json& kernel = answer.at("kernel"); kernel.contains("restored")) {
      strip_prefixes(kernel.at("restored").at("lost"));
    }
    run_listener_.on_result(message.at("id"), result_from(answer));
  } else {
    const bool had_problems = answer.erase("problems") > 0;
    run_listener_.on_reply(message.at("id"), answer.dump(), had_problems);
  }
}

void RealHost::crash() {
  leaving_ = true;
  program_.signal(SIGKILL);
  program_.finish();
  read_pending();
}

void RealHost::suspend() {
  if (suspensions_++ == 0 && running_) {
    program_.signal(SIGSTOP);
  }
}

void RealHost::resume() {
  if (--suspensions_ == 0 && running_) {
    program_.signal(SIGCONT);
    send_unsent();
  }
}

void RealHost::leave() {
  leaving_ = true;
  program_.end_input();
}

} // namespace holdfast::faults
