#pragma once

#include "protocol/schema/operation.hpp"
#include "tools/holdfast/cli/subcommand.hpp"

#include <algorithm>
#include <csignal>

namespace holdfast::cli {

inline int exit_code_for(ErrorCode code) {
  switch (code) {
  case ErrorCode::exception:
  case ErrorCode::kernel_died:
  case ErrorCode::no_cell:
  case ErrorCode::internal:
    return exit_code::failure;
  case ErrorCode::timeout:
    return exit_code::timeout;
  case ErrorCode::interrupted:
    return exit_code::after_signal(SIGINT);
  default:
    return exit_code::backend;
  }
}

/// What `exec` and `wait` exit with.
inline int exit_code_for(const Result& result) {
  return result.error_code ? exit_code_for(*result.error_code) : exit_code::success;
}

/// The codes that an operation shares with cells have the same exit codes.
inline int exit_code_for(const OperationFailure& failure) {
  const auto words = words_of(ErrorCode{});
  const auto word = std::ranges::find(words, failure.code);
  return word == words.end() ? exit_code::failure
                             : exit_code_for(static_cast<ErrorCode>(word - words.begin()));
}

} // namespace holdfast::cli
