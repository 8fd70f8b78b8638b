#include "actors/session/restore_report.hpp"

#include "actors/session/notes.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {
namespace {

std::string counted(std::uint64_t count, const std::string& noun) {
  return count == 1 ? "the " + noun : "the " + std::to_string(count) + ' ' + noun + 's';
}

std::string work_to_redo(const Restored& restored) {
  std::string work;
  if (restored.cells_missed > 0) {
    work = "redo " + counted(restored.cells_missed, "cell") + " that ran after it, ";
  }
  if (restored.values_missed > 0) {
    work += "repeat " + counted(restored.values_missed, "`set` call") + " made since, ";
  }
  work += work.empty() ? "set up again " : "and set up again ";
  const std::size_t named = std::min(restored.lost.size(), limits::lost_names_in_note);
  for (std::size_t place = 0; place < named; ++place) {
    work += '`' + restored.lost[place].name + "` (" + restored.lost[place].reason + "), ";
  }
  if (named < restored.lost.size()) {
    work += std::to_string(restored.lost.size() - named) + " more names, ";
  }
  return work + (named > 0 ? "and " : "") + "any library options, patches or loggers";
}

std::string note_of(const Restored& restored) {
  const std::string moment =
      restored.cell == 0 ? "when they were set or loaded"
                         : "after cell " + std::to_string(restored.cell) +
                               (restored.cells_missed == 0 ? ", the last that finished" : "");
  return "The variables were restored as they were " + moment + ": " + work_to_redo(restored) +
         ". Files and tool calls were not undone, and no cell was run again.";
}

void add_earlier(Restored& restored, const Restored& earlier) {
  // A checkpoint of any other cell shows that cells ran, which stale variables would have stopped.
  // Their results may never have reached a caller, so the lost names are listed in either case.
  if (restored.cell == 0 || restored.cell == earlier.cell) {
    restored.cell = earlier.cell;
    restored.cells_missed += earlier.cells_missed;
    restored.values_missed += earlier.values_missed;
  }
  for (const LostName& lost : earlier.lost) {
    if (restored.lost.size() < limits::lost_names &&
        std::ranges::find(restored.lost, lost.name, &LostName::name) == restored.lost.end()) {
      restored.lost.push_back(lost);
    }
  }
}

} // namespace

void clean_lost_names(std::vector<LostName>& lost, const Secrets& secrets) {
  for (auto& [name, reason] : lost) {
    name = clean_text(name, secrets, limits::lost_name_bytes);
    reason = clean_text(reason, secrets, limits::lost_name_bytes);
  }
}

RestoreReport report_of_restore(RestoreOutput output, const std::optional<Restored>& earlier,
                                const Secrets& secrets) {
  const auto clean = [&](const std::string& text) {
    return clean_text(text, secrets, limits::message_bytes);
  };
  RestoreReport report{std::move(output.restored)};
  if (report.restored) {
    clean_lost_names(report.restored->lost, secrets);
    if (earlier) {
      add_earlier(*report.restored, *earlier);
    }
    report.note = note_of(*report.restored);
  } else {
    report.note =
        "Nothing was restored (" + clean(output.reason) +
        "), so the variables, imports and definitions are gone: run again whatever set them up.";
  }
  if (!output.kept.empty()) {
    notes::append(report.note, "The whole checkpoint is kept on the backend in " +
                                   clean(output.kept) + ", which you can download and restore.");
  }
  return report;
}

} // namespace holdfast
