#include "actors/platform/operations/memory_data.hpp"
#include "actors/platform/operations/operations.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/request_reader.hpp"
#include "protocol/schema/wording.hpp"
#include "protocol/text/ascii.hpp"

#include <algorithm>

namespace holdfast {
namespace {

bool begins_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80;
}

std::string name_argument(const std::string& name) {
  return with_member("{}", "name", json_string(InputField("name", name).word()));
}

/// Adds why `name` is missing, if a loss explains that.
void explain_missing(OperationFailure& failure, const std::string& name,
                     const OperationResult& result) {
  const std::vector<LostName> left_out = result.restored.value_or(Restored{}).lost;
  const auto entry = std::ranges::find(left_out, name, &LostName::name);
  if (entry == left_out.end() && !result.lost) {
    return;
  }
  failure.code = "state_lost";
  failure.message += failure.message.ends_with('.') ? " " : ". ";
  failure.message += entry == left_out.end() ? "" : "It was not restored (" + entry->reason + "). ";
  failure.message += result.loss_note;
}

JsonView member_of(JsonView object, std::string_view key, JsonView::Kind kind) {
  if (object.kind() == JsonView::Kind::object) {
    for (const auto& [name, value] : object.members()) {
      if (name == key && value.kind() == kind) {
        return value;
      }
    }
  }
  throw JsonError(in_quotes(key) + " is not " + std::string(describe_kind(kind)));
}

std::size_t count_member(JsonView object, std::string_view key, std::size_t most) {
  const double number = member_of(object, key, JsonView::Kind::number).number();
  if (!(number >= 0 && number <= static_cast<double>(most))) {
    throw JsonError(in_quotes(key) + " is out of range");
  }
  return static_cast<std::size_t>(number);
}

VariableList parse_variables(const std::string& output) {
  const JsonView answer = JsonView::parse(output);
  VariableList list{.omitted = count_member(answer, "omitted", limits::largest_count)};
  const auto items =
      member_of(answer, "variables", JsonView::Kind::array).items(limits::listed_names + 1);
  if (items.size() > limits::listed_names) {
    throw JsonError("it lists too many variables");
  }
  for (const JsonView item : items) {
    const auto text = [&](std::string_view key) {
      return member_of(item, key, JsonView::Kind::string).string();
    };
    list.variables.push_back({text("name"), text("type"), text("summary")});
  }
  return list;
}

std::string as_short_line(std::string_view text) {
  std::string line;
  std::size_t characters = 0;
  for (const char byte : text) {
    const bool is_space = ascii::is_space(byte);
    if (is_space && (line.empty() || line.ends_with(' '))) {
      continue;
    }
    if (begins_character(byte) && ++characters > limits::summary_characters) {
      line += "...";
      break;
    }
    line += is_space ? ' ' : byte;
  }
  return printable(line.substr(0, line.find_last_not_of(' ') + 1));
}

/// The `12 items: ` with which the summary of a long value begins, or nothing.
std::string_view size_in(std::string_view summary) {
  const std::size_t digits = ascii::leading(summary, ascii::is_digit).size();
  for (const std::string_view unit : {" items: ", " characters: ", " bytes: "}) {
    if (digits > 0 && summary.substr(digits).starts_with(unit)) {
      return summary.substr(0, digits + unit.size());
    }
  }
  return {};
}

Variable safe_to_show(const Variable& variable, const Secrets& secrets) {
  const auto masked = [&](std::string_view text) {
    return clean_text(text, secrets, limits::kept_text_bytes);
  };
  const std::string name = masked(variable.name);
  const std::string opening = name + " = ";
  // The rules go by a value's name, as when a cell prints such a line, so nothing may come between.
  const std::string_view size = size_in(variable.summary);
  std::string summary = masked(variable.name + " = " + variable.summary.substr(size.size()));
  summary.replace(0, summary.starts_with(opening) ? opening.size() : 0, size);
  return {as_short_line(name), as_short_line(masked(variable.type)), as_short_line(summary)};
}

Completions parse_completions(const std::string& output, std::size_t cursor) {
  const JsonView answer = JsonView::parse(output);
  Completions completions{.start = count_member(answer, "start", cursor)};
  for (const JsonView match :
       member_of(answer, "matches", JsonView::Kind::array).items(limits::listed_names)) {
    if (match.kind() != JsonView::Kind::string) {
      throw JsonError("a match is not a string");
    }
    completions.matches.push_back(match.string());
  }
  return completions;
}

/// An operation without input. `parse` reads its output, and `finish` then completes the answer.
template <class Value, class Parse, class Finish>
Operation<Value> question(OperationRequest request, std::size_t most_output, Parse parse,
                          Finish finish) {
  const auto value = std::make_shared<Value>();
  request.data = std::make_shared<MemoryData>(
      "", most_output, [value, parse](std::string output) { *value = parse(std::move(output)); });
  return {std::move(request), [value, finish](const OperationResult& result) {
            OperationAnswer<Value> answer{.failure = result.failure};
            if (!answer.failure) {
              answer.value = std::move(*value);
            }
            finish(answer, result);
            return answer;
          }};
}

} // namespace

