#include "actors/platform/operations/operations.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/schema/answer_json.hpp"

#include <array>
#include <charconv>

namespace holdfast {
namespace {

std::string with_loss(Json object, const std::optional<PendingLoss>& loss) {
  if (loss && loss->cause) {
    object["state_lost"] = true;
    object["cause"] = name_of(*loss->cause);
  }
  if (loss) {
    object["note"] = loss->note;
  }
  if (loss && loss->restored) {
    object["restored"] = json_of(*loss->restored);
  }
  return json_text(object);
}

} // namespace

std::string to_json(const OperationAnswer<Transferred>& answer) {
  return json_text({{"files", answer.value.files}, {"bytes", answer.value.bytes}});
}

std::string to_json(const OperationAnswer<ValueSet>& /*answer*/) {
  return "{}";
}

std::string to_json(const OperationAnswer<ValueGot>& answer) {
  return with_member(with_loss(Json::object(), answer.loss), "value", answer.value.json);
}

std::string to_json(const OperationAnswer<VariableList>& answer) {
  Json object = json_object();
  Json& list = object["variables"] = Json::array();
  for (const auto& [name, type, summary] : answer.value.variables) {
    list.push_back({{"name", name}, {"type", type}, {"summary", summary}});
  }
  if (answer.value.omitted > 0) {
    object["omitted"] = answer.value.omitted;
  }
  return with_loss(std::move(object), answer.loss);
}

std::string to_json(const OperationAnswer<Completions>& answer) {
  return json_text({{"matches", answer.value.matches}, {"start", answer.value.start}});
}

std::string to_json(const OperationAnswer<Saved>& answer) {
  const auto& [names, bytes, lost] = answer.value;
  return with_loss({{"names", names}, {"bytes", bytes}, {"lost", json_of(lost)}}, answer.loss);
}

std::string to_json(const OperationAnswer<Loaded>& answer) {
  const auto& [names, lost] = answer.value;
  return with_loss({{"names", names}, {"lost", json_of(lost)}}, answer.loss);
}

std::string failure_data(const OperationFailure& failure, const std::optional<PendingLoss>& loss) {
  return with_loss({{"error_code", failure.code}}, loss);
}

std::string describe(const Transferred& transferred) {
  return std::to_string(transferred.files) + (transferred.files == 1 ? " file, " : " files, ") +
         describe_bytes(transferred.bytes);
}

std::string describe_names(std::uint64_t names) {
  return std::to_string(names) + (names == 1 ? " name" : " names");
}

std::string describe_bytes(std::uint64_t bytes) {
  constexpr std::array units{" B", " kB", " MB", " GB", " TB", " PB", " EB"};
  std::size_t unit = 0;
  auto amount = static_cast<double>(bytes);
  for (; amount >= 999.5; amount /= 1000) {
    ++unit;
  }
  std::array<char, 8> digits{};
  const int decimals = unit > 0 && amount < 99.95 ? 1 : 0;
  auto* const end =
      std::to_chars(digits.begin(), digits.end(), amount, std::chars_format::fixed, decimals).ptr;
  return std::string(digits.begin(), end) + units.at(unit);
}

} // namespace holdfast
