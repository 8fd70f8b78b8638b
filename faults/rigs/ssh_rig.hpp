#pragma once

#include "faults/rigs/cleanup_guard.hpp"
#include "faults/rigs/tcp_proxy.hpp"

namespace holdfast::rigs {

/// A private sshd on loopback with throwaway keys, behind a proxy. It logs in the current user,
/// with a home and a `TMPDIR` of its own. What its sessions started ends with it.
class SshRig {
public:
  struct Options {
    /// Lines for sshd's config, which take precedence.
    std::string server_config;
    /// Lines for the ssh client's config.
    std::string client_config;
    /// The server is the first process of a PID namespace, so all that it started ends with it.
    bool as_a_machine = false;
  };

  /// Throws `Unavailable`.
  explicit SshRig(const Options& options);
  SshRig() : SshRig(Options{}) {}

  /// Whether the system allows `as_a_machine`.
  static bool can_be_a_machine();

  void stop() { server_.reset(); }
  void start();

  /// The server's address, which is valid only together with `client_config`.
  static std::string uri() { return "ssh://rig"; }
  /// The same server, with a key that it doesn't know.
  static std::string uri_with_wrong_key() { return "ssh://stranger"; }
  [[nodiscard]] std::filesystem::path client_config() const { return home() / "ssh_config"; }
  [[nodiscard]] const std::filesystem::path& home() const { return scratch_.path(); }

  /// Where the server itself listens, behind the proxy.
  [[nodiscard]] std::uint16_t server_port() const { return server_port_.number(); }
  TcpProxy& network() { return proxy_; }
  /// The live processes that sessions have started.
  [[nodiscard]] std::vector<pid_t> processes() const { return scratch_.processes(); }

private:
  void write_server_config(const std::string& extra) const;
  void write_client_config(const std::string& extra) const;

  Scratch scratch_;
  ReservedPort server_port_;
  Argv command_;
  std::optional<CleanupGuard> server_;
  TcpProxy proxy_;
};

} // namespace holdfast::rigs
