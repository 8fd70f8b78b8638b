#include "tools/holdfast/mcp/operation_text.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/render/text_layout.hpp"
#include "protocol/schema/wording.hpp"

#include <filesystem>

namespace holdfast::cli {
namespace {

std::string word_for(TransferOrder::Way way) {
  return way == TransferOrder::Way::upload ? "upload" : "download";
}

std::string subject_of(const TransferOrder& order) {
  return "The " + word_for(order.way) + " of " + in_quotes(order.transfer.from);
}

OperationText failure_text(const std::string& opening, const OperationFailure& failure,
                           const std::optional<PendingLoss>& loss) {
  return {opening + " (" + printable(failure.code) + "): " + failure.message, true,
          with_member(failure_data(failure, loss), "error", json_string(failure.message))};
}

std::string variable_lines(const VariableList& list, std::size_t room) {
  constexpr std::size_t remarks_room = 150;
  room -= std::min(room, remarks_room);
  std::size_t names_room = 0;
  for (const Variable& variable : list.variables) {
    names_room += variable.name.size() + 2;
  }
  std::string text;
  auto next = list.variables.begin();
  for (; next != list.variables.end(); ++next) {
    const std::string line =
        next->name + ": " + next->type + (next->summary.empty() ? "" : " = " + next->summary);
    names_room -= next->name.size() + 2;
    if (text.size() + line.size() + 1 + std::min(names_room, room / 2) > room) {
      break;
    }
    add_line(text, line);
  }
  std::string names;
  for (; next != list.variables.end() && text.size() + names.size() + next->name.size() + 2 <= room;
       ++next) {
    names += (names.empty() ? "" : ", ") + next->name;
  }
  add_line(text, names.empty() ? "" : "[By name only: " + names + "]");
  if (const auto more = list.omitted + static_cast<std::uint64_t>(list.variables.end() - next)) {
    add_line(text, "[" + std::to_string(more) + " more are not listed. dir() in a cell has all.]");
  }
  return text.empty() ? "[The session has no variables.]" : text;
}

} // namespace

OperationText tell_of_transfer(const TransferOrder& order,
                               const OperationAnswer<Transferred>& answer) {
  if (answer.failure) {
    return failure_text(subject_of(order) + " failed", *answer.failure, std::nullopt);
  }
  // A download's path starts in the root, unless it is absolute.
  const std::filesystem::path start =
      order.way == TransferOrder::Way::download ? printable(order.transfer.root.value_or("")) : "";
  return {subject_of(order) + " is done: " + describe(answer.value) + ", now at " +
              (start / answer.value.path).native(),
          false, to_json(answer)};
}

OperationText tell_of_unfinished_transfer(const TransferOrder& order) {
  const TransferProgress& progress = *order.transfer.progress;
  const std::string again = "Call " + word_for(order.way) +
                            "_file again with the same arguments to wait for it; that does not "
                            "start it over.";
  const std::string state =
      progress.counted
          ? " is still running, at " + describe_bytes(progress.bytes) + " of " +
                describe_bytes(progress.total_bytes) + ". " + again +
                " New cells wait for it, and interrupt_cell stops it."
          : " is still waiting for the kernel, which may be running a cell or starting. It begins "
            "by itself once the kernel is free. " +
                again;
  return {subject_of(order) + state, false, R"({"status":"running"})"};
}

OperationText tell_of_variables(OperationAnswer<VariableList> answer, std::size_t room) {
  std::string text;
  if (const auto& loss = answer.loss) {
    text = (loss->cause ? "[STATE LOST. " : "[") + loss->note + "]";
  }
  if (answer.failure) {
    OperationText told =
        failure_text("The variables were not listed", *answer.failure, answer.loss);
    add_line(text, told.text);
    told.text = std::move(text);
    return told;
  }
  add_line(text, variable_lines(answer.value, room - std::min(room, text.size())));
  std::string data = to_json(answer);
  for (VariableList& list = answer.value; data.size() > limits::mcp_text_bytes / 2;) {
    const std::size_t kept = list.variables.size() / 2;
    list.omitted += list.variables.size() - kept;
    list.variables.resize(kept);
    data = to_json(answer);
    if (kept == 0) {
      break;
    }
  }
  return {std::move(text), false, std::move(data)};
}

OperationText tell_of_late_variables(Duration waited) {
  return failure_text("The variables were not listed",
                      {"busy", "the kernel was not free within " + describe(waited) +
                                   ". If a cell is running, call wait_for_cell until it ends, or "
                                   "interrupt_cell to stop it. Then call this again."},
                      std::nullopt);
}

} // namespace holdfast::cli
