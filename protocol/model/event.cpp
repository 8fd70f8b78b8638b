#include "protocol/model/event.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/text/captured_text.hpp"

namespace holdfast {
namespace {

struct FactWriter {
  JsonObject& line;
  std::string_view key;

  void operator()(bool value) const { line.flag(key, value); }
  void operator()(std::int64_t value) const { line.raw(key, std::to_string(value)); }
  void operator()(double value) const { line.number(key, value); }
  void operator()(const std::string& value) const {
    line.text(key, is_utf8(value) ? value : clean_text(value, {}, limits::message_bytes));
  }
};

} // namespace

void add_event(JsonObject& line, const Event& event) {
  line.text("actor", event.actor).text("event", event.what);
  if (!event.owner.empty()) {
    line.text("owner", event.owner);
  }
  if (!event.cell.empty()) {
    line.text("cell", event.cell);
  }
  for (const auto& [key, fact] : event.facts) {
    std::visit(FactWriter{line, key}, fact);
  }
}

} // namespace holdfast
