#include "protocol/backends/address_guesses.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace holdfast {
namespace {

struct Spelling {
  std::string_view written;
  std::string_view scheme;
};

constexpr auto scheme_spellings = std::to_array<Spelling>({
    {"ssh", "ssh"},
    {"docker", "docker"},
    {"docker-run", "docker-run"},
    {"docker_run", "docker-run"},
    {"dockerrun", "docker-run"},
    {"k8s", "k8s"},
    {"kube", "k8s"},
    {"kubectl", "k8s"},
    {"kubernetes", "k8s"},
    {"k8s-run", "k8s-run"},
    {"k8s_run", "k8s-run"},
    {"slurm", "slurm"},
    {"sbatch", "slurm"},
    {"srun", "slurm"},
    {"modal", "modal"},
});

std::string in_lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return lower;
}

std::vector<std::string> guesses_for_scheme(const std::string& scheme, const std::string& name) {
  std::vector<std::string> guesses{scheme + "://" + name};
  // Only an image has a tag or a digest, and among Docker's names only an image has a path.
  if ((scheme == "docker" && name.find_first_of(":/") != std::string::npos) ||
      (scheme == "k8s" && name.find(':') != std::string::npos)) {
    guesses.push_back(scheme + "-run://" + name);
  }
  return guesses;
}

} // namespace

std::vector<std::string> address_guesses(std::string_view uri) {
  const std::size_t colon = std::min(uri.find(':'), uri.size());
  const std::string head = in_lower_case(uri.substr(0, colon));
  const std::string_view rest = uri.substr(std::min(colon + 1, uri.size()));
  const auto* const spelling = std::ranges::find(scheme_spellings, head, &Spelling::written);
  if (spelling != scheme_spellings.end()) {
    const std::size_t name = std::min(rest.find_first_not_of('/'), rest.size());
    return guesses_for_scheme(std::string(spelling->scheme), std::string(rest.substr(name)));
  }
  if (rest.starts_with('/') || uri.find_first_of("@:") == std::string_view::npos) {
    return {};
  }
  const std::string host = "ssh://" + std::string(uri);
  const std::string image = "docker-run://" + std::string(uri);
  if (head.find('@') != std::string::npos && !head.ends_with("@sha256")) {
    return {host};
  }
  // One digit is more likely a tag, as in `python:3`, than a port.
  return rest.size() == 1 ? std::vector{image} : std::vector{host, image};
}

} // namespace holdfast
