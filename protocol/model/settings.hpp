#pragma once

#include "protocol/model/time.hpp"
#include "protocol/transport/backend_address.hpp"

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace holdfast {

enum class Wire { stream, files };
enum class OnTimeout { kill, interrupt };
enum class OnUnreachable { abandon, keep };

// The words that users write, each in the order of its enum.
inline constexpr std::array<std::string_view, 2> wire_names{"stream", "files"};
inline constexpr std::array<std::string_view, 2> on_timeout_names{"kill", "interrupt"};
inline constexpr std::array<std::string_view, 2> on_unreachable_names{"abandon", "keep"};

constexpr std::string_view name_of(Wire wire) {
  return wire_names.at(static_cast<std::size_t>(wire));
}

constexpr std::string_view name_of(OnTimeout policy) {
  return on_timeout_names.at(static_cast<std::size_t>(policy));
}

constexpr std::string_view name_of(OnUnreachable policy) {
  return on_unreachable_names.at(static_cast<std::size_t>(policy));
}

/// What the actors need to know. Front ends fill it from flags and the config file.
struct Settings {
  BackendAddress backend;
  /// Empty means `stream`. A `client` backend always uses `files`.
  std::optional<Wire> wire;
  Duration timeout = std::chrono::seconds{300};
  OnTimeout on_timeout = OnTimeout::kill;
  /// Empty means never.
  std::optional<Duration> idle_timeout = std::chrono::seconds{1800};
  Duration connect_timeout = std::chrono::seconds{20};
  Duration reconnect_grace = std::chrono::seconds{30};
  OnUnreachable on_unreachable = OnUnreachable::abandon;
  std::size_t max_kernels = 64;
  std::size_t max_tool_calls = 50;
  std::size_t max_output_bytes = 50000;
  /// Empty means `python3` for a new kernel, and no objection to an existing one's.
  std::optional<std::string> python;
  std::optional<std::string> cwd;
  std::optional<std::string> remote_dir;
  /// Each `--pass-env` name, with the host's value if it has one.
  std::map<std::string, std::optional<std::string>> pass_env;
  std::string tools_module = "holdfast_tools";
};

} // namespace holdfast
