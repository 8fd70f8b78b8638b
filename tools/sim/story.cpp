#include "tools/sim/story.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/schema/wording.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

namespace holdfast::sim {
namespace {

using namespace faults;

constexpr std::size_t shown_bytes = 40;
constexpr std::size_t shown_items = 6;
constexpr std::string_view remark = "\n                 ";

std::string shortened(std::string_view text) {
  std::size_t size = std::min(text.size(), shown_bytes);
  while (size > 0 && size < text.size() && !is_utf8(text.substr(0, size))) {
    --size;
  }
  return std::string(text.substr(0, size)) + (size < text.size() ? "..." : "");
}

std::string excerpt(std::string_view text) {
  return json_string(shortened(text));
}

std::string joined(const std::vector<std::string>& items) {
  std::string text;
  for (std::size_t index = 0; index < std::min(items.size(), shown_items); ++index) {
    text += (index == 0 ? "" : ", ") + items[index];
  }
  return items.size() > shown_items
             ? text + " and " + std::to_string(items.size() - shown_items) + " more"
             : text;
}

std::string action_words(const Action& action) {
  const std::string times = action.count == 1 ? "" : " x" + std::to_string(action.count);
  switch (action.kind) {
  case Action::Kind::set:
    return "set " + shortened(action.text) + " = " + shortened(action.value);
  case Action::Kind::get:
    return "get " + shortened(action.text);
  case Action::Kind::print:
    return "print " + excerpt(action.text) + times;
  case Action::Kind::sleep:
    return "sleep " + describe(action.duration) + (action.stubborn ? " stubbornly" : "");
  case Action::Kind::tool:
    return "call " + action.text + times;
  case Action::Kind::raise:
    return "raise " + excerpt(action.text);
  case Action::Kind::exit:
    return "exit " + std::to_string(action.count);
  case Action::Kind::at_exit:
    return "take " + describe(action.duration) + " at exit";
  case Action::Kind::job:
    return "start a job of " + describe(action.duration) +
           (action.text.empty() ? "" : " that prints " + excerpt(action.text));
  case Action::Kind::pad:
    break;
  }
  return "pad " + counted(action.count, "byte");
}

std::string place_words(const Place& place) {
  return shortened(place.owner.name()) +
         (place.backend ? " on " + shortened(place.backend->uri) : "");
}

std::string cargo_words(const Step& step) {
  const Cargo& cargo = step.cargo;
  std::string text;
  if (!step.copies_variables()) {
    text = ": " + (step.names_variable() ? shortened(cargo.name) : counted(cargo.bytes, "byte"));
  }
  text += step.kind == Step::Kind::set ? " = " + excerpt(cargo.text) : "";
  text +=
      step.kind == Step::Kind::set && cargo.bytes > 0 ? " in " + counted(cargo.bytes, "byte") : "";
  return cargo.disk == Cargo::Disk::sound
             ? text
             : text + ", disk " + std::string(disk_names()[static_cast<std::size_t>(cargo.disk)]);
}

std::string call_words(const Step& step) {
  std::string text = std::string(step_names()[static_cast<std::size_t>(step.kind)]) + ' ' +
                     place_words(step.place);
  text += step.host == 1 ? "" : " from host " + std::to_string(step.host);
  text += step.request.reset ? " with reset" : "";
  text += step.request.cwd ? " in " + shortened(*step.request.cwd) : "";
  text += step.force ? " by force" : "";
  text += step.whole ? " with its whole output" : "";
  text += step.is_operation() ? cargo_words(step) : "";
  text += step.background ? " in the background" : "";
  std::vector<std::string> actions;
  std::ranges::transform(step.actions, std::back_inserter(actions), action_words);
  return actions.empty() ? text : text + ": " + joined(actions);
}

std::string option_words(const Fault& fault) {
  switch (fault.kind) {
  case Fault::Kind::slow_link:
    return " at " + counted(fault.rate, "byte") + " a second";
  case Fault::Kind::output_cap:
    return " at " + counted(fault.bytes, "byte");
  case Fault::Kind::host_suspend:
    return fault.asleep ? " (asleep)" : " (stopped)";
  case Fault::Kind::clock_jump:
    return (fault.by < Duration{} ? " back by " : " by ") + describe(std::chrono::abs(fault.by)) +
           (fault.far ? " on the far side" : "");
  case Fault::Kind::state_dir_slow:
    return " by " + describe(fault.by);
  case Fault::Kind::actor_throws:
    return " in the " + std::string(actor_names()[static_cast<std::size_t>(fault.actor)]);
  default:
    return "";
  }
}

std::string fault_words(const Fault& fault) {
  std::string text = std::string(name_of(fault.kind)) + option_words(fault);
  text += fault.place ? " of " + place_words(*fault.place) : "";
  text += fault.force ? " by force" : "";
  text += fault.lasts ? " for " + describe(*fault.lasts) : "";
  return text + (fault.inferred ? " (inferred)" : "");
}

std::string skip_words(const Injection& injection) {
  return injection.skipped ? " skipped: " + *injection.skipped : "";
}

std::string restored_words(const Restored& restored) {
  std::vector<std::string> lacking;
  if (restored.cells_missed > 0) {
    lacking.push_back(counted(restored.cells_missed, "cell"));
  }
  if (restored.values_missed > 0) {
    lacking.push_back(counted(restored.values_missed, "value"));
  }
  for (const LostName& lost : restored.lost) {
    lacking.push_back(shortened(lost.name));
  }
  return ", restored to cell " + std::to_string(restored.cell) +
         (lacking.empty() ? "" : " without " + joined(lacking));
}

std::string result_words(const Result& result) {
  const KernelReport& kernel = result.kernel;
  std::string text(name_of(result.status));
  if (result.status == Status::error && result.error_code) {
    text += " (" + std::string(name_of(*result.error_code)) + ')';
  }
  if (result.status == Status::success && !result.output.empty()) {
    text += ' ' + excerpt(result.output);
  }
  text += result.ran == Ran::yes ? "" : ", ran: " + std::string(name_of(result.ran));
  text += kernel.mode == KernelMode::per_call ? ", per_call" : "";
  text += kernel.reused ? ", reused" : "";
  text += kernel.state_reset ? ", state reset" : "";
  text += kernel.state_lost ? ", state lost" : "";
  text += kernel.cause ? " (" + std::string(name_of(*kernel.cause)) + ')' : "";
  return kernel.restored ? text + restored_words(*kernel.restored) : text;
}

std::string outcome_words(const Call& call) {
  if (call.answers.empty()) {
    return call.excused ? "no answer: cancelled, or its host ended" : "no answer";
  }
  return call.result ? result_words(*call.result) : call.reply;
}

std::string broken_words(const Violation& violation, std::string_view what) {
  return "BROKEN " + std::string(violation.promise) + ": " + printable(what);
}

/// Describes the steps one by one. They must come in order, since only calls and faults have a time
/// of their own.
class StepDescriber {
public:
  StepDescriber(const History& history, const std::vector<Violation>& violations)
      : history_(history), unstruck_(faults_that_never_struck(history)) {
    for (const Injection& injection : history.injections) {
      injections_[injection.step].push_back(&injection);
    }
    for (const Violation& violation : violations) {
      if (violation.step) {
        violations_[*violation.step].push_back(&violation);
      }
    }
  }

