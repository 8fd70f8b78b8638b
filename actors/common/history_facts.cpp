#include "actors/common/history_facts.hpp"

#include "protocol/schema/record.hpp"
#include "protocol/schema/setting_table.hpp"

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
  return setting_values(settings, Kept::in_traces);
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
