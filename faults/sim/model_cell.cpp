#include "faults/sim/model_cell.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"

namespace holdfast::faults {

using namespace std::chrono_literals;

std::string model_code(const History& history, StepIndex step) {
  std::string code = std::to_string(step);
  for (const Action& action : history.steps[step].actions) {
    code.append(action.kind == Action::Kind::pad ? action.count : 0, ' ');
  }
  return code;
}

std::string death_json(std::string_view cause, std::optional<CellNumber> started) {
  return JsonObject{}
      .text("cause", cause)
      .text("detail", "simulated")
      .raw("started", started ? std::to_string(started->value) : "null")
      .finish();
}

ModelCell::ModelCell(Universe& universe, CellHost& host, Variables& variables, CellNumber number,
                     CellOrder order, std::size_t space)
    : universe_(universe), host_(host), variables_(variables), number_(number),
      order_(std::move(order)), run_(universe.truth.runs.size()) {
  universe.truth.runs.push_back({order_.step, space, universe.now()});
}

template <class Job> void ModelCell::while_running(Duration delay, Job job) {
  host_.later(delay, [this, job] {
    if (running_) {
      job();
    }
  });
}

void ModelCell::start(std::uint64_t execution_count) {
  deadline_ = universe_.now() + order_.timeout;
  append(Verb::started, {}, execution_count);
  host_.report("cell_delivered", order_.step);
  while_running(20us + universe_.dice.up_to(300us), [this] { proceed(); });
  while_running(order_.timeout, [this] {
    if (order_.interrupts_on_timeout) {
      ask_to_stop("timeout");
    } else {
      host_.die("timeout");
    }
  });
}

Duration ModelCell::remaining() const {
  return std::max(Duration{}, deadline_ - universe_.now());
}

void ModelCell::proceed() {
  const auto& actions = universe_.history->steps[order_.step].actions;
  stubborn_ = false;
  if (!stopping_.empty()) {
    raise("KeyboardInterrupt");
    return;
  }
  while (next_action_ < actions.size()) {
    if (!perform(actions[next_action_++])) {
      return;
    }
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
  case Action::Kind::pad:
    break;
  }
  return true;
}

void ModelCell::print(std::string_view text) {
  for (; !text.empty(); text.remove_prefix(std::min(text.size(), limits::frame_payload_bytes))) {
    const std::string_view piece = text.substr(0, limits::frame_payload_bytes);
    append(Verb::out, piece, run().printed.size());
    run().printed += piece;
  }
}

void ModelCell::call_tools(const Action& action) {
  if (orphaned_) {
    raise("holdfast_tools.ToolError: the host has gone");
    return;
  }
  for (std::size_t made = 0; made < action.count; ++made) {
    const ToolCallId id = last_call_.advance();
    const std::string mark = tool_mark(order_.step, id.value);
    const std::string document = JsonObject{}
                                     .count("id", id.value)
                                     .text("token", order_.token)
                                     .text("tool", action.text)
                                     .finish() +
                                 '\n' + JsonObject{}.text("mark", mark).finish();
    waiting_[id] = {log_.size(), mark};
    urgent_events_ = log_.size() + 1;
    append(Verb::call, document, 0, document.size());
  }
  host_.report("tool_requested", order_.step);
}

void ModelCell::take_reply(ToolCallId id, std::string_view reply) {
  const auto call = waiting_.extract(id);
  if (call.empty() || !running_) {
    host_.report("repeated_reply_ignored", order_.step);
    return;
  }
  const auto& [event, mark] = call.mapped();
  log_[event].clear();
  append_frame(log_[event], {Verb::skip, number_, event});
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
  while (running_ && !waiting_.empty()) {
    take_reply(waiting_.begin()->first, "-the host has gone");
  }
}

void ModelCell::raise(const std::string& error) {
  append(Verb::err, "Traceback (most recent call last):\n" + error + '\n');
  finish("error", error);
}

void ModelCell::ask_to_stop(std::string_view reason) {
  if (!running_ || !stopping_.empty()) {
    return;
  }
  stopping_ = reason;
  deadline_ = std::min(deadline_, universe_.now() + limits::interrupt_grace);
  if (stubborn_) {
    while_running(limits::interrupt_grace, [this] { host_.die(stopping_); });
  } else {
    while_running(100us, [this] {
      if (!stubborn_) {
        raise("KeyboardInterrupt");
      }
    });
  }
}

std::string_view ModelCell::end_by_death(std::string_view cause) {
  if (!running_) {
    return cause;
  }
  if (cause == "closed" || cause == "oom") {
    stopping_ = cause == "closed" ? "interrupt" : "";
  } else if (stopping_.empty() && cause == "timeout") {
    stopping_ = cause;
  } else if (!stopping_.empty()) {
    cause = stopping_;
  }
  finish("died", "the kernel died", cause);
  return cause;
}

void ModelCell::lose_log() {
  if (std::exchange(running_, false)) {
    run().ended = universe_.now();
  }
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
  running_ = false;
  run().ended = universe_.now();
  const std::string document = JsonObject{}
                                   .text("status", status)
                                   .text("error", error)
                                   .seconds("seconds", universe_.now() - run().started)
                                   .raw("death", death.empty() ? "null" : death_json(death))
                                   .finish();
  append(Verb::finished, document, 0, document.size());
  host_.report("cell_finished", order_.step);
  if (death.empty()) {
    host_.cell_ended();
  }
}

} // namespace holdfast::faults
