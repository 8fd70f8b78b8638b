#include "tools/holdfast/tool_servers/tool_server.hpp"

#include "actors/platform/log.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"

#include <utility>

namespace holdfast::cli {
namespace {

constexpr const char* initialize_params =
    R"({"protocolVersion":"2025-11-25","capabilities":{},)"
    R"("clientInfo":{"name":"holdfast","version":")" HOLDFAST_VERSION R"("}})";
constexpr const char* stateless_meta =
    R"({"io.modelcontextprotocol/protocolVersion":"2026-07-28",)"
    R"("io.modelcontextprotocol/clientCapabilities":{},)"
    R"("io.modelcontextprotocol/clientInfo":{"name":"holdfast","version":")" HOLDFAST_VERSION
    R"("}})";

Secrets secrets_in(const InputField::Table& env) {
  std::vector<std::string> values;
  for (const auto& variable : env) {
    values.push_back(variable.second);
  }
  return Secrets(std::move(values));
}

std::string with_last_words(const std::string& problem, std::string_view errors) {
  errors = errors.substr(0, errors.find_last_not_of(" \r\n") + 1);
  return errors.empty() ? problem : problem + "; its stderr ended with: " + std::string(errors);
}

} // namespace

ToolServer::ToolServer(RealWorld& world, const AllSettings& settings, const ToolServerEntry& entry)
    : world_(world), entry_(entry), secrets_(secrets_in(entry.env)),
      remembered_(world, settings, entry),
      peer_(
          {{"ping", [](const Params&, const RpcReply& reply) { reply.result("{}"); }},
           {"notifications/tools/list_changed",
            [this](const Params&, const RpcReply& reply) {
              list_changed_ = true;
              reply.result("{}");
            }}},
          [this](std::string line) {
            if (process_) {
              process_->send(std::move(line));
            }
          },
          "the server"),
      list_deadline_(world.make_alarm([this] {
        start_hung_ = state_ == State::starting;
        fail_listing(with_last_words("did not list its tools within " +
                                         describe(entry_.start_timeout) + " (its start_timeout)",
                                     process_->errors()));
      })),
      doubt_deadline_(world.make_alarm([this] { on_doubt_overdue(); })) {}

bool ToolServer::fetch_list(std::weak_ptr<std::function<void()>> listener) {
  if (state_ == State::down && (!tools_ || list_changed_)) {
    start();
  } else if (state_ == State::ready && list_changed_ && !listing_) {
    begin_listing();
  }
  if ((state_ != State::starting && !listing_) || start_hung_) {
    return false;
  }
  list_listeners_.push_back(std::move(listener));
  return true;
}

void ToolServer::start() {
  state_ = State::starting;
  handshake_refusal_.reset();
  process_ = std::make_unique<ServerProcess>(
      world_.reaper(), entry_,
      LineSplitter::Listener{
          .on_line = [this](std::string_view line) { receive(line); },
          .on_long_line = [this](std::string_view start) { peer_.receive_too_long(start); },
          .on_long_line_end = [this](std::string_view end) { peer_.receive_end_of_too_long(end); }},
      [this](const CommandExit& exit) { on_exit(exit); });
  list_deadline_->set(world_.now() + entry_.start_timeout);
  // The handshake comes first because every newer server answers it, if only with an error, while
  // an older one may exit or fall silent at a request that precedes it.
  ask("initialize", initialize_params, std::bind_front(&ToolServer::on_initialized, this));
}

// Servers print banners and logs on stdout, and would be confused by an answer to those.
void ToolServer::receive(std::string_view line) {
  const std::size_t first = line.find_first_not_of(" \t\xEF\xBB\xBF");
  if (first != line.npos && line[first] == '{' && line.find(R"("jsonrpc")") != line.npos) {
    peer_.receive(line);
  }
}