std::optional<PendingLoss> pending_loss(const OperationResult& result) {
  if (!result.lost && result.loss_note.empty()) {
    return std::nullopt;
  }
  return PendingLoss{result.lost, result.loss_note, result.restored};
}

Operation<ValueSet> set_operation(Target target, const std::string& name, std::string json) {
  const InputField field("value", InputField::Other{});
  if (json.size() > limits::value_bytes) {
    field.fail("is larger than the limit of " + describe_bytes(limits::value_bytes) +
               "; upload large data as a file");
  }
  try {
    JsonView::parse(json);
  } catch (const JsonError& error) {
    field.fail(std::string("is not JSON: ") + error.what());
  }
  return {.request = {.target = std::move(target),
                      .kind = "set",
                      .arguments = name_argument(name),
                      .data = std::make_shared<MemoryData>(std::move(json), limits::read_bytes,
                                                           [](const std::string& /*output*/) {}),
                      .has_input = true,
                      .sets_variables = true},
          .answer = [](const OperationResult& result) {
            return OperationAnswer<ValueSet>{.failure = result.failure};
          }};
}

Operation<ValueGot> get_operation(Target target, const std::string& name) {
  const auto parse = [](std::string json) {
    if (nests_deeper_than(json, limits::json_depth)) {
      throw OperationDataError("too_large", "the value is nested deeper than the limit of " +
                                                std::to_string(limits::json_depth) + " levels");
    }
    JsonView::parse(json);
    // In valid JSON, a line can end only between two tokens.
    std::erase_if(json, [](char byte) { return byte == '\n' || byte == '\r'; });
    return ValueGot{std::move(json)};
  };
  const auto finish = [name](OperationAnswer<ValueGot>& answer, const OperationResult& result) {
    answer.loss = pending_loss(result);
    if (auto& failure = answer.failure; failure && failure->code == "not_found") {
      explain_missing(*failure, name, result);
    }
  };
  return question<ValueGot>({.target = std::move(target),
                             .kind = "get",
                             .arguments = name_argument(name),
                             .use = VariableUse::reads},
                            limits::value_bytes, parse, finish);
}

Operation<VariableList> variables_operation(Target target) {
  const auto finish = [](OperationAnswer<VariableList>& answer, const OperationResult& result) {
    answer.loss = pending_loss(result);
    for (Variable& variable : answer.value.variables) {
      variable = safe_to_show(variable, result.secrets);
    }
  };
  return question<VariableList>({.target = std::move(target), .kind = "variables"},
                                limits::document_bytes, parse_variables, finish);
}

Operation<Completions> complete_operation(Target target, const std::string& code,
                                          std::optional<std::size_t> cursor) {
  const std::string source = json_string(read_document({"code", code}));
  const auto length = static_cast<std::size_t>(std::ranges::count_if(code, begins_character));
  const std::size_t position = cursor.value_or(length);
  if (position > length) {
    throw UsageError("'cursor' is past the end of 'code', which has " + std::to_string(length) +
                     " characters");
  }
  const auto finish = [](OperationAnswer<Completions>& answer, const OperationResult& result) {
    // A match that had to be masked or cleaned would complete to the wrong thing.
    std::erase_if(answer.value.matches, [&](const std::string& match) {
      return printable(clean_text(match, result.secrets, limits::word_bytes)) != match;
    });
  };
  return question<Completions>(
      {.target = std::move(target),
       .kind = "complete",
       .arguments =
           with_member(with_member("{}", "code", source), "cursor", std::to_string(position))},
      limits::document_bytes,
      [position](const std::string& output) { return parse_completions(output, position); },
      finish);
}

} // namespace holdfast
