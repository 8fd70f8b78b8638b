#include "tools/sim/chaos/callers_flags.hpp"

#include "protocol/base/usage_error.hpp"
#include "protocol/schema/input_field.hpp"
#include "protocol/schema/wording.hpp"

#include <algorithm>
#include <array>

namespace holdfast::sim::chaos {
namespace {

constexpr auto replaced_flags = std::to_array<std::string_view>(
    {"--backend", "--via", "--machine-arg", "--ssh-config", "--state-dir", "--remote-dir",
     "--checkpoint-dir", "--python", "--log-level", "--trace"});
constexpr auto log_levels =
    std::to_array<std::string_view>({"trace", "debug", "info", "warn", "error", "off"});

} // namespace

CallersFlags::CallersFlags(const Argv& words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string flag = word->substr(0, word->find('='));
    if (flag == "--print-config") {
      throw UsageError("--print-config would name a target that is gone at once; run it without "
                       "chaos, and put 'holdfast-sim chaos' in place of 'holdfast'");
    }
    if (std::ranges::count(replaced_flags, flag) == 0) {
      kept.push_back(*word);
      continue;
    }
    if (flag == *word && word + 1 == words.end()) {
      throw UsageError(in_quotes(flag) + " needs a value");
    }
    const InputField value(flag, flag == *word ? *++word : word->substr(flag.size() + 1));
    if (flag == "--python") {
      python = value.word();
    } else if (flag == "--log-level") {
      log_level = log_levels.at(value.choice(log_levels));
    } else if (flag == "--trace") {
      trace = value.word();
    }
  }
}

bool CallersFlags::wants_log(std::string_view level) const {
  return std::ranges::find(log_levels, level) >= std::ranges::find(log_levels, log_level);
}

} // namespace holdfast::sim::chaos
