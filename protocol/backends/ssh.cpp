#include "protocol/backends/ssh.hpp"

#include "protocol/backends/backend_spec.hpp"
#include "protocol/schema/owner.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>

namespace holdfast {
namespace {

/// The parts of an `ssh://` address. An empty one is left to the user's ssh config.
struct SshDestination {
  std::string user;
  /// An IPv6 address has no brackets.
  std::string host;
  std::string port;
};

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
    if (bracket == std::string_view::npos) {
      throw UsageError("the [ of the IPv6 address is never closed");
    }
    host = text.substr(1, bracket - 1);
    check_plain_name("host", host, ":.%-_");
    text.remove_prefix(bracket + 1);
  } else {
    if (std::ranges::count(text, ':') > 1) {
      throw UsageError("an IPv6 address goes in brackets, as in ssh://[::1]:22");
    }
    host = text.substr(0, text.find(':'));
    check_plain_name("host", host, ".-_+");
    text.remove_prefix(host.size());
  }
  return std::string(host);
}

/// Reads `[USER@]HOST[:PORT]`. Throws `UsageError`.
SshDestination parse_ssh_destination(std::string_view text) {
  if (text.find('/') != std::string_view::npos) {
    throw UsageError("an ssh address has no path; --cwd sets the working directory");
  }
  SshDestination destination;
  if (const auto at = text.rfind('@'); at != std::string_view::npos) {
    destination.user = text.substr(0, at);
    check_plain_name("user", destination.user, "._-+@");
    text.remove_prefix(at + 1);
  }
  destination.host = take_host(text);
  if (!text.empty()) {
    destination.port = parse_port(text.starts_with(':') ? text.substr(1) : "");
  }
  return destination;
}

// ssh_pool.cpp and ssh_master.cpp in actors/platform/process add these to ssh's stderr.
constexpr auto pool_refusals = std::to_array<KnownWords>({
    {"has no session to spare", Outlook::passing},
    {"a jump host wants a password", Outlook::permanent},
});

// The first match wins, so each cause is listed before the messages that ssh prints after it.
constexpr auto ssh_refusals = std::to_array<KnownWords>({
    {"Too many authentication failures", Outlook::permanent},
    {"Bad server host key", Outlook::permanent},
    {"Can't open user config file", Outlook::permanent},
    {"Bad owner or permissions on", Outlook::permanent},
    {"bad configuration options", Outlook::permanent},
    {"Bad configuration option", Outlook::permanent},
    {"ssh: Could not resolve hostname", Outlook::lasting},
    {"ssh: connect to host", Outlook::lasting},
    {"open failed: ", Outlook::lasting},
    {"kex_exchange_identification", Outlook::passing},
    {"banner exchange", Outlook::passing},
});

// ssh also prints these when an established connection breaks, so they count only during a login.
constexpr auto broken_handshakes = std::to_array<KnownWords>({
    {"Connection closed by", Outlook::passing},
    {"Connection reset by", Outlook::passing},
    {"closed by remote host", Outlook::passing},
    {"Broken pipe", Outlook::passing},
    {"timed out", Outlook::passing},
    {"not responding", Outlook::passing},
    {"ssh_dispatch_run_fatal", Outlook::passing},
});

/// How ssh names a peer that it reaches through `ProxyCommand` or `ProxyJump`.
constexpr std::string_view through_proxy = "UNKNOWN port 65535";

bool is_noise(std::string_view line) {
  return contains(line, "debug1: ") || line.starts_with("Warning: Permanently added") ||
         line.starts_with("Authenticated to ") || line.starts_with("** ");
}

/// Stderr without its noise, sorted by who wrote it.
struct SshStderr {
  /// This ssh and those of its jump hosts, which end each line with CR LF.
  std::string ssh;
  /// A server's banner, or a `ProxyCommand`.
  std::string others;
};

SshStderr sort_by_author(std::string_view errors) {
  SshStderr said;
  while (!errors.empty()) {
    const auto line = errors.substr(0, errors.find('\n'));
    errors.remove_prefix(std::min(line.size() + 1, errors.size()));
    if (!is_noise(line)) {
      (line.ends_with('\r') ? said.ssh : said.others).append(line).append("\n");
    }
  }
  return said;
}

/// `verdict` and the line before it, in which ssh names the key or the setting that is at fault.
std::string with_cause(const std::string& log, const std::string& verdict) {
  return last_lines(std::string_view(log).substr(0, log.find(verdict) + verdict.size()));
}

/// Whether a proxy ended before the server had sent anything at all.
bool proxy_failed(std::string_view errors, const SshStderr& said) {
  const auto lines = lines_of(said.ssh);
  const auto from_proxy = [](std::string_view line) {
    return contains(line, through_proxy) || line.starts_with("kex_exchange_identification");
  };
  return contains(errors, "Executing proxy command") &&
         !contains(errors, "Remote protocol version") && !contains(errors, ": banner line ") &&
         !contains(said.ssh, "timed out") && std::ranges::all_of(lines, from_proxy);
}

