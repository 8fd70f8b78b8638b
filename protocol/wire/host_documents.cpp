#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/wire/checkpoint_json.hpp"
#include "protocol/wire/documents.hpp"
#include "protocol/wire/frame.hpp"
#include "protocol/wire/runner_program.hpp"

#include <libdeflate.h>

#include <array>
#include <memory>

namespace holdfast {
namespace {

Json address_json(const KernelAddress& address) {
  Json json = json_object();
  json["dir"] = address.directory;
  json["incarnation"] = address.incarnation.text;
  if (address.checkpoint) {
    json["checkpoint"] = json_of(*address.checkpoint);
  }
  return json;
}

void add_spawn_options(Json& json, const SpawnOptions& spawn_options) {
  json["id"] = spawn_options.id;
  json["cwd"] = json_or_null(spawn_options.cwd);
  json["remote_dir"] = json_or_null(spawn_options.remote_dir);
  Json& variables = json["pass_env"] = Json::object();
  for (const auto& [name, value] : spawn_options.pass_env) {
    variables[name] = json_or_null(value);
  }
  json["claim"] = json_seconds(spawn_options.claim);
}

void add_attach_options(Json& json, const Opening& opening) {
  json["machine"] = opening.kernel.machine;
  json["follow"] =
      opening.follow ? Json::array({opening.follow->cell.value, opening.follow->index}) : Json();
  for (const auto& variable : opening.spawn_options.pass_env) {
    json["pass_env"].push_back(variable.first);
  }
  if (opening.aside) {
    json["aside"] = true;
  }
}

std::string open_document(const Opening& opening) {
  constexpr std::array modes{"spawn", "attach", "once", "dispose"};
  const bool attach = opening.mode == Opening::Mode::attach;
  Json json = attach ? address_json(opening.kernel) : json_object();
  json["mode"] = modes.at(static_cast<std::size_t>(opening.mode));
  json["wire"] = name_of(opening.wire);
  Json& dispose = json["dispose"] = Json::array();
  for (const KernelAddress& address : opening.dispose) {
    dispose.push_back(address_json(address));
  }
  if (attach) {
    add_attach_options(json, opening);
  } else if (opening.mode == Opening::Mode::dispose) {
    json["keep"] = opening.keep_output;
  } else {
    add_spawn_options(json, opening.spawn_options);
  }
  if (opening.wire == Wire::files) {
    json["wait"] = json_seconds(opening.wait);
    json["linger"] = json_seconds(opening.linger);
  }
  return json_text(json);
}

std::string tool_json(const Tool& tool) {
  Json json = json_object(2);
  json["name"] = tool.name;
  json["description"] = tool.description;
  return with_member(json_text(json), "parameters", tool.parameters);
}

// Each is left out unless it is set, so that a plain cell pays nothing for it.
void add_workspace(Json& json, const CellRequest& request, const CellTerms& terms,
                   const Settings& settings) {
  if (const auto& cwd = request.cwd ? request.cwd : settings.cwd; cwd && terms.may_move) {
    json["cwd"] = *cwd;
  }
  if (request.caller_cwd && terms.may_move) {
    json["caller_cwd"] = *request.caller_cwd;
  }
  if (!settings.env.empty()) {
    json["env"] = settings.env;
  }
  if (const auto& script = request.script) {
    json["script"] = {{"path", script->path},
                      {"argv", script->argv},
                      {"directory", json_or_null(script->directory)}};
  }
}

} // namespace

CommandInput opening_input(const Opening& opening) {
  CommandInput input{opening.mode == Opening::Mode::spawn  ? runner::spawn_program()
                     : opening.mode == Opening::Mode::once ? runner::once_program()
                                                           : runner::attach_program()};
  if (opening.mode == Opening::Mode::spawn || opening.mode == Opening::Mode::once) {
    input.machine = MachineUse::make;
  } else if (opening.remove_machine) {
    input.machine = MachineUse::remove;
  }
  for (const Frame& piece :
       split_document({Verb::open}, open_document(opening), limits::frame_payload_bytes)) {
    append_frame(input.frames, piece);
  }
  return input;
}

std::string cell_document(const CellRequest& request, const CellTerms& terms,
                          const Settings& settings) {
  Json json = json_object();
  json["code"] = request.code;
  json["token"] = terms.token;
  json["timeout"] = json_seconds(terms.timeout);
  json["on_timeout"] = name_of(terms.on_timeout);
  add_workspace(json, request, terms, settings);
  json["idle_timeout"] = terms.idle_timeout ? json_seconds(*terms.idle_timeout) : Json();
  if (terms.output_patience) {
    json["patience"] = json_seconds(*terms.output_patience);
  }
  if (terms.checkpoint) {
    json["checkpoint"] = json_of(*terms.checkpoint);
  }
  Json rest = json_object(2);
  rest["max_tool_calls"] = terms.max_tool_calls;
  rest["tools_module"] = settings.tools_module;
  return join_objects(with_member(json_text(json), "tools", json_array(request.tools, tool_json)),
                      json_text(rest));
}

std::string operation_document(const OperationRequest& request, const OperationTerms& terms,
                               const Settings& settings) {
  Json json = json_object();
  json["kind"] = request.kind;
  json["patience"] = json_seconds(terms.patience);
  json["idle_timeout"] = terms.idle_timeout ? json_seconds(*terms.idle_timeout) : Json();
  if (terms.checkpoint) {
    json["checkpoint"] = json_of(*terms.checkpoint);
  }
  add_workspace(json, {.cwd = request.cwd}, {}, settings);
  const auto& limit = terms.time_for_a_name;
  return with_member(
      json_text(json), "arguments",
      limit ? with_member(request.arguments, "seconds", json_text(json_seconds(*limit)))
            : request.arguments);
}

std::string with_place(std::string document, OperationSerial serial, CellNumber after) {
  return with_member(with_member(std::move(document), "serial", std::to_string(serial.value)),
                     "after", std::to_string(after.value));
}

std::string make_token(std::string_view cell_id, std::string_view random) {
  return std::string(cell_id).append("/").append(random);
}

std::string deflated(std::string_view document) {
  constexpr int level = 6;
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  std::string out(libdeflate_zlib_compress_bound(compressor.get(), document.size()), '\0');
  out.resize(libdeflate_zlib_compress(compressor.get(), document.data(), document.size(),
                                      out.data(), out.size()));
  return out;
}

std::string reply_document(const ToolReply& reply) {
  return (reply.ok ? '+' : '-') + reply.text;
}

} // namespace holdfast
