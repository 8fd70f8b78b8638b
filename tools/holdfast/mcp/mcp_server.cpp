#include "tools/holdfast/mcp/mcp_server.hpp"

#include "actors/platform/log.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/serial.hpp"
#include "protocol/render/text_layout.hpp"
#include "protocol/schema/wording.hpp"
#include "protocol/text/secrets_to_mask.hpp"
#include "tools/holdfast/config/host_files.hpp"
#include "tools/holdfast/serve/cell_params.hpp"
#include "tools/holdfast/serve/operation_params.hpp"
#include "tools/holdfast/terminal/saved_displays.hpp"

#include <algorithm>

namespace holdfast::cli {
namespace {

/// The same for two spellings of one string.
std::string request_key(JsonView id) {
  const auto text = id.kind() == JsonView::Kind::string ? id.exact_string() : std::nullopt;
  return text ? '\'' + *text : std::string(id.raw());
}

Params arguments_in(const Params& params) {
  const auto arguments = params.value("arguments");
  if (arguments && arguments->kind() != JsonView::Kind::object) {
    params.required("arguments").refuse("an object");
  }
  return arguments ? Params(arguments->members()) : Params();
}

void ping(const Params& params, const RpcReply& reply) {
  if (const auto era = era_of(params, reply)) {
    reply.result(finish_result(Json::object(), *era));
  }
}

} // namespace

McpServer::McpServer(Runtime& runtime, McpOptions options)
    : runtime_(runtime), options_(std::move(options)),
      secrets_(secrets_to_mask(runtime.config().settings, {})),
      default_owner_(options_.session.value_or(invent_owner())), tools_(offered_tools()),
      service_(runtime, methods()) {
  service_.before_leaving([this] { close_private_session(); },
                          "A cell that had started in a named session goes on, and wait_for_cell "
                          "on a new server gets its result");
}

RpcPeer::Methods McpServer::methods() {
  return {{"initialize", answer_initialize},
          {"server/discover", answer_discover},
          {"ping", ping},
          {"tools/list", std::bind_front(&McpServer::list_tools, this)},
          {"tools/call", std::bind_front(&McpServer::call_tool, this)},
          {"notifications/cancelled", std::bind_front(&McpServer::cancel, this)}};
}

std::vector<McpServer::OfferedTool> McpServer::offered_tools() const {
  std::vector<OfferedTool> tools{
      {execute_code_tool(runtime_.config(), options_.patience), &McpServer::execute_code},
      {wait_for_cell_tool(options_.patience), &McpServer::wait_for_cell},
      {interrupt_cell_tool(), &McpServer::interrupt_cell},
      {list_variables_tool(), &McpServer::list_variables}};
  if (const auto& root = options_.files_root) {
    const AllSettings& settings = runtime_.config().settings;
    tools.push_back(
        {upload_file_tool(settings, *root, options_.patience), &McpServer::upload_file});
    tools.push_back(
        {download_file_tool(settings, *root, options_.patience), &McpServer::download_file});
  }
  return tools;
}

void McpServer::list_tools(const Params& params, const RpcReply& reply) const {
  if (const auto era = era_of(params, reply)) {
    Json list = Json::array();
    for (const OfferedTool& offered : tools_) {
      list.push_back(offered.tool.listing());
    }
    reply.result(finish_listing({{"tools", std::move(list)}}, *era));
  }
}

void McpServer::call_tool(const Params& params, const RpcReply& reply) {
  const auto era = era_of(params, reply);
  if (!era) {
    return;
  }
  const std::string name = params.required("name").text();
  const auto name_of_tool = [](const OfferedTool& offered) { return offered.tool.name; };
  const auto offered = std::ranges::find(tools_, name, name_of_tool);
  if (offered == tools_.end()) {
    if (name == "upload_file" || name == "download_file") {
      throw UsageError("unknown tool " + in_quotes(name) +
                       "; the server offers it only when it is started with --files-root DIR");
    }
    std::vector<std::string_view> names;
    std::ranges::transform(tools_, std::back_inserter(names), name_of_tool);
    throw UsageError("unknown tool " + in_quotes(name) + did_you_mean(name, names));
  }
  for (auto& entry : operations_) {
    entry.second.forget_key(request_key(JsonView::parse(reply.id())));
  }
  try {
    const ToolRequest request{arguments_in(params), reply, *era};
    request.arguments.allow_only(offered->tool.argument_names());
    (this->*offered->start)(request);
  } catch (const UsageError& error) {
    // As a result, because clients don't show protocol errors to the model.
    const std::string problem = error.what();
    reply.result(finish_result(
        tool_refusal("Nothing was done: " + problem + "\n" + offered->tool.usage()), *era));
  }
}

void McpServer::execute_code(const ToolRequest& request) {
  const Params& arguments = request.arguments;
  Target target = target_of(arguments);
  const bool is_new = arguments.read("new_session", &InputField::flag).value_or(false);
  if (is_new && arguments.value("session")) {
    throw UsageError(
        "give 'session' to go on in a session or 'new_session' to begin one, not both");
  }
  if (is_new) {
    target.owner = invent_owner();
  }
  CellRequest cell = read_cell_request(arguments, target);
  resolve_local_paths(cell, runtime_.config().settings);
  auto copy = order_copy(arguments, cell);
  conversation(target).execute(call_for(request, target.owner, is_new), std::move(cell),
                               std::move(copy));
}

std::shared_ptr<SessionCopy> McpServer::order_copy(const Params& arguments,
                                                   const CellRequest& cell) {
  const auto name = arguments.read("copy_from", &InputField::word);
  if (!name) {
    return nullptr;
  }
  const Target source{resolve_owner(*name, std::nullopt), cell.target.backend};
  if (source == cell.target) {
    throw UsageError("'copy_from' names the session that would run the code; give another "
                     "'session', or 'new_session'");
  }
  auto copy = std::make_shared<SessionCopy>(
      runtime_, SessionCopy::Order{source, cell.target, cell.reset, default_owner_});
  conversation(source).after_earlier_cells([copy] { copy->on_source_free(); });
  return copy;
}

void McpServer::wait_for_cell(const ToolRequest& request) {
  const Target target = target_of(request.arguments);
  conversation(target).wait(call_for(request, target.owner));
}

void McpServer::interrupt_cell(const ToolRequest& request) {
  const Target target = target_of(request.arguments);
  const bool force = request.arguments.read("force", &InputField::flag).value_or(false);
  operations(target).stop_running_transfer();
  conversation(target).interrupt(call_for(request, target.owner), force);
}

void McpServer::list_variables(const ToolRequest& request) {
  const Target target = target_of(request.arguments);
  operations(target).list_variables(operation_call_for(request, target.owner), text_room());
}

void McpServer::upload_file(const ToolRequest& request) {
  transfer(request, TransferOrder::Way::upload);
}

void McpServer::download_file(const ToolRequest& request) {
  transfer(request, TransferOrder::Way::download);
}

void McpServer::transfer(const ToolRequest& request, TransferOrder::Way way) {
  const Target target = target_of(request.arguments);
  TransferOrder order{way, read_transfer(request.arguments)};
  order.transfer.root = options_.files_root.value();
  operations(target).transfer(operation_call_for(request, target.owner), std::move(order));
}

OperationCalls::Call McpServer::operation_call_for(const ToolRequest& request, const Owner& owner) {
  const RpcReply& reply = request.reply;
  const auto answer = [this, reply, era = request.era, owner](OperationText told) {
    add_line(told.text, take_transfer_notes(owner));
    Json result = tool_text(cut_middle(told.text, text_room()), told.failed);
    if (options_.structured) {
      result["structuredContent"] = Json::parse(told.data);
    }
    reply.result(finish_result(std::move(result), era));
  };
  return {request_key(JsonView::parse(reply.id())), answer, [reply] { reply.drop(); }};
}

std::string McpServer::take_transfer_notes(const Owner& owner) {
  const auto calls = operations_.find(owner);
  return calls == operations_.end()
             ? ""
             : cut_middle(calls->second.take_transfer_notes(), text_room() / 2);
}

// These texts have no control characters but newlines, so JSON at most doubles them.
std::size_t McpServer::text_room() const {
  return std::min(runtime_.config().settings.max_output_bytes, limits::mcp_text_bytes / 2);
}

Conversation::Call McpServer::call_for(const ToolRequest& request, const Owner& owner,
                                       bool name_is_new) {
  const RpcReply& reply = request.reply;
  const auto answer = [this, reply, era = request.era, owner, name_is_new](Report report) {
    report.owner = owner;
    report.name_is_new = name_is_new;
    report.transfer_notes = take_transfer_notes(owner);
    send_report(std::move(report), reply, era);
  };
  return {request_key(JsonView::parse(reply.id())), answer, [reply] { reply.drop(); }};
}

void McpServer::send_report(Report report, const RpcReply& reply, Era era) {
  const AllSettings& settings = runtime_.config().settings;
  const auto result = std::make_shared<const ToolResult>(
      std::move(report), AnswerForm{settings.max_output_bytes, options_.structured, secrets_});
  if (result->unshown().empty()) {
    reply.result(finish_result(result->finish({}), era));
    return;
  }
  using Lines = std::vector<std::string>;
  const auto saved = std::make_shared<Lines>();
  const std::filesystem::path state_dir = settings.state_dir.value_or("");
  const std::string name = result->cell_id() + '-' + std::to_string(++answers_with_files_);
  runtime_.world().state_jobs().run(
      "displays",
      [result, saved, name, state_dir] {
        *saved =
            save_displays({.cell_id = name, .displays = result->unshown()}, state_dir / "displays");
      },
      limits::deadline_slack,
      [result, saved, reply, era](const StateJobs::Failure& failure) {
        const Lines lines = failure ? Lines{"they may not have been saved: " + *failure} : *saved;
        reply.result(finish_result(result->finish(lines), era));
      });
}

void McpServer::cancel(const Params& params, const RpcReply& reply) {
  if (const auto id = params.value("requestId")) {
    const std::string key = request_key(*id);
    for (auto& entry : operations_) {
      entry.second.cancel(key);
    }
    for (auto& entry : conversations_) {
      entry.second.cancel(key);
    }
  }
  reply.result("{}");
}

void McpServer::close_private_session() {
  if (options_.session || !conversations_.contains(default_owner_)) {
    return;
  }
  runtime_.engine().close(default_owner_, [](const CloseOutcome& outcome) {
    for (const std::string& problem : outcome.problems) {
      log(LogLevel::warn, problem);
    }
  });
}

Owner McpServer::invent_owner() {
  return {"mcp-" + to_hex(runtime_.world().random())};
}

Target McpServer::target_of(const Params& arguments) const {
  return {arguments.value("session") ? read_owner(arguments) : default_owner_,
          runtime_.config().settings.backend};
}

Conversation& McpServer::conversation(const Target& target) {
  return conversations_
      .try_emplace(target.owner, runtime_, target, options_.patience, !options_.structured)
      .first->second;
}

OperationCalls& McpServer::operations(const Target& target) {
  return operations_
      .try_emplace(target.owner, runtime_, conversation(target), target, options_.patience)
      .first->second;
}

} // namespace holdfast::cli
