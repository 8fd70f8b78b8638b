#include "faults/checks/evidence.hpp"

#include <array>

namespace holdfast::faults {
namespace {

bool shows(const Result& result, std::string_view secret) {
  return std::ranges::any_of(
      std::array{&result.output, &result.background_output, &result.error, &result.kernel.note},
      [&](const std::string* text) { return text->find(secret) != std::string::npos; });
}

// A caller that asks for a cell's whole stdout gets it as it was written.
bool shows(const Call& call, const Step& step, std::string_view secret) {
  return (!step.whole && call.streamed.find(secret) != std::string::npos) ||
         (call.result && shows(*call.result, secret)) ||
         (call.unread && shows(*call.unread, secret));
}

} // namespace

void check_masking(Evidence& evidence) {
  for (const auto& [step, call] : evidence.history().calls) {
    if (shows(call, evidence.history().steps[step], far_secret)) {
      evidence.report(step, "it shows the value of a passed variable");
    }
    if (shows(call, evidence.history().steps[step], shaped_secret)) {
      evidence.report(step, "it shows a token of a known shape");
    }
  }
}

} // namespace holdfast::faults