void ToolServer::on_initialized(const RpcAnswer& answer) {
  if (answer.result) {
    peer_.notify("notifications/initialized", "{}");
  } else {
    handshake_refusal_ = answer.error;
  }
  begin_listing();
}

RpcPeer::RequestId ToolServer::ask(std::string_view method, std::string params,
                                   std::function<void(const RpcAnswer&)> on_answer) {
  if (handshake_refusal_) {
    params = with_member(std::move(params), "_meta", stateless_meta);
  }
  return peer_.request(method, params,
                       [this, on_answer = std::move(on_answer)](const RpcAnswer& answer) {
                         // Without a process, this is `stop` clearing away what was asked.
                         if (process_) {
                           on_answer(answer);
                         }
                       });
}

void ToolServer::begin_listing() {
  if (state_ != State::starting) {
    list_deadline_->set(world_.now() + entry_.start_timeout);
  }
  list_changed_ = false;
  listing_.emplace(entry_);
  ask_for_page("{}");
}

void ToolServer::ask_for_page(const std::string& params) {
  page_request_ = ask("tools/list", params, std::bind_front(&ToolServer::on_page, this));
}

void ToolServer::on_page(const RpcAnswer& answer) {
  const std::string failed = "did not list its tools: ";
  if (!answer.result) {
    fail_listing(
        failed + answer.error +
        (handshake_refusal_ ? "; to 'initialize' it had answered: " + *handshake_refusal_ : ""));
    return;
  }
  std::optional<std::string> cursor;
  try {
    cursor = listing_->add_page(*answer.result);
  } catch (const UsageError& error) {
    fail_listing(failed + error.what());
    return;
  }
  if (cursor) {
    ask_for_page(with_member("{}", "cursor", *cursor));
  } else {
    accept_list(listing_->take());
  }
}

void ToolServer::accept_list(std::vector<Tool> tools) {
  for (Tool& tool : tools) {
    tool.description = clean_text(tool.description, secrets_, limits::document_bytes);
  }
  if (entry_.offers_all()) {
    remembered_.replace(tools);
  }
  tools_ = std::move(tools);
  start_hung_ = false;
  end_listing();
  if (state_ == State::starting) {
    state_ = State::ready;
    send_waiting_calls();
  }
}

// A server that is running keeps its calls and its earlier list.
void ToolServer::fail_listing(const std::string& problem) {
  if (state_ == State::starting) {
    fail(problem);
  } else {
    log(LogLevel::warn, masked("the MCP server " + in_quotes(entry_.name) + " " + problem));
    end_listing();
  }
}

void ToolServer::end_listing() {
  peer_.forget(page_request_);
  listing_.reset();
  list_deadline_->cancel();
  for (const auto& weak : std::exchange(list_listeners_, {})) {
    if (const auto listener = weak.lock()) {
      (*listener)();
    }
  }
}

void ToolServer::on_exit(const CommandExit& exit) {
  fail(exit.launched ? with_last_words("exited with code " + std::to_string(exit.code), exit.errors)
                     : "could not be started: " + exit.errors);
}

void ToolServer::fail(const std::string& problem) {
  const std::string words = "the MCP server " + in_quotes(entry_.name) + " " + problem;
  const bool was_starting = state_ == State::starting;
  log(LogLevel::warn, masked(words));
  stop();
  for (auto next = calls_.begin(); next != calls_.end();) {
    const auto& [number, call] = *next++;
    if (call.request) {
      finish_call(number, {false, "it may have run, and is not sent again: " + words});
    } else if (was_starting) {
      finish_call(number, {false, "it did not run: " + words});
    }
  }
  send_waiting_calls();
}

void ToolServer::stop() {
  process_.reset();
  state_ = State::down;
  peer_.fail_own_requests({});
  doubt_deadline_->cancel();
  end_listing();
}

std::string ToolServer::masked(std::string_view text) const {
  return clean_text(text, secrets_, limits::transport_words_bytes);
}

} // namespace holdfast::cli