  std::string tell(StepIndex index) {
    const std::string words = printable(take(index));
    std::ostringstream line;
    line << std::fixed << std::setprecision(3) << std::setw(9) << to_seconds(began_) << " s"
         << std::setw(4) << index + 1 << "  " << words << remarks(index);
    return line.str();
  }

private:
  std::string take(StepIndex index) {
    const Step& step = history_.steps[index];
    began_ = clock_;
    if (step.is_call()) {
      return take_call(index);
    }
    if (step.kind == Step::Kind::wait) {
      clock_ += step.pause;
      return "wait " + describe(step.pause);
    }
    if (step.kind == Step::Kind::join) {
      clock_ = std::max(clock_, last_answer_);
      return "wait for the calls in the background";
    }
    if (injections_[index].empty()) {
      return "fault " + fault_words(step.fault) + " -> not reached";
    }
    const Injection& injection = *injections_[index].front();
    clock_ = began_ = injection.began;
    return "fault " + fault_words(step.fault) + skip_words(injection);
  }

  std::string take_call(StepIndex index) {
    const Step& step = history_.steps[index];
    const auto found = history_.calls.find(index);
    if (const auto skip = history_.skipped_calls.find(index);
        skip != history_.skipped_calls.end()) {
      return call_words(step) + " -> skipped: " + skip->second;
    }
    if (found == history_.calls.end()) {
      return call_words(step) + " -> not reached";
    }
    const Call& call = found->second;
    const Instant ended = call.answers.empty() ? call.excused.value_or(call.made) : call.answers[0];
    began_ = call.made.time;
    clock_ = step.background ? began_ : ended.time;
    last_answer_ = std::max(last_answer_, ended.time);
    const std::string during = during_words(index);
    return call_words(step) + (during.empty() ? "" : " [" + during + ']') + " -> " +
           outcome_words(call);
  }

