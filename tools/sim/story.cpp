#include "tools/sim/story.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/model/json_view.hpp"
#include "protocol/settings/wording.hpp"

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
  case Action::Kind::pad:
    break;
  }
  return "pad " + counted(action.count, "byte");
}

std::string place_words(const Place& place) {
  return shortened(place.owner.name()) +
         (place.backend ? " on " + shortened(place.backend->uri) : "");
}

std::string call_words(const Step& step) {
  std::string text = std::string(step_names()[static_cast<std::size_t>(step.kind)]) + ' ' +
                     place_words(step.place);
  text += step.host == 1 ? "" : " from host " + std::to_string(step.host);
  text += step.request.reset ? " with reset" : "";
  text += step.background ? " in the background" : "";
  std::vector<std::string> actions;
  std::ranges::transform(step.actions, std::back_inserter(actions), action_words);
  return actions.empty() ? text : text + ": " + joined(actions);
}

std::string fault_words(const Fault& fault) {
  std::string text(name_of(fault.kind));
  text += fault.place ? " of " + place_words(*fault.place) : "";
  text += fault.lasts ? " for " + describe(*fault.lasts) : "";
  return text + (fault.inferred ? " (inferred)" : "");
}

std::string skip_words(const Strike& strike) {
  return strike.skipped ? " skipped: " + *strike.skipped : "";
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
  return kernel.cause ? text + " (" + std::string(name_of(*kernel.cause)) + ')' : text;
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

/// Goes through the steps in order, since only calls and faults have a time of their own.
class Teller {
public:
  Teller(const History& history, const std::vector<Violation>& violations)
      : history_(history), unstruck_(faults_that_never_struck(history)) {
    for (const Strike& strike : history.strikes) {
      strikes_[strike.step].push_back(&strike);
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
    if (strikes_[index].empty()) {
      return "fault " + fault_words(step.fault) + " -> not reached";
    }
    const Strike& strike = *strikes_[index].front();
    clock_ = began_ = strike.began;
    return "fault " + fault_words(step.fault) + skip_words(strike);
  }

  std::string take_call(StepIndex index) {
    const Step& step = history_.steps[index];
    const auto found = history_.calls.find(index);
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
    for (const Strike* strike : strikes_[index]) {
      words.push_back(fault_words(strike->fault) + " at " + describe(strike->began) +
                      skip_words(*strike));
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
  std::map<StepIndex, std::vector<const Strike*>> strikes_;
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
  for (const Strike& strike : history.strikes) {
    const Fault& struck = strike.fault;
    std::vector<Fault>& planned = unstruck.at(strike.step);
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
  Teller teller(history, violations);
  std::vector<std::string> story;
  story.reserve(history.scenario_steps);
  for (StepIndex index = 0; index < history.scenario_steps; ++index) {
    story.push_back(teller.tell(index));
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
