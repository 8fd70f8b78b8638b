#include "protocol/backends/backend_address.hpp"

#include "protocol/backends/address_guesses.hpp"
#include "protocol/backends/backend_spec.hpp"
#include "protocol/base/json_text.hpp"
#include "protocol/base/json_view.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/owner.hpp"
#include "protocol/schema/wording.hpp"
#include "protocol/text/captured_text.hpp"

#include <algorithm>
#include <cctype>

namespace holdfast {
namespace {

bool is_bare_address(const BackendSpec& spec, std::string_view uri) {
  return !spec.bare_address.empty() && uri == spec.bare_address;
}

bool has_prefix(const BackendSpec& spec, std::string_view uri) {
  return !spec.prefix.empty() && uri.starts_with(spec.prefix);
}

const BackendSpec& spec_for_uri(std::string_view uri) {
  for (const BackendSpec& spec : backend_table()) {
    if (is_bare_address(spec, uri) || has_prefix(spec, uri)) {
      return spec;
    }
  }
  throw UsageError("use " + backend_syntaxes());
}

bool is_valid_address(std::string_view uri) {
  try {
    const BackendSpec& spec = spec_for_uri(uri);
    if (spec.check_name != nullptr && has_prefix(spec, uri)) {
      spec.check_name(uri.substr(spec.prefix.size()));
    }
    return true;
  } catch (const UsageError&) {
    return false;
  }
}

std::string address_hint(std::string_view uri) {
  const std::vector<std::string> guesses = address_guesses(uri);
  const auto valid = std::ranges::find_if(guesses, is_valid_address);
  return valid == guesses.end() ? "" : "; did you mean " + in_quotes(*valid) + '?';
}

} // namespace

const BackendTraits& traits_of(const BackendAddress& backend) {
  return spec_of(backend).traits;
}

BackendAddress via_backend(const BackendAddress& backend) {
  BackendAddress login = parse_backend(backend.via, backend.context);
  if (login.kind != BackendKind::ssh) {
    throw UsageError("via must be an ssh:// address");
  }
  return login;
}

BackendAddress parse_backend(std::string_view uri, std::string_view ssh_config,
                             std::string_view docker_host, std::string_view via) {
  if (uri.size() > limits::backend_uri_bytes) {
    throw UsageError("backend is longer than " + std::to_string(limits::backend_uri_bytes) +
                     " bytes");
  }
  if (!is_utf8(uri) || uri.find('\0') != std::string_view::npos) {
    throw UsageError("backend must be UTF-8 text without NUL");
  }
  try {
    const BackendSpec& spec = spec_for_uri(uri);
    BackendAddress backend{.kind = spec.kind, .uri = std::string(uri)};
    if (!via.empty() && spec.script != nullptr) {
      backend.via = parse_backend(via).uri;
      backend.context = ssh_config;
    } else if (spec.context != AddressContext::none) {
      backend.context = spec.context == AddressContext::ssh_config ? ssh_config : docker_host;
    }
    if (spec.allows_trailing_slash && uri.ends_with('/') && !uri.ends_with("//")) {
      backend.uri.pop_back();
    }
    if (spec.check_name != nullptr && has_prefix(spec, uri)) {
      spec.check_name(backend_name(backend));
    }
    return backend;
  } catch (const UsageError& error) {
    throw UsageError("bad backend " + json_string(clean_text(uri, {}, limits::backend_uri_bytes)) +
                     ": " + error.what() + address_hint(uri));
  }
}

std::string_view backend_name(const BackendAddress& backend) {
  const BackendSpec& spec = spec_of(backend);
  return has_prefix(spec, backend.uri) ? std::string_view(backend.uri).substr(spec.prefix.size())
                                       : std::string_view{};
}

std::string backend_syntaxes() {
  std::string text;
  for (const BackendSpec& spec : backend_table()) {
    const bool last = &spec == &backend_table().back();
    text.append(text.empty() ? "" : last ? " or " : ", ").append(spec.syntax);
  }
  return text;
}

std::string_view backend_help() {
  static const std::string help = "Where cells run: " + backend_syntaxes();
  return help;
}

void check_plain_name(const std::string& what, std::string_view name,
                      std::string_view punctuation) {
  if (name.empty()) {
    throw UsageError("the " + what + " is missing");
  }
  if (name.front() == '-') {
    throw UsageError("the " + what + " can't begin with '-'");
  }
  const bool plain = std::ranges::all_of(name, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           punctuation.find(letter) != std::string_view::npos;
  });
  if (!plain) {
    throw UsageError("the " + what + " may hold only letters, digits and any of " +
                     std::string(punctuation));
  }
}

} // namespace holdfast
