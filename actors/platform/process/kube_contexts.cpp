#include "actors/platform/process/kube_contexts.hpp"

#include "actors/platform/host_settings.hpp"
#include "protocol/backends/refusal.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <sstream>

namespace holdfast {
namespace {

/// In kubectl's order, and absolute, since a later host may start elsewhere.
std::vector<std::filesystem::path> kubeconfig_files() {
  std::string list = environment("KUBECONFIG").value_or("");
  if (list.empty()) {
    list = environment("HOME").value_or("") + "/.kube/config";
  }
  std::vector<std::filesystem::path> files;
  std::istringstream names(list);
  for (std::string name; std::getline(names, name, ':');) {
    std::error_code no_working_directory;
    if (auto path = std::filesystem::absolute(name, no_working_directory); !path.empty()) {
      files.push_back(std::move(path));
    }
  }
  return files;
}

/// Empty if the file names no current context. No value unless it is written as kubectl writes it:
/// any other YAML is left to kubectl.
std::optional<std::string> current_context_in(const std::filesystem::path& file) {
  constexpr std::string_view key = "current-context: ";
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           contains("_-./:@", std::string(1, static_cast<char>(letter)));
  };
  std::optional<std::string> name = "";
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key) && line != std::string(key) + "null") {
      line.erase(0, key.size());
      if (line == R"("")") {
        return "";
      }
      return !line.empty() && std::ranges::all_of(line, is_plain) ? std::optional(line)
                                                                  : std::nullopt;
    }
    if (contains(line, "current-context")) {
      name.reset();
    }
  }
  return name;
}

/// This reads the files, since a run of kubectl would hold up every actor.
std::optional<std::string> local_kube_context() {
  std::string list;
  std::optional<std::string> name = "";
  for (const auto& file : kubeconfig_files()) {
    list += (list.empty() ? "" : ":") + file.string();
    if (name && name->empty()) {
      name = current_context_in(file);
    }
  }
  if (name && name->empty()) {
    // Outside a cluster, a kubectl such as k3s's may have a default file of its own.
    return environment("KUBERNETES_SERVICE_HOST") ? std::optional<std::string>("\n/dev/null")
                                                  : std::nullopt;
  }
  return name ? std::optional(*name + '\n' + list) : std::nullopt;
}

} // namespace

std::string choose_kube_context(const BackendAddress& backend, std::uint64_t random) {
  const auto known = backend.via.empty() ? local_kube_context() : std::nullopt;
  return known.value_or("ask " + std::to_string(random));
}

} // namespace holdfast
