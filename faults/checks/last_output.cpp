#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

// The docs promise that the far side keeps this much of each end of the output between cells.
constexpr std::size_t kept_bytes = 100'000;

/// A line that a job printed, and the calls that have it.
struct PrintedLine {
  const Truth::Job* job = nullptr;
  /// How many actions of its owner's cells could put it in a result.
  std::size_t sources = 0;
  std::vector<const Call*> deliveries;
  /// The line was in an answer that the caller never read.
  bool unread = false;
};

/// Where one owner's jobs' lines went.
class JobLines {
public:
  JobLines(const OwnerHistory& owner, const std::vector<const Truth::Job*>& jobs) {
    for (const Truth::Job* job : jobs) {
      lines_.try_emplace(as_delivered(job->text), PrintedLine{job});
    }
    for (const CellHistory& cell : owner.cells) {
      for (const Action& action : cell.step->actions) {
        const bool sets = action.kind == Action::Kind::set;
        find_in(as_delivered(sets ? printed_form(action) : action.text),
                [](PrintedLine& line) { ++line.sources; });
      }
    }
    for (const Call* call : owner.results) {
      find_in(*call->result, [call](PrintedLine& line) { line.deliveries.push_back(call); });
    }
    for (const Call* call : owner.calls) {
      if (call->unread) {
        find_in(*call->unread, [](PrintedLine& line) { line.unread = true; });
      }
    }
  }

  /// The lines that only their job could have put in a result, in the order printed.
  [[nodiscard]] std::vector<const PrintedLine*> recognisable() const {
    std::vector<const PrintedLine*> found;
    for (const auto& [text, line] : lines_) {
      if (line.sources == 1 && !text.empty()) {
        found.push_back(&line);
      }
    }
    std::ranges::sort(found, {}, [](const PrintedLine* line) { return line->job; });
    return found;
  }

private:
  template <class Found> void find_in(std::string_view text, Found found) {
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(text.size(), line.size() + 1));
      if (const auto entry = lines_.find(line); entry != lines_.end()) {
        found(entry->second);
      }
    }
  }

  template <class Found> void find_in(const Result& result, Found found) {
    find_in(result.background_output, found);
    find_in(result.output, found);
  }

  std::map<std::string, PrintedLine, std::less<>> lines_;
};

/// Whether a kernel may have taken the cell although it never ran: its directory was missing, or
/// on a real target it was stopped before its first line.
bool left_no_trace(const Evidence& evidence, const CellHistory& cell) {
  const auto& result = cell.call->result;
  return cell.step->request.cwd == missing_directory ||
         (evidence.truth().tolerance > Duration{} && !(result && result->ran == Ran::no));
}

bool was_heard_in_full(const Evidence& evidence, const CellHistory& cell) {
  const std::size_t uncut = std::min(evidence.settings().max_output_bytes, kept_bytes) / 2;
  return std::ranges::any_of(cell.reports, [&](const Call* report) {
    const Result& result = *report->result;
    return is_whole(result) && result.output.size() + result.background_output.size() < uncut;
  });
}

/// Whether the line may rightly have been lost with its kernel. A close discards it, and a
/// `restore` does not wait for it. It is also lost if the kernel's files were removed, if the
/// supervisor was killed before saving it, or if a later kernel took it over and no host ever heard
/// from that one.
bool may_be_lost_with_kernel(const Evidence& evidence, const Truth::Job& job, Duration until) {
  const Truth::Namespace& space = evidence.truth().namespaces[job.space];
  const OwnerHistory& owner = evidence.owners().at(space.target);
  const FaultTimes& faults = evidence.faults();
  return space.throwaway || owner.forgotten <= until || evidence.machine_end(space) <= until ||
         evidence.closing(space.target.owner, space.born, until) ||
         owner.replacements.overlaps(space.born, until) ||
         faults.killed_supervisor(space.target, *job.done, until) ||
         faults.struck(space.target, {Fault::Kind::clock_jump}, *job.done, until) ||
         until > *job.done + std::chrono::days{7} ||
         owner.namespaces_born_by(until) > owner.namespaces_born_by(space.born) + 1;
}

/// The cell by whose result the line must have arrived, unless something excuses it.
const CellHistory* due_with(const Evidence& evidence, const OwnerHistory& owner,
                            const Truth::Job& job) {
  const Duration printed = job.done.value();
  const Duration tolerance = evidence.truth().tolerance;
  // The search starts at the last cell that ran with a turn from before this kernel's time, since
  // that cell may have started the kernel. Earlier ones were over long before.
  auto cell =
      std::ranges::lower_bound(owner.cells, evidence.truth().namespaces[job.space].born - tolerance,
                               {}, [](const CellHistory& one) { return one.turn().time; });
  while (cell != owner.cells.begin() && (--cell)->run() == nullptr) {
  }
  for (; cell != owner.cells.end(); ++cell) {
    const Truth::Run* run = cell->run();
    if (run != nullptr ? run->ended && *run->ended + tolerance < printed
                       : !left_no_trace(evidence, *cell)) {
      continue;
    }
    // The line is sent with this cell's output, so it is not owed if that output was lost or cut.
    if (run == nullptr || !was_heard_in_full(evidence, *cell)) {
      return nullptr;
    }
    if (run->started > printed + tolerance) {
      const bool moved = run->space != job.space;
      return moved && may_be_lost_with_kernel(evidence, job, run->started) ? nullptr : &*cell;
    }
  }
  return nullptr;
}

// A result that left its cell running shows the output so far, which comes again with the rest.
void check_once(Evidence& evidence, const OwnerHistory& owner, const PrintedLine& line) {
  const Call* first = nullptr;
  for (const Call* call : line.deliveries) {
    const Result& result = *call->result;
    const Duration time = call->answers[0].time;
    if (first != nullptr && first->result->cell_id != result.cell_id && time < owner.forgotten &&
        !evidence.faults().lost_host_writes(call->target.owner, time)) {
      evidence.report(call->step, "it repeats a job's line that an earlier cell delivered");
      return;
    }
    first = first == nullptr && is_whole(result) ? call : first;
  }
}

} // namespace

/// What a job prints reaches a caller once, even if its kernel dies before the next cell.
void check_last_output(Evidence& evidence) {
  std::map<Target, std::vector<const Truth::Job*>> finished;
  for (const Truth::Job& job : evidence.truth().jobs) {
    if (job.done && !job.text.empty() && job.text.find('\n') == std::string::npos) {
      finished[evidence.truth().namespaces[job.space].target].push_back(&job);
    }
  }
  for (const auto& [target, jobs] : finished) {
    const OwnerHistory& owner = evidence.owners().at(target);
    const JobLines lines(owner, jobs);
    for (const PrintedLine* line : lines.recognisable()) {
      check_once(evidence, owner, *line);
      const bool arrived = line->unread || !line->deliveries.empty();
      if (const CellHistory* cell = arrived ? nullptr : due_with(evidence, owner, *line->job)) {
        evidence.report(cell->call->step, "no result has the line that a job printed before it");
      }
    }
  }
}

} // namespace holdfast::faults
