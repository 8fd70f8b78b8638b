#include "tests/integration/transport/ssh_fixture.hpp"

namespace holdfast::testing {
namespace {

/// Every server here has a banner that reads like one of ssh's complaints.
class SshReasons : public Ssh {
protected:
  void SetUp() override { serve_with_banner({}); }

  void serve_with_banner(rigs::SshRig::Options options) {
    rigs::write_file(scratch.path() / "banner", "BANNER: ssh: connect to host only if allowed\n");
    options.server_config += "\nBanner " + (scratch.path() / "banner").string();
    serve(options);
  }

  void expect_reason(Outlook outlook, const std::string& words) {
    const auto refusal = failure();
    EXPECT_THAT(refusal.message, HasSubstr(words));
    EXPECT_EQ(refusal.outlook, outlook) << refusal.message;
    EXPECT_TRUE(refusal.never_connected) << refusal.message;
    for (const char* noise : {"BANNER", "Permanently added", "debug1"}) {
      EXPECT_THAT(refusal.message, Not(HasSubstr(noise)));
    }
  }

  /// Client settings with which ssh announces that it has added the server's key.
  [[nodiscard]] std::string first_visit() const {
    return "StrictHostKeyChecking accept-new\nUserKnownHostsFile " +
           (scratch.path() / "known_hosts").string() + "\n";
  }
};

TEST_F(SshReasons, EachKindOfAlgorithmThatIsNotInCommonIsNamed) {
  const std::map<std::string, rigs::SshRig::Options> mismatches{
      {"cipher", {"Ciphers aes128-ctr", "Ciphers aes256-ctr"}},
      {"key exchange method", {"KexAlgorithms ecdh-sha2-nistp256", ""}},
      {"MAC", {"MACs hmac-sha2-256", "Ciphers aes256-ctr\nMACs hmac-sha2-512"}},
      {"host key type", {"", "HostKeyAlgorithms rsa-sha2-512"}}};
  for (const auto& [kind, options] : mismatches) {
    serve_with_banner(options);
    expect_reason(Outlook::permanent, "no matching " + kind + " found");
  }
}

TEST_F(SshReasons, AFaultInTheConfigIsNamed) {
  serve_with_banner({.client_config = "NoSuchOption yes"});
  expect_reason(Outlook::permanent, "line 1: Bad configuration option: nosuchoption");
  serve_with_banner({.client_config = "Ciphers rot13"});
  expect_reason(Outlook::permanent, "rot13");
  serve_with_banner({.client_config = "HostName %z"});
  expect_reason(Outlook::lasting, "unknown key %z");
}

TEST_F(SshReasons, AnUnknownHostKeyAndAChangedOneAreToldApartWithoutAQuestion) {
  rigs::write_file(rig->home() / "known_hosts",
                   "rig " + rigs::read_file(rig->home() / "wrong_key.pub"));
  expect_reason(Outlook::permanent, "Host key for rig has changed");
  serve_with_banner({.client_config = "StrictHostKeyChecking ask\nHostKeyAlias unknown"});
  expect_reason(Outlook::permanent, "Host key verification failed");
}

TEST_F(SshReasons, ADeniedLoginIsNotHiddenByTheNoiseOfAFirstVisit) {
  serve_with_banner({.client_config = first_visit()});
  backend.uri = rigs::SshRig::uri_with_wrong_key();
  expect_reason(Outlook::permanent, "Permission denied (publickey)");
  EXPECT_EQ(rig->network().connections_ever(), 1U);
}

TEST_F(SshReasons, AKeyThatCannotBeUsedIsNamed) {
  std::filesystem::permissions(rig->home() / "user_key", std::filesystem::perms::all);
  expect_reason(Outlook::permanent, "user_key\": bad permissions");
}

TEST_F(SshReasons, AServerThatHangsUpIsQuoted) {
  rig->stop();
  expect_reason(Outlook::passing, "Connection");
}

TEST_F(SshReasons, AServerThatHangsUpOnAGoodKeyHasRefusedTheLogin) {
  // sshd asks for the keys again to check the signature, and this then ends the connection.
  const auto keys = scratch.path() / "keys";
  serve_with_banner({.server_config = "AuthorizedKeysCommand /bin/sh " + keys.string() +
                                      "\nAuthorizedKeysCommandUser " +
                                      rigs::output_of({"id", "-un"}),
                     .client_config = first_visit()});
  rigs::write_file(keys, "mkdir \"$0.asked\" || kill -9 $PPID\ncat " +
                             (rig->home() / "wrong_key.pub").string());
  backend.uri = rigs::SshRig::uri_with_wrong_key();
  expect_reason(Outlook::permanent, "Connection closed by 127.0.0.1");
}

TEST_F(SshReasons, AProxyCommandThatFailsIsQuotedAndNotTakenForAThrottledHandshake) {
  serve_with_banner({.client_config = "ProxyCommand sh -c 'echo token expired >&2; exit 1'"});
  expect_reason(Outlook::lasting, "token expired");
  serve_with_banner({.client_config = "ProxyCommand no-such-proxy %h"});
  expect_reason(Outlook::lasting, "no-such-proxy");
  serve_with_banner({.client_config = "ProxyCommand false"});
  expect_reason(Outlook::lasting, "its proxy failed");
}

TEST_F(SshReasons, AJumpHostsReasonIsQuoted) {
  serve_with_banner({.client_config = "Host inner\nProxyJump stranger"});
  backend.uri = "ssh://inner";
  expect_reason(Outlook::permanent, "Permission denied (publickey)");
  serve_with_banner(
      {.server_config = "AllowTcpForwarding no", .client_config = "Host inner\nProxyJump rig"});
  backend.uri = "ssh://inner";
  expect_reason(Outlook::lasting, "administratively prohibited");
}

TEST_F(SshReasons, AJumpHostThatWantsAPasswordIsSentNone) {
  serve_with_banner({.server_config = "PasswordAuthentication yes",
                     .client_config = "Host inner\nProxyJump stranger"});
  backend.uri = "ssh://inner";
  expect_reason(Outlook::permanent, "wants a password");
  const auto log = [&] { return rigs::read_file(rig->home() / "sshd.log"); };
  rigs::wait_until("the server has logged the end",
                   [&] { return log().find("[preauth]") != std::string::npos; });
  EXPECT_THAT(log(), Not(HasSubstr("Failed password")));
}

TEST_F(SshReasons, AThrottledHandshakeIsWorthAnotherTryAlsoBehindAJumpHost) {
  const rigs::SshRig busy({.server_config = "MaxStartups 1"});
  const auto port = std::to_string(busy.server_port());
  rigs::Program never_logs_in({rigs::system_python(), "-c",
                               "import socket; s = socket.create_connection(('127.0.0.1', " + port +
                                   ")); print(s.recv(3), flush=True); input()"});
  rigs::wait_until("it has the only place", [&] {
    never_logs_in.pump({});
    return !never_logs_in.collected().output.empty();
  });
  serve_with_banner({.client_config = "Host inner\nProxyJump rig"});
  for (const std::string host : {"direct", "inner"}) {
    backend.uri = "ssh://" + host + ":" + port;
    expect_reason(Outlook::passing, "Connection");
  }
}

} // namespace
} // namespace holdfast::testing