  std::string during_words(StepIndex index) {
    std::vector<std::string> words;
    for (const Injection* injection : injections_[index]) {
      words.push_back(fault_words(injection->fault) + " at " + describe(injection->began) +
                      skip_words(*injection));
    }
    for (const Fault& fault : unstruck_[index]) {
      words.push_back(fault_words(fault) + " never struck");
    }
    return joined(words);
  }

  std::string remarks(StepIndex index) {
    std::string text;
    const std::string prefix = describe_step(history_, index) + ": ";
    for (const Violation* violation : violations_[index]) {
      std::string_view what = violation->what;
      what.remove_prefix(what.starts_with(prefix) ? prefix.size() : 0);
      text.append(remark).append(broken_words(*violation, what));
    }
    const std::string& observed = history_.steps[index].observed;
    if (const auto call = history_.calls.find(index);
        call != history_.calls.end() && !observed.empty()) {
      for (const Mismatch& mismatch : mismatches(call->second, observed)) {
        text.append(remark).append(printable("differs in " + mismatch.key + ": observed " +
                                             mismatch.wanted + ", got " + mismatch.got));
      }
    }
    return text;
  }

  const History& history_;
  std::vector<std::vector<Fault>> unstruck_;
  std::map<StepIndex, std::vector<const Injection*>> injections_;
  std::map<StepIndex, std::vector<const Violation*>> violations_;
  Duration began_{};
  Duration clock_{};
  Duration last_answer_{};
};

} // namespace

std::string counted(std::size_t number, std::string_view noun) {
  return std::to_string(number) + ' ' + std::string(noun) + (number == 1 ? "" : "s");
}

std::vector<std::vector<Fault>> faults_that_never_struck(const History& history) {
  std::vector<std::vector<Fault>> unstruck;
  for (StepIndex index = 0; index < history.scenario_steps; ++index) {
    const Step& step = history.steps[index];
    unstruck.push_back(step.kind == Step::Kind::fault ? std::vector{step.fault} : step.during);
  }
  for (const Injection& injection : history.injections) {
    const Fault& struck = injection.fault;
    std::vector<Fault>& planned = unstruck.at(injection.step);
    const auto found = std::ranges::find_if(planned, [&](const Fault& fault) {
      return fault.kind == struck.kind && fault.at == struck.at && fault.after == struck.after;
    });
    if (found != planned.end()) {
      planned.erase(found);
    }
  }
  return unstruck;
}

std::vector<std::string> story_of_steps(const History& history,
                                        const std::vector<Violation>& violations) {
  StepDescriber describer(history, violations);
  std::vector<std::string> story;
  story.reserve(history.scenario_steps);
  for (StepIndex index = 0; index < history.scenario_steps; ++index) {
    story.push_back(describer.tell(index));
  }
  return story;
}

std::string story_text(const History& history, const std::vector<Violation>& violations) {
  std::string text;
  for (const std::string& step : story_of_steps(history, violations)) {
    text += step + '\n';
  }
  for (const Violation& violation : violations) {
    if (violation.step.value_or(history.scenario_steps) >= history.scenario_steps) {
      text += "  " + broken_words(violation, violation.what) + '\n';
    }
  }
  return text;
}

} // namespace holdfast::sim
