#include "tools/sim/in_cluster.hpp"

#include "faults/play/interruption.hpp"
#include "faults/rigs/cleanup_guard.hpp"
#include "faults/rigs/cluster_rig.hpp"
#include "protocol/base/usage_error.hpp"
#include "protocol/schema/wording.hpp"

#include <array>
#include <csignal>
#include <thread>

#include <sys/prctl.h>
#include <sys/wait.h>

namespace holdfast::sim {
namespace {

struct RigScript {
  std::string_view path;
  std::string_view text;
};

constexpr auto rig_scripts = std::to_array<RigScript>({
#include "cluster_scripts.inc"
});

/// How `with_cluster` exits if the cluster did not start.
constexpr int cluster_failed = 70;

std::filesystem::path unpack_rig(const std::filesystem::path& folder) {
  for (const auto& [path, text] : rig_scripts) {
    std::filesystem::create_directories((folder / path).parent_path());
    rigs::write_file(folder / path, text);
    std::filesystem::permissions(folder / path, std::filesystem::perms::owner_all);
  }
  return folder / "with_cluster";
}

/// A report that was written to one of the cluster's own directories would go with the cluster.
void check_seen_in_cluster(const Options& options) {
  std::vector<std::string> paths = options.files;
  paths.insert(paths.end(), {options.out, options.trace.value_or("."), options.html.value_or(".")});
  for (const std::string& path : paths) {
    std::error_code unknown;
    const std::string full =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path), unknown);
    for (const char* own : {"/run/", "/dev/shm/", "/var/lib/", "/var/log/", "/var/spool/"}) {
      if (full.starts_with(own)) {
        throw UsageError("--on " + options.target + " has its own " + own + ", so it can't use " +
                         printable(full));
      }
    }
  }
}

/// The child has this process's stdin, stdout and stderr, and does not outlive it.
pid_t start_in_foreground(Argv command) {
  std::vector<char*> words;
  for (std::string& word : command) {
    words.push_back(word.data());
  }
  words.push_back(nullptr);
  const pid_t child = checked(::fork());
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::execv(words[0], words.data());
    ::_exit(cluster_failed);
  }
  return child;
}

int wait_for_rig(pid_t rig) {
  int status = 0;
  while (checked(::waitpid(rig, &status, WNOHANG)) == 0) {
    if (faults::interrupted()) {
      ::kill(rig, SIGTERM);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  faults::throw_if_interrupted();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

} // namespace

bool needs_cluster(const Options& options) {
  return (options.target == "k8s" || options.target == "slurm") &&
         !rigs::is_in_cluster(options.target);
}

int run_in_cluster(const Options& options, const Argv& arguments) {
  check_seen_in_cluster(options);
  faults::stop_on_signals();
  const std::string refusal = "--on " + options.target + " can't run here: ";
  const rigs::Scratch scratch;
  const std::string rig = unpack_rig(scratch.path());
  if (const auto check = rigs::run({rig, "--check", options.target}); check.code != 0) {
    const std::string said = check.output + check.errors;
    throw rigs::Unavailable(refusal + said.substr(0, said.find('\n')));
  }
  Argv command{rig, options.target, std::filesystem::read_symlink("/proc/self/exe")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const int code = wait_for_rig(start_in_foreground(std::move(command)));
  if (code == cluster_failed) {
    throw rigs::Unavailable("the cluster for --on " + options.target + " did not start");
  }
  return code;
}

} // namespace holdfast::sim
