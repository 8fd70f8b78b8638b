#pragma once

#include "actors/runtime/world.hpp"

#include <vector>

// The commands that front ends deal with themselves.
namespace holdfast {

/// A program on this machine, found on `PATH`.
struct HostCommand {
  std::vector<std::string> argv;
  std::string input;
  /// Past this much stdout the command is killed.
  std::size_t output_limit = std::size_t{16} << 20U;
};

struct HostCommandResult {
  std::string output;
  /// `output_limit` was passed, and `output` is only the start.
  bool overflowed = false;
  CommandExit exit;
};

/// One run-to-completion command of a `client` backend.
struct ClientCommand {
  Target target;
  /// One line for `sh -c`.
  std::string command;
  std::string input;
  Duration timeout{};
};

struct ClientAnswer {
  std::string output;
  int returncode = 0;
  /// If set, the caller could not run the command or tell how it ended, and this says why.
  std::optional<std::string> failure;
};

/// Answers at any time on the world's thread, also at once; a late or second answer is ignored. It
/// may return a function, which is called if the host stops waiting for the answer.
using ClientExecutor =
    std::function<std::function<void()>(ClientCommand, std::function<void(ClientAnswer)>)>;

} // namespace holdfast
