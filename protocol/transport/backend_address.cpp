#include "protocol/transport/backend_address.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/model/json_view.hpp"
#include "protocol/model/limits.hpp"
#include "protocol/model/owner.hpp"
#include "protocol/transport/shell_words.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdint>

namespace holdfast {
namespace {

constexpr auto nowhere = std::string_view::npos;

struct Scheme {
  std::string_view prefix;
  BackendKind kind;
};

constexpr std::array<Scheme, 5> schemes{{{"ssh://", BackendKind::ssh},
                                         {"docker://", BackendKind::docker},
                                         {"modal://", BackendKind::modal},
                                         {"cmd:", BackendKind::cmd},
                                         {"client:", BackendKind::client}}};

/// A name must not pass for an option, nor mean anything to the shell of a `ProxyCommand`.
void check_name(const std::string& what, std::string_view name, std::string_view punctuation) {
  if (name.empty()) {
    throw UsageError("the " + what + " is missing");
  }
  if (name.front() == '-') {
    throw UsageError("the " + what + " can't begin with '-'");
  }
  const bool plain = std::ranges::all_of(name, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           punctuation.find(letter) != nowhere;
  });
  if (!plain) {
    throw UsageError("the " + what + " may hold only letters, digits and any of " +
                     std::string(punctuation));
  }
}

std::string parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, port);
  if (error != std::errc{} || stop != end || port == 0) {
    throw UsageError("the port must be a number from 1 to 65535");
  }
  return std::to_string(port);
}

/// Takes the host off the front of `text`.
std::string take_host(std::string_view& text) {
  std::string_view host;
  if (text.starts_with('[')) {
    const auto bracket = text.find(']');
    if (bracket == nowhere) {
      throw UsageError("the [ of the IPv6 address is never closed");
    }
    host = text.substr(1, bracket - 1);
    check_name("host", host, ":.%-_");
    text.remove_prefix(bracket + 1);
  } else {
    if (std::ranges::count(text, ':') > 1) {
      throw UsageError("an IPv6 address goes in brackets, as in ssh://[::1]:22");
    }
    host = text.substr(0, text.find(':'));
    check_name("host", host, ".-_+");
    text.remove_prefix(host.size());
  }
  return std::string(host);
}

BackendKind kind_of(std::string_view uri) {
  if (uri == "local") {
    return BackendKind::local;
  }
  if (uri == "client") {
    return BackendKind::client;
  }
  for (const auto& scheme : schemes) {
    if (uri.starts_with(scheme.prefix)) {
      return scheme.kind;
    }
  }
  throw UsageError("use local, ssh://[USER@]HOST[:PORT], docker://CONTAINER, modal://SANDBOX_ID, "
                   "cmd:PREFIX or client[:NAME]");
}

void check(const BackendAddress& backend) {
  const auto name = backend_name(backend);
  switch (backend.kind) {
  case BackendKind::local:
    break;
  case BackendKind::ssh:
    parse_ssh_destination(name);
    break;
  case BackendKind::docker:
    check_name("container's name", name, "_.-");
    break;
  case BackendKind::modal:
    check_name("sandbox id", name, "_-");
    break;
  case BackendKind::cmd:
    if (const auto words = split_words(name); words.empty() || words.front().empty()) {
      throw UsageError("the command is missing, as in cmd:kubectl exec -i pod --");
    }
    break;
  case BackendKind::client:
    if (backend.uri.ends_with(':') && name.empty()) {
      throw UsageError("the name after ':' is missing");
    }
    break;
  }
}

} // namespace

BackendAddress parse_backend(std::string_view uri, std::string_view ssh_config,
                             std::string_view docker_host) {
  if (uri.size() > limits::backend_uri_bytes) {
    throw UsageError("backend is longer than " + std::to_string(limits::backend_uri_bytes) +
                     " bytes");
  }
  if (!is_utf8(uri) || uri.find('\0') != nowhere) {
    throw UsageError("backend must be UTF-8 text without NUL");
  }
  try {
    BackendAddress backend{.kind = kind_of(uri), .uri = std::string(uri)};
    const bool is_ssh = backend.kind == BackendKind::ssh;
    if (is_ssh || backend.kind == BackendKind::docker) {
      backend.context = is_ssh ? ssh_config : docker_host;
      if (uri.ends_with('/') && !uri.ends_with("//")) {
        backend.uri.pop_back();
      }
    }
    check(backend);
    return backend;
  } catch (const UsageError& error) {
    throw UsageError("bad backend " + json_string(uri) + ": " + error.what());
  }
}

std::string_view backend_name(const BackendAddress& backend) {
  for (const auto& scheme : schemes) {
    if (backend.uri.starts_with(scheme.prefix)) {
      return std::string_view(backend.uri).substr(scheme.prefix.size());
    }
  }
  return {};
}

SshDestination parse_ssh_destination(std::string_view text) {
  if (text.find('/') != nowhere) {
    throw UsageError("an ssh address has no path; --cwd sets the working directory");
  }
  SshDestination destination;
  if (const auto at = text.rfind('@'); at != nowhere) {
    destination.user = text.substr(0, at);
    check_name("user", destination.user, "._-+@");
    text.remove_prefix(at + 1);
  }
  destination.host = take_host(text);
  if (!text.empty()) {
    destination.port = parse_port(text.starts_with(':') ? text.substr(1) : "");
  }
  return destination;
}

} // namespace holdfast
