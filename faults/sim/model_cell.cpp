#include "faults/sim/model_cell.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"

namespace holdfast::faults {

using namespace std::chrono_literals;

namespace {

Json death_tree(std::string_view cause, std::optional<CellNumber> started) {
  Json json = json_object(3);
  json["cause"] = cause;
  json["detail"] = "simulated";
  json["started"] = started ? Json(started->value) : Json();
  return json;
}

} // namespace

std::string death_json(std::string_view cause, std::optional<CellNumber> started) {
  return json_text(death_tree(cause, started));
}

ModelCell::ModelCell(SimulationState& simulation, CellHost& host, Variables& variables,
                     CellNumber number, CellOrder order, std::size_t space, Wire wire)
    : simulation_(simulation), host_(host), variables_(variables), number_(number),
      order_(std::move(order)), space_(space), started_(simulation.now()),
      payload_bytes_(wire == Wire::files ? 3 * limits::kib : limits::frame_payload_bytes),
      confirmed_(limits::text_head_bytes), keeps_output_(order_.patience.has_value()) {}

template <class Job> void ModelCell::while_running(Duration delay, Job job) {
  host_.later(delay, [this, job] {
    if (acting_) {
      job();
    }
  });
}

void ModelCell::start(std::uint64_t execution_count, std::string_view background,
                      const std::string& directory) {
  deadline_ = simulation_.now() + order_.timeout;
  append(Verb::started, {}, execution_count);
  for (std::size_t at = 0; at < background.size(); at += payload_bytes_) {
    append(Verb::background, background.substr(at, payload_bytes_), at);
  }
  if (order_.cwd == missing_directory) {
    host_.report("directory_refused", order_.step);
    finish("unstarted", "cannot use the working directory");
    return;
  }
  run_ = simulation_.truth.runs.size();
  simulation_.truth.runs.push_back({order_.step, space_, started_, directory});
  run().count = execution_count;
  if (simulation_.history->keeps_variables) {
    run().found = variables_;
  }
  host_.report("cell_delivered", order_.step);
  while_running(20us + simulation_.prng.up_to(300us), [this] { proceed(); });
  while_running(order_.timeout, [this] {
    if (order_.interrupts_on_timeout) {
      ask_to_stop("timeout", limits::timeout_grace);
    } else {
      host_.die("timeout");
    }
  });
}

Duration ModelCell::remaining() const {
  return std::max(Duration{}, deadline_ - simulation_.now());
}

void ModelCell::proceed() {
  const auto& actions = simulation_.history->steps[order_.step].actions;
  stubborn_ = false;
  if (!stopping_.empty()) {
    raise("KeyboardInterrupt");
    return;
  }
  while (next_action_ < actions.size()) {
    if (!perform(actions[next_action_++])) {
      return;
    }
    if (must_wait_for_host()) {
      host_.report("cell_waited_for_host", order_.step);
      waits_for_host_ = true;
      return;
    }
  }
  if (const std::string& value = simulation_.history->steps[order_.step].value; !value.empty()) {
    append(Verb::value, value);
  }
  run().completed = true;
  finish("success");
}

bool ModelCell::perform(const Action& action) {
  switch (action.kind) {
  case Action::Kind::set:
    variables_[action.text] = printed_form(action);
    return true;
  case Action::Kind::get:
    if (!variables_.contains(action.text)) {
      raise("NameError: name '" + action.text + "' is not defined");
      return false;
    }
    print(variables_[action.text] + '\n');
    return true;
  case Action::Kind::print: {
    std::string text;
    for (std::size_t line = 0; line < action.count; ++line) {
      text.append(action.text).push_back('\n');
    }
    print(text);
    return true;
  }
  case Action::Kind::sleep:
    stubborn_ = action.stubborn;
    while_running(action.duration, [this] { proceed(); });
    return false;
  case Action::Kind::tool:
    call_tools(action);
    return false;
  case Action::Kind::raise:
    raise("RuntimeError: " + action.text);
    return false;
  case Action::Kind::exit:
    host_.die("exit");
    return false;
  case Action::Kind::at_exit:
    simulation_.truth.namespaces[space_].exit_work += action.duration;
    return true;
  case Action::Kind::job:
    host_.start_job(action);
    return true;
  case Action::Kind::pad:
    break;
  }
  return true;
}

void ModelCell::print(std::string_view text) {
  const std::size_t before = printed().size();
  run().printed += text;
  log_stdout(before, std::min(printed().size(), limits::text_head_bytes));
  if (printed().size() > limits::text_head_bytes) {
    host_.log_grew();
    if (before <= limits::text_head_bytes) {
      watch_patience();
    }
  }
}

std::string_view ModelCell::printed() const {
  return run_ ? simulation_.truth.runs[*run_].printed : std::string_view{};
}

void ModelCell::log_stdout(std::size_t from, std::size_t to) {
  for (; from < to; from += payload_bytes_) {
    append(Verb::out, printed().substr(from, std::min(payload_bytes_, to - from)), from);
  }
}

std::size_t ModelCell::tail_start() const {
  const std::size_t usual = printed().size() - std::min(printed().size(), limits::text_tail_bytes);
  return std::max(limits::text_head_bytes, keeps_output_ ? std::min(confirmed_, usual) : usual);
}

bool ModelCell::must_wait_for_host() const {
  return keeps_output_ && printed().size() >= confirmed_ + limits::held_output_bytes;
}

void ModelCell::watch_patience() {
  if (!keeps_output_) {
    return;
  }
  if (const Duration left = host_.heard_at() + *order_.patience - simulation_.now(); left > 0s) {
    while_running(left, [this] { watch_patience(); });
  } else {
    keeps_output_ = false;
    go_on_if_pulled();
  }
}

void ModelCell::go_on_if_pulled() {
  if (waits_for_host_ && !must_wait_for_host()) {
    waits_for_host_ = false;
    while_running({}, [this] { proceed(); });
  }
}

std::string_view ModelCell::output_from(std::uint64_t offset) const {
  const bool kept = order_.patience && running_ && result_.empty() && offset >= tail_start();
  return kept && offset < printed().size() ? printed().substr(offset) : std::string_view{};
}

void ModelCell::confirm(std::uint64_t offset) {
  if (offset > confirmed_ && running_) {
    host_.report("output_pulled", order_.step);
  }
  confirmed_ = std::max(confirmed_, std::min<std::size_t>(offset, printed().size()));
  go_on_if_pulled();
}

void ModelCell::call_tools(const Action& action) {
  if (orphaned_) {
    raise("holdfast_tools.ToolError: the host has gone");
    return;
  }
  for (std::size_t made = 0; made < action.count; ++made) {
    const ToolCallId id = last_call_.advance();
    const std::string mark = tool_mark(order_.step, id.value);
    if (host_.misbehaves(Fault::Kind::wrong_token)) {
      host_.report("call_forged", order_.step);
      log_call(last_call_.advance(), order_.token + '0', action.text, "forged");
    }
    waiting_[id] = {log_.size(), mark};
    log_call(id, order_.token, action.text, mark);
    if (host_.misbehaves(Fault::Kind::repeated_tool_call)) {
      host_.report("call_repeated", order_.step);
      log_call(id, order_.token, action.text, mark);
    }
  }
  host_.report("tool_requested", order_.step);
}

void ModelCell::log_call(ToolCallId id, std::string_view token, const std::string& tool,
                         const std::string& mark) {
  Json header = json_object(3);
  header["id"] = id.value;
  header["token"] = token;
  header["tool"] = tool;
  const std::string document =
      json_text(header) + '\n' + with_member("{}", "mark", json_string(mark));
  urgent_events_ = log_.size() + 1;
  append(Verb::call, document, 0, document.size());
}

void ModelCell::note_asked_from(std::uint64_t index) {
  misses_ = index < replied_until_ ? misses_ + 1 : 0;
  if (misses_ > 1) {
    reply_bytes_ = halved_reply(reply_bytes_);
    host_.report("reply_shrunk", order_.step);
  }
}

void ModelCell::skip_event(std::size_t index) {
  log_[index].clear();
  append_frame(log_[index], {Verb::skip, number_, index});
}

void ModelCell::take_reply(ToolCallId id, std::string_view reply) {
  const auto call = waiting_.extract(id);
  if (call.empty() || !acting_) {
    host_.report("repeated_reply_ignored", order_.step);
    return;
  }
  const auto& [event, mark] = call.mapped();
  skip_event(event);
  if (reply.starts_with('+')) {
    run().got_foreign_reply |= reply.substr(1) != '"' + mark + '"';
  } else {
    tool_error_ = reply.substr(1);
  }
  host_.report("reply_delivered", order_.step);
  if (waiting_.empty()) {
    while_running(50us, [this] {
      if (tool_error_) {
        raise("holdfast_tools.ToolError: " + *tool_error_);
      } else {
        proceed();
      }
    });
  }
}

void ModelCell::orphan() {
  orphaned_ = true;
  keeps_output_ = false;
  go_on_if_pulled();
  while (acting_ && !waiting_.empty()) {
    take_reply(waiting_.begin()->first, "-the host has gone");
  }
}

void ModelCell::write_error(std::string_view text) {
  for (; !text.empty(); text.remove_prefix(std::min(text.size(), payload_bytes_))) {
    const std::string_view piece = text.substr(0, payload_bytes_);
    append(Verb::err, piece, std::exchange(error_bytes_, error_bytes_ + piece.size()));
  }
}

void ModelCell::raise(const std::string& error) {
  write_error("Traceback (most recent call last):\n" + error + '\n');
  finish("error", error);
}

void ModelCell::interrupt(std::uint64_t serial, std::optional<Duration> grace) {
  if (interrupts_.insert(serial).second) {
    ask_to_stop("interrupt", grace);
  }
}

void ModelCell::ask_to_stop(std::string_view reason, std::optional<Duration> grace) {
  if (!acting_) {
    return;
  }
  stopping_ = stopping_.empty() || reason == "timeout" ? reason : stopping_;
  if (grace == Duration{}) {
    host_.report("cell_killed_by_force", order_.step);
    host_.die(stopping_);
    return;
  }
  if (grace) {
    deadline_ = std::min(deadline_, simulation_.now() + *grace);
    while_running(*grace, [this] { host_.die(stopping_); });
  }
  while_running(100us, [this] {
    if (stubborn_) {
      host_.report("cell_slow_to_stop", order_.step);
    } else {
      raise("KeyboardInterrupt");
    }
  });
}

bool ModelCell::halt() {
  return std::exchange(acting_, false) && stubborn_ && !stopping_.empty();
}

void ModelCell::stop_acting() {
  acting_ = false;
  if (run_ && !run().ended) {
    run().ended = simulation_.now();
  }
}

std::string_view ModelCell::end_by_death(std::string_view cause) {
  if (running_ && result_.empty()) {
    // A cell past its deadline is about to be killed, so most deaths are then reported as a
    // timeout.
    if (stopping_ == "timeout" && cause != "closed" && cause != "oom") {
      cause = stopping_;
    }
    stopping_ = cause == "closed"                            ? "interrupt"
                : cause == "timeout" || cause == "interrupt" ? cause
                                                             : "";
    finish("died", "the kernel died", cause);
  }
  publish_result();
  return cause;
}

void ModelCell::lose_log() {
  stop_acting();
  running_ = false;
  log_.clear();
}

void ModelCell::append(Verb verb, std::string_view payload, std::uint64_t offset,
                       std::uint64_t total) {
  const Frame frame{verb, number_, log_.size(), offset, total, std::string(payload)};
  append_frame(log_.emplace_back(), frame);
  host_.log_grew();
}

void ModelCell::finish(std::string_view status, std::string_view error, std::string_view death) {
  if (!stopping_.empty()) {
    status = stopping_ == "timeout" ? "timeout" : "interrupted";
  }
  stop_acting();
  for (const auto& [id, call] : waiting_) {
    skip_event(call.event);
  }
  log_stdout(tail_start(), printed().size());
  Json result = json_object(4);
  result["status"] = status;
  result["error"] = error;
  result["seconds"] = json_seconds(simulation_.now() - started_);
  if (!death.empty()) {
    result["death"] = death_tree(death, {});
  }
  result_ = json_text(result);
  if (death.empty()) {
    if (run_ && simulation_.history->keeps_variables) {
      run().left = variables_;
    }
    host_.cell_ended();
  }
}

void ModelCell::publish_result() {
  if (std::exchange(running_, false)) {
    append(Verb::finished, result_, 0, result_.size());
    host_.report("cell_finished", order_.step);
  }
}

} // namespace holdfast::faults
