#include "tools/holdfast/terminal/cell_stopper.hpp"

#include "tools/holdfast/runtime/direct_target.hpp"

namespace holdfast::cli {
namespace {

/// After this long a person starts to wonder whether Ctrl-C was heard.
constexpr std::chrono::seconds silent_stop{2};
/// Long enough for an interrupt to get out behind a waiting command of the `files` wire.
constexpr std::chrono::seconds unwatched_stop{5};

} // namespace

CellStopper::CellStopper(Runtime& runtime, CellPrinter& printer, Target target)
    : runtime_(runtime), printer_(printer), target_(std::move(target)) {}

void CellStopper::ask() {
  ask_and_after(silent_stop, [this] {
    const auto grace = runtime_.config().settings.interrupt_grace;
    printer_.say("the cell was asked to stop and is still running. " +
                 (grace ? "Its kernel is killed " + describe(*grace) + " after the interrupt"
                        : "Ctrl-C again leaves it running. To " + how_to_force()));
  });
}

void CellStopper::ask_then_leave(std::function<void()> leave) {
  ask_and_after(unwatched_stop, [this, leave = std::move(leave)] {
    tell_of_leaving();
    leave();
  });
}

void CellStopper::tell_of_leaving() {
  if (alarm_) {
    alarm_->cancel();
  }
  printer_.say(
      "left without the result; the cell may still be running. To wait for it: holdfast wait" +
      target_flags(target_));
  printer_.say("to " + how_to_force());
}

void CellStopper::ask_and_after(Duration patience, std::function<void()> on_still_running) {
  // A second signal would break into the cell's own handling of the first.
  if (!alarm_) {
    // The cell's result follows either way.
    runtime_.engine().interrupt(target_, [](bool /*found*/) {});
  }
  alarm_ = runtime_.world().make_alarm(std::move(on_still_running));
  alarm_->set(runtime_.world().now() + patience);
}

std::string CellStopper::how_to_force() const {
  return "kill it and lose its variables: holdfast interrupt --force" + target_flags(target_);
}

} // namespace holdfast::cli
