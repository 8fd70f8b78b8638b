#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// The subcommands of `holdfast-sim`. Each returns an exit code, and may throw `UsageError`.
namespace holdfast::sim {

namespace exit_code {
inline constexpr int held = 0;
inline constexpr int broken = 1;
inline constexpr int usage = 2;
inline constexpr int unavailable = 3;
inline constexpr int interrupted = 130;
} // namespace exit_code

/// The flags of all subcommands, as parsed.
struct Options {
  std::vector<std::string> files;
  std::optional<std::uint64_t> seeds;
  std::optional<double> seconds;
  std::optional<std::uint64_t> seed;
  std::size_t jobs = 1;
  std::string target = "sim";
  /// Where failing scenarios are written.
  std::string out = "failures";
  std::optional<std::string> trace;
  std::optional<std::string> html;
  /// Where `shrink`, `import` and `timeline` write, in place of stdout, and where `chaos` does.
  std::optional<std::string> output;
  bool compare = false;
  bool allow_skips = false;
  bool singles_only = false;
  bool json = false;
  /// These two are for `soak`.
  std::vector<std::string> parts;
  bool brief = false;
  /// The rest are for `chaos`.
  std::vector<std::string> faults;
  double rate = 0.2;
  /// `serve` or `mcp`, and the words after it.
  std::string front_end;
  std::vector<std::string> host_words;
};

int run_command(const Options& options);
/// `run` on a target other than the simulator.
int real_run_command(const Options& options);
int sweep_command(const Options& options);
int soak_command(const Options& options);
int replay_command(const Options& options);
int chaos_command(const Options& options);
int shrink_command(const Options& options);
int import_command(const Options& options);
int timeline_command(const Options& options);

} // namespace holdfast::sim
