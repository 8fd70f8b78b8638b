#include "faults/rigs/docker_rig.hpp"

#include "faults/rigs/freezer.hpp"
#include "faults/rigs/tcp_proxy.hpp"

#include <algorithm>
#include <csignal>
#include <iostream>
#include <sstream>

namespace holdfast::rigs {
namespace {

/// Builds the image from this machine's files, without a registry. Its arguments are the
/// interpreter, the image's name and a directory to work in.
constexpr const char* import_script = R"sh(
set -e
library=$("$1" -c 'import os; print(os.path.dirname(os.__file__))')
programs="$1 /bin/sh /bin/sleep /bin/cat"
mkdir -p "$3/root/tmp"
chmod 1777 "$3/root/tmp"
{
  printf '%s\n' $programs "$library"
  # glibc loads this by itself when Python exits with a thread still running.
  /sbin/ldconfig -p | sed -n 's/^[[:space:]]*libgcc_s[.]so[.]1 .*=> //p'
  ldd $programs "$library"/lib-dynload/*.so | grep '(0x' | grep -o '/[^ ]*' | sort -u
} | tar --create --dereference --hard-dereference --ignore-failed-read --exclude test \
      --exclude 'config-3*' --exclude '*-packages' --files-from - -C "$3/root" tmp |
  docker import - "$2"
)sh";

/// The random part of a temporary directory, in letters that an image's name may have.
std::string unique_name(const std::filesystem::path& directory) {
  auto name = "holdfast-rig-" + std::to_string(::getpid()) + directory.extension().string();
  std::ranges::transform(name, name.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  return name;
}

} // namespace

DockerRig::DockerRig(Engine engine) {
  if (!find_program("docker")) {
    throw Unavailable("docker is missing (package docker.io)");
  }
  const bool use_users = engine == Engine::users_if_it_answers && answers();
  if (!use_users && (::geteuid() != 0 || !find_program("dockerd"))) {
    throw Unavailable("a private Docker engine needs root and dockerd (package docker.io)");
  }
  if (engine == Engine::private_with_tls) {
    if (!find_program("openssl")) {
      throw Unavailable("openssl is missing (package openssl)");
    }
    tls_port_.emplace();
  }
  directory_ = make_temporary_directory();
  name_ = unique_name(directory_);
  if (use_users) {
    cleanup_.emplace(
        CleanupGuard::Tasks{.before = remove_containers(),
                            .after = "docker rmi " + name_ + "; rm -rf " + directory_.string()});
  } else {
    start_private_engine();
  }
  try {
    import_image();
    const Container proof(*this, {});
  } catch (const std::runtime_error& error) {
    throw Unavailable(std::string("Docker can't run a container here: ") + error.what());
  }
}

std::string DockerRig::docker(Argv arguments) const {
  arguments.insert(arguments.begin(), "docker");
  return output_of(arguments, environment_);
}

std::filesystem::path DockerRig::socket() const {
  constexpr std::string_view scheme = "unix://";
  auto host = docker({"context", "inspect", "--format={{.Endpoints.docker.Host}}"});
  host.erase(host.find_last_not_of('\n') + 1);
  if (!host.starts_with(scheme)) {
    throw Unavailable("the Docker engine has to be on this machine, but it is at " + host);
  }
  return host.substr(scheme.size());
}

std::string DockerRig::endpoint() const {
  if (!tls_port_) {
    return "host=unix://" + socket().string();
  }
  const auto dir = directory_.string();
  return "host=tcp://127.0.0.1:" + std::to_string(tls_port_->number()) + ",ca=" + dir +
         "/cert,cert=" + dir + "/cert,key=" + dir + "/key";
}

// One certificate that signs itself serves as the authority, the server's and the client's.
Argv DockerRig::tls_options() const {
  if (!tls_port_) {
    return {};
  }
  const std::string cert = directory_ / "cert";
  const std::string key = directory_ / "key";
  output_of({"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=rig",
             "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key});
  return {"--host=tcp://127.0.0.1:" + std::to_string(tls_port_->number()), "--tlsverify",
          "--tlscacert=" + cert, "--tlscert=" + cert, "--tlskey=" + key};
}

void DockerRig::start_private_engine() {
  const auto dir = directory_.string();
  const auto socket = "unix://" + dir + "/sock";
  environment_ = {{"DOCKER_HOST", socket}, {"DOCKER_CONTEXT", {}}, {"DOCKER_TLS_VERIFY", {}}};
  write_file(directory_ / "daemon.json", "{}");
  Argv daemon{find_program("dockerd").value_or("dockerd"), "--host=" + socket};
  daemon.insert(daemon.end(),
                {"--config-file=" + dir + "/daemon.json", "--data-root=" + dir + "/data",
                 "--exec-root=" + dir + "/exec", "--pidfile=" + dir + "/pid",
                 "--cgroup-parent=/" + name_, "--exec-opt=native.cgroupdriver=cgroupfs",
                 "--bridge=none", "--iptables=false", "--ip6tables=false", "--ip-forward=false",
                 "--ip-masq=false"});
  std::ranges::copy(tls_options(), std::back_inserter(daemon));
  cleanup_.emplace(
      CleanupGuard::Tasks{.daemon = daemon,
                          .log = directory_ / "dockerd.log",
                          .before = remove_containers(),
                          .after = "grep -o ' " + dir +
                                   "/[^ ]*' /proc/mounts | sort -r | xargs -r umount -l; " +
                                   "rmdir /sys/fs/cgroup/" + name_ + " /sys/fs/cgroup/*/" + name_ +
                                   "; " + "rm -rf --one-file-system " + dir},
      environment_);
  cleanup_->wait_for_daemon(
      [&] { return std::filesystem::exists(directory_ / "sock") && answers(); });
}

