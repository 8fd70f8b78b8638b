#include "faults/scenario/json_place.hpp"

#include "faults/scenario/scenario_file.hpp"
#include "protocol/schema/wording.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace holdfast::faults {
namespace {

// Objects are kept small, because an ordered object looks up its keys one by one.
constexpr std::size_t most_keys = 200;

std::string listed(std::span<const std::string_view> names) {
  std::string text;
  for (const std::string_view name : names) {
    text.append(text.empty() ? "" : ", ").append(name);
  }
  return text;
}

std::string hint(std::string_view word, std::span<const std::string_view> known) {
  const std::string guess = did_you_mean(word, known);
  return guess.empty() ? "; known are " + listed(known) : guess;
}

/// A first pass that builds nothing, for what the library would accept in silence or slowly.
class Inspector : public nlohmann::json_sax<Json> {
public:
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_array() override { return leave(); }

  bool key(string_t& name) override {
    if (!open_.back().insert(name).second) {
      throw UsageError("the key " + in_quotes(name) + " stands twice in one object");
    }
    if (open_.back().size() > most_keys) {
      throw UsageError("an object has more than " + std::to_string(most_keys) + " keys");
    }
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    std::string_view message = error.what();
    message.remove_prefix(message.find(' ') + 1);
    throw UsageError("not valid JSON: " + printable(message.substr(0, 300)));
  }

private:
  bool enter() {
    if (open_.size() == scenario_limits::depth) {
      throw UsageError("it nests deeper than " + std::to_string(scenario_limits::depth) +
                       " levels");
    }
    open_.emplace_back();
    return true;
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> open_;
};

} // namespace

Json parse_user_json(std::string_view text) {
  if (text.size() > scenario_limits::file_bytes) {
    throw UsageError("it is larger than " + std::to_string(scenario_limits::file_bytes >> 20U) +
                     " MiB");
  }
  if (text.find('\0') != std::string_view::npos) {
    throw UsageError("it holds NUL bytes; save it as UTF-8");
  }
  Inspector inspector;
  Json::sax_parse(text, &inspector, Json::input_format_t::json, true, true);
  return Json::parse(text, nullptr, true, true);
}

InputField JsonPlace::field() const {
  if (value_.is_boolean()) {
    return {path_, value_.get<bool>()};
  }
  if (value_.is_number()) {
    return {path_, value_.get<double>()};
  }
  if (value_.is_string()) {
    return {path_, value_.get<std::string>()};
  }
  return {path_, InputField::Other{value_.is_null()    ? "null"
                                   : value_.is_array() ? "a list"
                                                       : "an object"}};
}

void JsonPlace::need_object() const {
  if (!value_.is_object()) {
    if (path_.empty()) {
      fail("it must hold one JSON object");
    }
    field().refuse("an object");
  }
}

void JsonPlace::allow_keys(std::span<const std::string_view> known) const {
  need_object();
  for (const auto& member : value_.items()) {
    if (std::ranges::count(known, member.key()) == 0) {
      fail("unknown key " + in_quotes(member.key()) + hint(member.key(), known));
    }
  }
}

std::size_t JsonPlace::one_key_of(std::span<const std::string_view> names,
                                  std::string_view what) const {
  need_object();
  const auto present = [&](std::string_view name) { return value_.contains(name); };
  const auto first = std::ranges::find_if(names, present);
  if (first == names.end()) {
    for (const auto& member : value_.items()) {
      if (const std::string guess = did_you_mean(member.key(), names); !guess.empty()) {
        fail("unknown " + std::string(what) + " " + in_quotes(member.key()) + guess);
      }
    }
    fail("this " + std::string(what) + " needs one of the keys " + listed(names));
  }
  if (const auto second = std::find_if(first + 1, names.end(), present); second != names.end()) {
    fail("one " + std::string(what) + " can't be both " + in_quotes(*first) + " and " +
         in_quotes(*second));
  }
  return static_cast<std::size_t>(first - names.begin());
}

std::size_t JsonPlace::one_of(std::span<const std::string_view> names,
                              std::string_view what) const {
  const std::string word = field().text();
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) {
    fail("unknown " + std::string(what) + " " + in_quotes(word) + hint(word, names));
  }
  return static_cast<std::size_t>(found - names.begin());
}

std::optional<JsonPlace> JsonPlace::find(std::string_view key) const {
  need_object();
  const auto member = value_.find(key);
  if (member == value_.end()) {
    return std::nullopt;
  }
  return JsonPlace(*member, path_ + (path_.empty() ? "" : ".") + std::string(key));
}

JsonPlace JsonPlace::at(std::string_view key) const {
  const auto member = find(key);
  if (!member) {
    fail(in_quotes(key) + " is missing");
  }
  return *member;
}

std::vector<JsonPlace> JsonPlace::items(std::size_t most) const {
  if (!value_.is_array()) {
    field().refuse("a list");
  }
  if (value_.size() > most) {
    fail("it has more than " + std::to_string(most) + " items");
  }
  std::vector<JsonPlace> items;
  for (const Json& item : value_) {
    items.emplace_back(item, path_ + "[" + std::to_string(items.size()) + "]");
  }
  return items;
}

std::size_t JsonPlace::count(std::size_t least, std::size_t most) const {
  const double number = value_.is_number() ? value_.get<double>() : -1;
  if (number != std::floor(number) || number < static_cast<double>(least) ||
      number > static_cast<double>(most)) {
    field().refuse("a whole number from " + std::to_string(least) + " to " + std::to_string(most));
  }
  return static_cast<std::size_t>(number);
}

void JsonPlace::fail(const std::string& problem) const {
  throw UsageError(path_.empty() ? problem : path_ + ": " + problem);
}

} // namespace holdfast::faults
