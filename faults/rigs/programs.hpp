#pragma once

#include "actors/platform/process/spawn.hpp"

#include <chrono>
#include <filesystem>
#include <functional>
#include <stdexcept>

/// Real machines to break: an sshd, a Docker engine, and a host to drive. Unlike the actors, all of
/// this blocks, and throws when a step fails.
namespace holdfast::rigs {

/// This machine can't run the rig. The message says what is missing.
class Unavailable : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// How long a rig waits for anything. It is generous, for the sake of loaded machines.
inline constexpr std::chrono::seconds patience{60};

struct Finished {
  int code = 0;
  std::string output;
  std::string errors;
};

/// A program whose output is collected while its caller waits. Destroying it kills it.
class Program {
public:
  explicit Program(const Argv& argv, const EnvironmentChanges& environment = {});
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  [[nodiscard]] pid_t pid() const { return process_.pid; }
  void write(std::string_view bytes);
  /// Waits until some output has arrived or `wait` has passed. False once stdout has ended.
  bool pump(std::chrono::milliseconds wait);
  /// Ends stdin, and waits for the exit and the end of stdout.
  Finished finish();
  /// Ends stdin, and returns at once.
  void end_input() { process_.input.reset(); }
  /// The descriptors of stdout and stderr, for a caller that polls several programs.
  [[nodiscard]] std::pair<int, int> pipes() const {
    return {process_.output.get(), process_.errors.get()};
  }
  /// Signals only the program, not its children.
  void signal(int number) const;

  /// What has been read so far. The caller may take from it.
  Finished& collected() { return collected_; }

private:
  std::string name_;
  Spawned process_;
  std::string unsent_;
  Finished collected_;
};

Finished run(const Argv& argv, std::string_view input = {},
             const EnvironmentChanges& environment = {});
/// Runs the program and returns its stdout. Throws with its stderr if it fails.
std::string output_of(const Argv& argv, const EnvironmentChanges& environment = {});

/// Looks on `PATH` and in the `sbin` directories.
std::optional<std::filesystem::path> find_program(std::string_view name);
/// The system's interpreter if there is one, as the first on `PATH` is often a slow shim.
std::string system_python();

/// Polls until `happened` holds. Throws after `patience`, naming `what`.
void wait_until(const std::string& what, const std::function<bool()>& happened);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view text);

} // namespace holdfast::rigs