void DockerRig::import_image() const {
  output_of({"sh", "-c", import_script, "import", system_python(), name_, directory_},
            environment_);
}

bool DockerRig::answers() const {
  return run({"docker", "version"}, {}, environment_).code == 0;
}

std::string DockerRig::remove_containers() const {
  return "docker ps -aq --filter label=" + name_ + " | xargs -r docker rm -f";
}

Container::Container(DockerRig& rig, const Options& options)
    : rig_(rig), name_(options.name.value_or(rig.name_ + "-" + std::to_string(++rig.containers_))),
      options_(options) {
  create();
}

void Container::create() const {
  Argv arguments{"run", "--detach", "--pull=never", "--network=none", "--workdir=/tmp"};
  arguments.insert(arguments.end(), {"--name", name_, "--label", rig_.name_});
  arguments.insert(arguments.end(),
                   {"--memory", options_.memory, "--memory-swap", options_.memory});
  if (options_.read_only) {
    arguments.emplace_back("--read-only");
  }
  if (options_.without_dev_shm) {
    arguments.emplace_back("--ipc=none");
  }
  if (options_.tmpfs) {
    arguments.push_back("--tmpfs=" + *options_.tmpfs);
  }
  if (const auto& shared = options_.shared) {
    arguments.push_back("--volume=" + shared->string() + ":" + shared->string());
    arguments.push_back("--user=" + std::to_string(::geteuid()) + ":" +
                        std::to_string(::getegid()));
  }
  arguments.insert(arguments.end(), {rig_.name_, "/bin/sleep", "infinity"});
  rig_.docker(arguments);
}

Container::~Container() {
  try {
    run({"docker", "rm", "--force", name_}, {}, rig_.environment());
  } catch (const std::exception& error) {
    std::cerr << name_ << " was not removed: " << error.what() << '\n';
  }
}

void Container::restart() const {
  rig_.docker({"restart", "-t", "0", name_});
}

void Container::stop() const {
  rig_.docker({"stop", "-t", "0", name_});
}

void Container::start() const {
  rig_.docker({"start", name_});
}

void Container::pause(std::optional<pid_t> host) const {
  if (host) {
    ::kill(*host, SIGSTOP);
    wait_until("no exec is starting", [&] {
      const auto clients = run({"pgrep", "-P", std::to_string(*host), "-f", name_}).output;
      return running_execs() >= std::ranges::count(clients, '\n');
    });
  }
  rig_.docker({"pause", name_});
  if (host) {
    ::kill(*host, SIGCONT);
  }
}

// An exec is starting for as long as the runtime's `exec` command runs.
void Container::pause_when_settled() const {
  std::string id;
  pid_t first = 0;
  std::istringstream(rig_.docker({"inspect", "--format={{.Id}} {{.State.Pid}}", name_})) >> id >>
      first;
  const auto settled = [&] { return run({"pgrep", "-f", " exec .*" + id}).output.empty(); };
  wait_until("no exec is starting", settled);
  const Freezer freezer(first);
  Program pausing({"docker", "pause", name_}, rig_.environment());
  wait_until(name_ + " is paused", [&] {
    const bool ended = !pausing.pump(std::chrono::milliseconds{50});
    if (!freezer.frozen() || settled()) {
      return ended;
    }
    // An exec that was starting has been frozen halfway and blocks the engine, so let it finish.
    freezer.set(false);
    wait_until("no exec is starting", settled);
    freezer.set(true);
    return false;
  });
  if (const Finished paused = pausing.finish(); paused.code != 0) {
    throw std::runtime_error("docker could not pause " + name_ + ": " + paused.errors);
  }
}

// Once it has started, an exec is a sibling of the container's first process.
long Container::running_execs() const {
  const auto first = std::stoi(rig_.docker({"inspect", "--format={{.State.Pid}}", name_}));
  std::istringstream table(rig_.docker({"top", name_, "-o", "pid,ppid"}));
  std::string heading;
  std::getline(table, heading);
  std::map<pid_t, pid_t> parents;
  for (pid_t pid = 0; table >> pid;) {
    table >> parents[pid];
  }
  const auto shim = parents[first];
  return std::ranges::count_if(parents, [&](auto entry) { return entry.second == shim; }) - 1;
}

void Container::unpause() const {
  rig_.docker({"unpause", name_});
}

void Container::remove() const {
  rig_.docker({"rm", "--force", name_});
}

Finished Container::exec(const Argv& argv) const {
  Argv command{"docker", "exec", name_};
  command.insert(command.end(), argv.begin(), argv.end());
  return run(command, {}, rig_.environment());
}

} // namespace holdfast::rigs
