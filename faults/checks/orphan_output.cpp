#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

/// Whether the cell's host exited or lost its link while the cell was still running.
bool is_orphan(const CellHistory& cell) {
  const Call& call = *cell.call;
  const bool left = !call.settled || (call.result && call.result->ran != Ran::no &&
                                      call.result->error_code == ErrorCode::unreachable);
  const bool told_running = call.result && call.result->status == Status::running;
  return left && !told_running && !call.unread && cell.run()->ended > end_of(call);
}

/// A host follows a cancelled cell to its end, and owes its output to nobody. If the session then
/// fails, the history lacks the event that shows this.
bool may_have_been_followed(const Evidence& evidence, const CellHistory& cell, const Call& next) {
  return !cell.call->result &&
         evidence.faults().struck({Fault::Kind::actor_throws}, cell.turn().time, end_of(next));
}

bool holds(const std::string& text, const std::string& printed) {
  return text.find(printed) != std::string::npos;
}

/// The calls of one owner that overlap a stretch of time. The stretch only moves forward, so each
/// call enters and leaves once.
class OpenCalls {
public:
  explicit OpenCalls(const OwnerHistory& owner) : later_(owner.calls) {}

  const std::vector<const Call*>& during(Duration from, Instant to) {
    for (; !later_.empty() && later_.front()->made <= to; later_ = later_.subspan(1)) {
      open_.push_back(later_.front());
    }
    std::erase_if(open_, [&](const Call* call) { return end_of(*call) < from; });
    return open_;
  }

private:
  std::span<const Call* const> later_;
  std::vector<const Call*> open_;
};

void check_output_was_delivered(Evidence& evidence, OpenCalls& open_calls,
                                const CellHistory& orphan, const Call& next) {
  const std::string printed = as_delivered(orphan.run()->printed);
  if (printed.size() > evidence.settings().max_output_bytes / 4 ||
      holds(next.result->background_output, printed)) {
    return;
  }
  // A `wait` takes the output instead, even if its own caller has gone by the time of the answer.
  const auto took_it = [&](const Call* call) {
    return evidence.history().steps[call->step].kind == Step::Kind::result &&
           (!call->result || call->result->error_code == ErrorCode::internal ||
            holds(call->result->output, printed));
  };
  // Another host's `wait` may have been waiting for the lock since before the orphan was sent.
  if (std::ranges::none_of(open_calls.during(orphan.call->made.time, next.answers[0]), took_it)) {
    evidence.report(next.step, "its `background_output` lacks what the orphan before it printed");
  }
}

} // namespace

/// What an orphan printed comes with the next cell of its kernel.
void check_orphan_output(Evidence& evidence) {
  for (const auto& [target, owner] : evidence.owners()) {
    const CellHistory* before = nullptr;
    OpenCalls open_calls(owner);
    for (const CellHistory& cell : owner.cells) {
      const Call& call = *cell.call;
      if (before != nullptr && before->run() != nullptr && cell.run() != nullptr &&
          before->run()->space == cell.run()->space && is_orphan(*before) && call.result &&
          is_whole(*call.result) && call.answers[0].time < owner.forgotten &&
          !may_have_been_followed(evidence, *before, call) &&
          !evidence.faults().struck({Fault::Kind::power_cut}, before->turn().time, end_of(call))) {
        check_output_was_delivered(evidence, open_calls, *before, call);
      }
      before = &cell;
    }
  }
}

} // namespace holdfast::faults
