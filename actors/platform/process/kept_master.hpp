#pragma once

#include "actors/platform/io/event_loop.hpp"
#include "actors/platform/io/fd.hpp"
#include "protocol/backends/command_line.hpp"

#include <filesystem>

namespace holdfast {

/// The control socket's name in the directory of one of our masters.
inline constexpr const char* master_socket_name = "s";

/// The places that may hold such a directory, the best first.
std::vector<std::string> socket_bases();
/// The master that listens in `directory`; zero if there is none of this user's.
pid_t master_pid(const std::filesystem::path& directory);

/// A host's hold on an ssh master that outlives the host which started it.
///
/// Hosts find the master's directory through a symbolic link, its name. Only one of several racing
/// hosts can make that link, and removing it turns newcomers away without disturbing anybody. Each
/// holder has a shared lock on the directory, so the last one can tell that it is the last.
class KeptMaster {
public:
  struct Terms {
    std::filesystem::path name;
    /// See `SshKeeping`.
    std::chrono::seconds period{};
  };

  /// Hosts get the same name only if they would log in alike. `settings` is what `ssh -G` prints.
  /// Empty if there is no place for a name.
  static std::filesystem::path name_for(const BackendAddress& backend,
                                        const std::filesystem::path& state_dir,
                                        std::string_view settings);
  /// Goes before the command line of a master that may be kept. Unless it is published, the master
  /// ends with its stdin.
  static Argv watchdog(const Terms& terms, const std::filesystem::path& directory);

  /// Null unless a master of this user listens under the name. Clears a dead one away.
  static std::unique_ptr<KeptMaster> find(EventLoop& loop, const Terms& terms);
  /// Gives the name to the master in `directory`. Null if the name is taken.
  static std::unique_ptr<KeptMaster> publish(EventLoop& loop, const Terms& terms,
                                             const std::filesystem::path& directory);

  KeptMaster(EventLoop& loop, Terms terms, std::filesystem::path directory, Fd lock, pid_t pid);
  KeptMaster(const KeptMaster&) = delete;
  KeptMaster& operator=(const KeptMaster&) = delete;
  /// The last holder of a master that has lost its name ends it.
  ~KeptMaster();

  /// Takes the name away. Commands that run on the master go on.
  void retire();

  [[nodiscard]] std::filesystem::path socket() const { return directory_ / master_socket_name; }
  /// Other servers than OpenSSH may hang up on a long command, as Dropbear does.
  void note_openssh_server();
  [[nodiscard]] bool has_openssh_server() const;
  [[nodiscard]] pid_t pid() const { return pid_; }

private:
  [[nodiscard]] bool has_name() const;
  void mark_used();

  Terms terms_;
  std::filesystem::path directory_;
  Fd lock_;
  pid_t pid_;
  std::unique_ptr<Alarm> mark_again_;
};

} // namespace holdfast
