#include "protocol/settings/setting_table.hpp"

#include "protocol/model/owner.hpp"
#include "protocol/settings/wording.hpp"

#include <algorithm>
#include <array>

namespace holdfast {
namespace {

using namespace std::string_view_literals;

constexpr std::array log_levels{"trace"sv, "debug"sv, "info"sv, "warn"sv, "error"sv, "off"sv};

constexpr std::string_view python_keywords =
    " False None True and as assert async await break class continue def del elif else except"
    " finally for from global if import in is lambda nonlocal not or pass raise return try while"
    " with yield ";

bool is_module_name(const std::string& name) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const auto fits = [&](char letter) {
    return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
  };
  return std::ranges::all_of(name, fits) && !is_digit(name.front()) && !name.starts_with("__") &&
         python_keywords.find(" " + name + " ") == std::string_view::npos;
}

void set_backend(AllSettings& settings, const InputField& field) {
  settings.backend = parse_backend(field.word());
}

void set_wire(AllSettings& settings, const InputField& field) {
  settings.wire = static_cast<Wire>(field.choice(wire_names));
}

void set_on_timeout(AllSettings& settings, const InputField& field) {
  settings.on_timeout = read_on_timeout(field);
}

void set_on_unreachable(AllSettings& settings, const InputField& field) {
  settings.on_unreachable = read_on_unreachable(field);
}

void set_idle_timeout(AllSettings& settings, const InputField& field) {
  settings.idle_timeout =
      field.is("never") ? std::nullopt : std::optional(field.positive_seconds(" or 'never'"));
}

void set_reconnect_grace(AllSettings& settings, const InputField& field) {
  settings.reconnect_grace = field.seconds();
}

void set_pass_env(AllSettings& settings, const InputField& field) {
  settings.pass_env.clear();
  for (const std::string& name : field.words()) {
    if (name.find('=') != std::string::npos) {
      // What follows the sign is likely a secret, so it is not quoted.
      field.fail("takes the name of a variable, without '=' and a value");
    }
    settings.pass_env[name] = std::nullopt;
  }
}

void set_tools_module(AllSettings& settings, const InputField& field) {
  if (!is_module_name(field.word())) {
    field.refuse("a Python identifier that cells can import, such as 'my_tools'");
  }
  settings.tools_module = field.word();
}

void set_log_level_name(AllSettings& settings, const InputField& field) {
  settings.log_level = log_levels.at(field.choice(log_levels));
}

template <auto Member> void set_word(AllSettings& settings, const InputField& field) {
  settings.*Member = field.word();
}

template <auto Member> void set_time(AllSettings& settings, const InputField& field) {
  settings.*Member = field.positive_seconds();
}

template <auto Member, std::size_t Least>
void set_count(AllSettings& settings, const InputField& field) {
  settings.*Member = field.count(Least);
}

std::string shown(const std::string& text) {
  return text;
}

std::string shown(std::size_t count) {
  return std::to_string(count);
}

std::string shown(std::optional<Duration> time) {
  return time ? describe(*time) : "never";
}

std::string shown(const BackendAddress& backend) {
  return backend.uri;
}

std::string shown(OnTimeout policy) {
  return std::string(name_of(policy));
}

std::string shown(OnUnreachable policy) {
  return std::string(name_of(policy));
}

template <auto Member> std::string show(const AllSettings& settings) {
  return shown(settings.*Member);
}

using enum SettingType;

constexpr auto table = std::to_array<SettingSpec>({
    {"backend", text, "URI",
     "Where cells run: local, ssh://[USER@]HOST[:PORT], docker://CONTAINER, modal://SANDBOX_ID, "
     "cmd:PREFIX or client[:NAME]",
     set_backend, show<&Settings::backend>},
    {"wire", text, "stream|files",
     "One open command, or one command per exchange (default: stream)", set_wire},
    {"timeout", number, "SECONDS", "Time limit of a cell", set_time<&Settings::timeout>,
     show<&Settings::timeout>},
    {"on_timeout", text, "kill|interrupt", "'interrupt' first tries to keep the state",
     set_on_timeout, show<&Settings::on_timeout>},
    {"idle_timeout", number, "SECONDS|never", "A kernel exits this long after its last cell",
     set_idle_timeout, show<&Settings::idle_timeout>},
    {"connect_timeout", number, "SECONDS", "Time to reach the backend and start or find the kernel",
     set_time<&Settings::connect_timeout>, show<&Settings::connect_timeout>},
    {"reconnect_grace", number, "SECONDS", "How long a cell waits for a broken link",
     set_reconnect_grace, show<&Settings::reconnect_grace>},
    {"on_unreachable", text, "abandon|keep", "What becomes of a kernel that stays out of reach",
     set_on_unreachable, show<&Settings::on_unreachable>},
    {"max_kernels", number, "N", "Past this many kernels, idle ones are evicted",
     set_count<&Settings::max_kernels, 1>, show<&Settings::max_kernels>},
    {"max_tool_calls", number, "N", "Tool calls that one cell may make",
     set_count<&Settings::max_tool_calls, 0>, show<&Settings::max_tool_calls>},
    {"max_output_bytes", number, "N", "Output kept in a result; the rest goes to a file",
     set_count<&Settings::max_output_bytes, 1>, show<&Settings::max_output_bytes>},
    {"python", text, "PROGRAM", "The interpreter on the backend (default: python3)",
     set_word<&Settings::python>},
    {"cwd", text, "DIR", "A new kernel's working directory (default: where commands start)",
     set_word<&Settings::cwd>},
    {"remote_dir", text, "DIR",
     "Where kernels keep their private files (default: $TMPDIR, /tmp or /dev/shm)",
     set_word<&Settings::remote_dir>},
    {"pass_env", list, "NAME", "Let cells see this variable, even a secret one; may be repeated",
     set_pass_env},
    {"tools_module", text, "NAME", "The module that cells import tools from", set_tools_module,
     show<&Settings::tools_module>},
    {"ssh_config", host_path, "FILE", "The config file for ssh (default: ssh's own)",
     set_word<&AllSettings::ssh_config>},
    {"state_dir", host_path, "DIR",
     "Where the host keeps its records (default: $XDG_STATE_HOME/holdfast)",
     set_word<&AllSettings::state_dir>},
    {"log_level", text, "LEVEL", "trace, debug, info, warn, error or off", set_log_level_name,
     show<&AllSettings::log_level>},
    {"trace", host_path, "FILE", "Write the event history here (default: in the state directory)",
     set_word<&AllSettings::trace>},
});

} // namespace

std::span<const SettingSpec> setting_table() {
  return table;
}

std::vector<std::string_view> setting_names() {
  std::vector<std::string_view> names(table.size());
  std::ranges::transform(table, names.begin(), &SettingSpec::name);
  return names;
}

const SettingSpec& setting_named(std::string_view name) {
  const auto* found = std::ranges::find(table, name, &SettingSpec::name);
  if (found == table.end()) {
    throw UsageError("unknown setting " + in_quotes(name) + did_you_mean(name, setting_names()));
  }
  return *found;
}

OnTimeout read_on_timeout(const InputField& field) {
  return static_cast<OnTimeout>(field.choice(on_timeout_names));
}

OnUnreachable read_on_unreachable(const InputField& field) {
  return static_cast<OnUnreachable>(field.choice(on_unreachable_names));
}

} // namespace holdfast