/// What a server that turns connections away sends in place of its version.
std::string servers_reason(std::string_view errors) {
  constexpr std::string_view label = "banner line 0: ";
  if (!contains(errors, label) || contains(errors, "Remote protocol version")) {
    return {};
  }
  const std::string line = line_with(errors, label);
  return " (the server said: " +
         line.substr(std::min(line.find(label) + label.size(), line.size())) + ")";
}

std::optional<TransportRefusal> refusal_in_ssh_log(std::string_view errors) {
  const std::string log = sort_by_author(errors).ssh;
  auto refusal = find_refusal({pool_refusals, ssh_denials, ssh_refusals}, log);
  if (refusal && refusal->outlook == Outlook::permanent) {
    refusal->reason = with_cause(log, refusal->reason);
  }
  return refusal;
}

} // namespace

/// The platform adds the options for a shared connection: see actors/platform/process/ssh_pool.cpp.
BackendSpec ssh_backend() {
  return {.kind = BackendKind::ssh,
          .prefix = "ssh://",
          .syntax = "ssh://[USER@]HOST[:PORT]",
          .check_name = [](std::string_view name) { parse_ssh_destination(name); },
          .allows_trailing_slash = true,
          .context = AddressContext::ssh_config,
          .command = [](const BackendAddress& backend,
                        std::string_view python) { return ssh_runner_argv(backend, python, {}); },
          .traits = {.shares_connection = true, .passes_all_bytes = true},
          .refusal = [](const CommandExit& exit,
                        std::string_view /*printed*/) { return ssh_refusal(exit); },
          .advice = "make 'ssh -o BatchMode=yes HOST true' work: check the name and port, load "
                    "your key into the agent, and connect once by hand to accept the host key. On "
                    "a slow link, raise --connect-timeout."};
}

Argv ssh_argv(const BackendAddress& backend, const Argv& options) {
  Argv argv = joined({"ssh", "-T", "-x"}, options);
  // The rest of the user's config stands. These settings are for a person at a terminal: they would
  // prompt, take over stdin or the command, hide ssh's complaints, or fight over a port.
  for (const char* setting : {"BatchMode=yes", "RemoteCommand=none", "SessionType=default",
                              "StdinNull=no", "ForkAfterAuthentication=no", "PermitLocalCommand=no",
                              "ClearAllForwardings=yes", "LogLevel=ERROR"}) {
    argv.push_back(std::string("-o") + setting);
  }
  const auto destination = parse_ssh_destination(backend_name(backend));
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) {
      argv.insert(argv.end(), {flag, value});
    }
  };
  add("-F", backend.context);
  add("-l", destination.user);
  add("-p", destination.port);
  add("--", destination.host);
  return argv;
}

Argv ssh_runner_argv(const BackendAddress& backend, std::string_view python, const Argv& options) {
  return joined(ssh_argv(backend, options), {"exec " + runner_command_line(python)});
}

std::optional<TransportRefusal> ssh_refusal(const CommandExit& exit) {
  auto refusal = exit.code == ssh_failure_code ? refusal_in_ssh_log(exit.errors) : std::nullopt;
  // When its master dies, ssh tries a connection of its own. The master may have passed input on.
  if (refusal && contains(exit.errors, "read from master failed")) {
    refusal->never_connected = false;
  }
  return refusal;
}

TransportRefusal ssh_login_refusal(std::string_view errors) {
  const SshStderr said = sort_by_author(errors);
  if (proxy_failed(errors, said)) {
    // A jump host's ssh would have given its reason in the log, so other words are its banner.
    const std::string words = contains(errors, "from ProxyJump") ? "" : last_lines(said.others);
    return {Outlook::lasting,
            "its proxy failed: " + (words.empty() ? last_lines(said.ssh) : words)};
  }
  auto refusal = refusal_in_ssh_log(errors);
  if (refusal && refusal->outlook != Outlook::passing) {
    return *refusal;
  }
  if (!refusal && !(refusal = find_refusal({broken_handshakes}, said.ssh))) {
    return {Outlook::lasting, last_lines(said.ssh.empty() ? said.others : said.ssh)};
  }
  // A server that hangs up on a good key has refused the account, as PAM does for an expired one.
  if (contains(errors, "Server accepts key") && !contains(errors, "Authenticated to ") &&
      contains(said.ssh, "Connection closed by")) {
    return {Outlook::permanent, last_lines(said.ssh) + " (the server refused the login)"};
  }
  return {Outlook::passing, last_lines(said.ssh) + servers_reason(errors)};
}

} // namespace holdfast
