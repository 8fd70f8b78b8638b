#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/wire/documents.hpp"
#include "protocol/wire/frame.hpp"
#include "protocol/wire/runner_program.hpp"

#include <array>

namespace holdfast {
namespace {

JsonObject address_json(const KernelAddress& address) {
  JsonObject json;
  json.text("dir", address.directory).text("incarnation", address.incarnation.text);
  return json;
}

void add_birth(JsonObject& json, const Birth& birth) {
  JsonObject variables;
  for (const auto& [name, value] : birth.pass_env) {
    variables.text_or_null(name, value);
  }
  json.text("id", birth.id)
      .text_or_null("cwd", birth.cwd)
      .text_or_null("remote_dir", birth.remote_dir)
      .raw("pass_env", variables.finish())
      .seconds("claim", birth.claim);
}

std::string follow_json(const std::optional<LogPosition>& follow) {
  if (!follow) {
    return "null";
  }
  return "[" + std::to_string(follow->cell.value) + "," + std::to_string(follow->index) + "]";
}

std::string open_document(const Opening& opening) {
  constexpr std::array modes{"spawn", "attach", "once", "dispose"};
  const bool attach = opening.mode == Opening::Mode::attach;
  JsonObject json = attach ? address_json(opening.kernel) : JsonObject{};
  json.text("mode", modes.at(static_cast<std::size_t>(opening.mode)))
      .text("wire", name_of(opening.wire))
      .raw("dispose", json_array(opening.dispose, [](const KernelAddress& address) {
             return address_json(address).finish();
           }));
  if (attach) {
    json.text("machine", opening.kernel.machine).raw("follow", follow_json(opening.follow));
  } else if (opening.mode != Opening::Mode::dispose) {
    add_birth(json, opening.birth);
  }
  if (opening.wire == Wire::files) {
    json.seconds("wait", opening.wait).seconds("linger", opening.linger);
  }
  return json.finish();
}

std::string tool_json(const Tool& tool) {
  return JsonObject{}
      .text("name", tool.name)
      .text("description", tool.description)
      .raw("parameters", tool.parameters)
      .finish();
}

} // namespace

CommandInput opening_input(const Opening& opening) {
  const bool starts = opening.mode == Opening::Mode::spawn || opening.mode == Opening::Mode::once;
  CommandInput input{starts ? full_runner_program() : small_runner_program()};
  for (const Frame& piece :
       split_document({Verb::open}, open_document(opening), limits::frame_payload_bytes)) {
    append_frame(input.frames, piece);
  }
  return input;
}

std::string cell_document(const CellRequest& request, const CellTerms& terms,
                          const Settings& settings) {
  JsonObject json;
  json.text("code", request.code)
      .text("token", terms.token)
      .seconds("timeout", terms.timeout)
      .text("on_timeout", name_of(terms.on_timeout));
  if (settings.idle_timeout) {
    json.seconds("idle_timeout", *settings.idle_timeout);
  } else {
    json.raw("idle_timeout", "null");
  }
  return json.raw("tools", json_array(request.tools, tool_json))
      .count("max_tool_calls", terms.max_tool_calls)
      .text("tools_module", settings.tools_module)
      .finish();
}

std::string reply_document(const ToolReply& reply) {
  return (reply.ok ? '+' : '-') + reply.text;
}

} // namespace holdfast
