#include "protocol/machines/history_facts.hpp"

#include "protocol/record/record.hpp"

namespace holdfast {
namespace {

Fact count(std::size_t number) {
  return static_cast<std::int64_t>(number);
}

template <class Choice> Fact word(Choice choice) {
  return std::string(name_of(choice));
}

} // namespace

Facts settings_facts(const Settings& settings) {
  return {{"wire", word(settings.wire.value_or(Wire::stream))},
          {"timeout", to_seconds(settings.timeout)},
          {"on_timeout", word(settings.on_timeout)},
          {"idle_timeout", settings.idle_timeout ? Fact{to_seconds(*settings.idle_timeout)}
                                                 : Fact{std::string("never")}},
          {"connect_timeout", to_seconds(settings.connect_timeout)},
          {"reconnect_grace", to_seconds(settings.reconnect_grace)},
          {"on_unreachable", word(settings.on_unreachable)},
          {"max_kernels", count(settings.max_kernels)},
          {"max_tool_calls", count(settings.max_tool_calls)},
          {"max_output_bytes", count(settings.max_output_bytes)}};
}

Facts request_facts(const CellRequest& request, const Settings& settings) {
  Facts facts{{"backend", backend_label(request.target.backend)},
              {"child", request.target.owner.child.has_value()},
              {"reset", request.reset},
              {"timeout", to_seconds(request.timeout.value_or(settings.timeout))},
              {"on_timeout", word(request.on_timeout.value_or(settings.on_timeout))},
              {"on_unreachable", word(request.on_unreachable.value_or(settings.on_unreachable))},
              {"tools", count(request.tools.size())}};
  if (request.wait) {
    facts.emplace_back("wait", to_seconds(*request.wait));
  }
  return facts;
}

std::string backend_label(const BackendAddress& backend) {
  std::string kind = backend.uri.substr(0, backend.uri.find(':'));
  if (kind == backend.uri) {
    return kind;
  }
  const std::string key = record_key({{}, backend});
  return kind + '-' + key.substr(key.size() - 6);
}

} // namespace holdfast
