#include "protocol/wire/checkpoint_json.hpp"

#include "protocol/base/limits.hpp"

namespace holdfast {

Json json_of(const CheckpointPlace& place) {
  Json json = json_object(4);
  json["id"] = place.id;
  json["dir"] = json_or_null(place.directory);
  json["beside"] = place.beside;
  return json;
}

Json json_of(const CheckpointTerms& terms) {
  Json json = json_of(terms.place);
  json["max_bytes"] = terms.max_bytes;
  return json;
}

CheckpointPlace read_checkpoint_place(const JsonFields& json) {
  return {json.text("id"), json.optional_text("dir"), json.text("beside")};
}

CheckpointTerms read_checkpoint_terms(const JsonFields& json) {
  return {read_checkpoint_place(json), json.count("max_bytes")};
}

Restored read_restored(const JsonFields& json) {
  const auto count = [&](std::string_view key) { return json.has(key) ? json.count(key) : 0; };
  Restored restored{.cell = count("cell"),
                    .cells_missed = count("cells_missed"),
                    .names = json.count("names"),
                    .values_missed = count("values_missed")};
  for (const JsonFields& entry : json.objects("lost")) {
    if (restored.lost.size() < limits::lost_names) {
      restored.lost.push_back({entry.text("name"), entry.text("reason")});
    }
  }
  return restored;
}

} // namespace holdfast
