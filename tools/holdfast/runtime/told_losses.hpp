#pragma once

#include "actors/runtime/engine.hpp"

#include <deque>

namespace holdfast::cli {

/// The latest requests whose answers told of a loss, a restore, a reset or a throwaway process. A
/// cancel can cross such an answer, which its caller then throws away, so the engine has to hear of
/// that cancel too.
class ToldLosses {
public:
  void note_answer(std::string request, CallId call, const Result& result);
  /// A new request has this id, so a cancel no longer means the old one.
  void forget(std::string_view request);
  /// Has the engine tell the loss again, if the answer to `request` told of one.
  void take_back(std::string_view request, Engine& engine);

private:
  std::deque<std::pair<std::string, CallId>> answers_;
};

} // namespace holdfast::cli
