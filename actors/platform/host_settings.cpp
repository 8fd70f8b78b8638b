#include "actors/platform/host_settings.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

namespace holdfast {
namespace {

namespace fs = std::filesystem;

/// The home directory of `user`, or of the current user if that is empty.
std::optional<fs::path> home_directory(const std::string& user) {
  if (const auto home = environment("HOME"); user.empty() && home && !home->empty()) {
    return *home;
  }
  // Use the reentrant calls, because a program that embeds the host has threads.
  passwd storage{};
  passwd* entry = nullptr;
  std::vector<char> texts(64 * limits::kib);
  if (user.empty()) {
    getpwuid_r(getuid(), &storage, texts.data(), texts.size(), &entry);
  } else {
    getpwnam_r(user.c_str(), &storage, texts.data(), texts.size(), &entry);
  }
  return entry == nullptr ? std::nullopt : std::optional<fs::path>(entry->pw_dir);
}

std::string expand_home(const std::string& path) {
  auto expanded = with_home_expanded(path);
  if (!expanded) {
    throw UsageError("there is no home directory for " + in_quotes(path));
  }
  return std::move(*expanded);
}

/// `directory` with links and dots resolved, then `file`. Empty if that fails or is not UTF-8. This
/// runs for every cell, so it avoids `fs::path`, which would cost more than the system calls.
std::optional<std::string> spelled_out(const std::string& directory, std::string_view file = {}) {
  std::array<char, PATH_MAX> real{};
  if (::realpath(expand_home(directory).c_str(), real.data()) == nullptr) {
    return std::nullopt;
  }
  std::string text = real.data();
  if (!file.empty()) {
    text.append(text.ends_with('/') ? "" : "/").append(file);
  }
  return is_utf8(text) ? std::optional(std::move(text)) : std::nullopt;
}

template <class Request> void spell_out_paths(Request& request, const Settings& settings) {
  if (traits_of(request.target.backend).remote) {
    return;
  }
  if (const auto cwd = request.cwd ? request.cwd : settings.cwd) {
    request.cwd = spelled_out(*cwd).value_or(*cwd);
  }
  // The interpreter of a virtual environment is a link, which must not be followed.
  const std::string python = request.python.value_or(settings.python.value_or(""));
  if (const std::size_t slash = python.rfind('/'); slash != std::string::npos) {
    request.python =
        spelled_out(python.substr(0, slash + 1), python.substr(slash + 1)).value_or(python);
  }
}

} // namespace

std::optional<std::string> environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::optional<fs::path> xdg_directory(const std::string& variable, std::string_view fallback) {
  // The XDG standard says to ignore a relative path.
  if (const auto base = environment(variable); base && base->starts_with('/')) {
    return fs::path(*base) / "holdfast";
  }
  const auto home = home_directory("");
  return home ? std::optional(*home / fallback / "holdfast") : std::nullopt;
}

std::optional<std::string> with_home_expanded(const std::string& path) {
  if (!path.starts_with('~')) {
    return path;
  }
  const std::size_t slash = std::min(path.find('/'), path.size());
  const auto home = home_directory(path.substr(1, slash - 1));
  return home ? std::optional(home->string() + path.substr(slash)) : std::nullopt;
}

fs::path resolve_path(const std::string& path, const fs::path& base) {
  const fs::path absolute = fs::absolute(base / expand_home(path));
  // Dropping `..` without the file system would be wrong after a symbolic link.
  const bool climbs = absolute.native().find("/..") != std::string::npos;
  std::error_code unreadable;
  const fs::path plain =
      climbs ? fs::weakly_canonical(absolute, unreadable) : absolute.lexically_normal();
  return unreadable ? absolute : plain;
}

void resolve_local_paths(CellRequest& request, const Settings& settings) {
  spell_out_paths(request, settings);
}

void resolve_local_paths(OperationRequest& request, const Settings& settings) {
  spell_out_paths(request, settings);
}

void apply_setting(AllSettings& settings, const SettingSpec& spec, const std::string& name,
                   InputField::Value value, const fs::path& base) {
  InputField field(name, std::move(value));
  if (spec.host_path) {
    field = InputField(name, resolve_path(field.word(), base).string());
  }
  spec.apply(settings, field);
}

BackendAddress identify_backend(const AllSettings& settings, std::string_view uri) {
  return parse_backend(uri, settings.ssh_config.value_or(""),
                       environment("DOCKER_HOST").value_or(""), settings.via.value_or(""));
}

void fill_from_environment(AllSettings& settings) {
  settings.backend = identify_backend(settings, settings.backend.uri);
  if (settings.via && settings.backend.via.empty()) {
    throw UsageError("'via' is for Docker, Kubernetes and Slurm, and the backend is " +
                     in_quotes(settings.backend.uri));
  }
  if (settings.checkpoint_dir && !traits_of(settings.backend).remote) {
    // The kernel that restores may be started from another directory.
    settings.checkpoint_dir = resolve_path(*settings.checkpoint_dir);
  }
  for (auto& [name, value] : settings.pass_env) {
    value = environment(name);
    if (value && !is_utf8(*value)) {
      throw UsageError("the value of the variable " + in_quotes(name) + " is not valid UTF-8");
    }
  }
  if (!settings.state_dir) {
    settings.state_dir = xdg_directory("XDG_STATE_HOME", ".local/state");
  }
  if (!settings.state_dir) {
    throw UsageError("there is no home directory to keep state in; give '--state-dir'");
  }
}

} // namespace holdfast
