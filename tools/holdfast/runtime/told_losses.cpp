#include "tools/holdfast/runtime/told_losses.hpp"

#include "protocol/base/limits.hpp"

namespace holdfast::cli {

void ToldLosses::note_answer(std::string request, CallId call, const Result& result) {
  const KernelReport& kernel = result.kernel;
  // A restore that brought nothing back has only its note.
  if (kernel.state_lost || kernel.state_reset || !kernel.note.empty() ||
      kernel.mode == KernelMode::per_call) {
    answers_.emplace_back(std::move(request), call);
  }
  // The engine remembers no more than this either.
  if (answers_.size() > limits::remembered_sessions) {
    answers_.pop_front();
  }
}

void ToldLosses::forget(std::string_view request) {
  std::erase_if(answers_, [request](const auto& answer) { return answer.first == request; });
}

void ToldLosses::take_back(std::string_view request, Engine& engine) {
  for (const auto& [id, call] : answers_) {
    if (id == request) {
      engine.cancel(call);
    }
  }
  forget(request);
}

} // namespace holdfast::cli
