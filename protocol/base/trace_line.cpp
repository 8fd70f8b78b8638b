#include "protocol/base/trace_line.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/text/captured_text.hpp"

namespace holdfast {

Json json_of(const Fact& fact) {
  if (const auto* text = std::get_if<std::string>(&fact); text != nullptr && !is_utf8(*text)) {
    return clean_text(*text, {}, limits::message_bytes);
  }
  if (const auto* number = std::get_if<double>(&fact)) {
    return json_number(*number);
  }
  return std::visit([](const auto& value) { return Json(value); }, fact);
}

std::string trace_line(Duration time, std::string_view host, const Event& event) {
  Json line = json_object(6 + event.facts.size());
  line["t"] = json_seconds(time);
  if (!host.empty()) {
    line["host"] = host;
  }
  line["actor"] = event.actor;
  line["event"] = event.what;
  if (!event.owner.empty()) {
    line["owner"] = event.owner;
  }
  if (!event.cell.empty()) {
    line["cell"] = event.cell;
  }
  for (const auto& [key, fact] : event.facts) {
    line[key] = json_of(fact);
  }
  return json_text(line);
}

} // namespace holdfast
