#include "faults/rigs/ssh_rig.hpp"

#include <sstream>

#include <sys/stat.h>

namespace holdfast::rigs {

namespace {

Argv in_pid_namespace(const Argv& command) {
  Argv argv{"unshare", "--pid", "--fork", "--mount-proc", "--kill-child"};
  if (::geteuid() != 0) {
    argv.emplace_back("--map-current-user");
  }
  argv.insert(argv.end(), command.begin(), command.end());
  return argv;
}

} // namespace

bool SshRig::can_be_a_machine() {
  static const bool allowed = find_program("unshare") && run(in_pid_namespace({"true"})).code == 0;
  return allowed;
}

SshRig::SshRig(const Options& options) : proxy_(server_port()) {
  const auto sshd = find_program("sshd");
  if (!sshd || !find_program("ssh")) {
    throw Unavailable("sshd or ssh is missing (packages openssh-server and openssh-client)");
  }
  if (::geteuid() == 0) {
    ::mkdir("/run/sshd", S_IRWXU | S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH); // Its empty jail.
  }
  for (const char* key : {"host_key", "user_key", "wrong_key"}) {
    output_of({"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home() / key});
  }
  write_file(home() / "known_hosts", "rig " + read_file(home() / "host_key.pub"));
  write_server_config(options.server_config);
  write_client_config(options.client_config);
  const Argv command{*sshd, "-D", "-e", "-f", home() / "sshd_config"};
  command_ = options.as_a_machine ? in_pid_namespace(command) : command;
  start();
}

void SshRig::start() {
  const auto log = home() / "sshd.log";
  std::filesystem::remove(log);
  server_.emplace(CleanupGuard::Tasks{.daemon = command_, .log = log});
  server_->wait_for_daemon([&] { return read_file(log).find("listening") != std::string::npos; });
}

void SshRig::write_server_config(const std::string& extra) const {
  const auto dir = home().string();
  std::ostringstream config;
  config << extra << "\nListenAddress 127.0.0.1:" << server_port() << "\n"
         << "HostKey " << dir << "/host_key\n"
         << "AuthorizedKeysFile " << dir << "/user_key.pub\n"
         << "SetEnv HOME=" << dir << " TMPDIR=" << dir << " " << scratch_.mark() << "\n"
         << "PidFile none\nUsePAM no\nStrictModes no\nPermitUserRC no\n"
         << "PasswordAuthentication no\nKbdInteractiveAuthentication no\n";
  write_file(home() / "sshd_config", config.str());
}

void SshRig::write_client_config(const std::string& extra) const {
  const auto dir = home().string();
  std::ostringstream config;
  config << extra << "\nHost stranger\n  IdentityFile " << dir << "/wrong_key\n"
         << "Host * !stranger\n  IdentityFile " << dir << "/user_key\n"
         << "Host *\n  HostName 127.0.0.1\n  Port " << proxy_.port() << "\n"
         << "  HostKeyAlias rig\n  UserKnownHostsFile " << dir << "/known_hosts\n"
         << "  StrictHostKeyChecking yes\n  IdentitiesOnly yes\n  IdentityAgent none\n"
         // The default exchange takes 150 ms of processor time.
         << "  KexAlgorithms curve25519-sha256\n";
  write_file(client_config(), config.str());
}

} // namespace holdfast::rigs
