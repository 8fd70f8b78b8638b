#pragma once

#include "faults/rigs/ssh_rig.hpp"
#include "protocol/backends/backend_address.hpp"
#include "protocol/schema/result.hpp"

#include <memory>

namespace holdfast::rigs {
class ServeClient;
}

namespace holdfast::soak {

struct Cell {
  std::string session;
  std::string code;
  /// The time after which the cell is interrupted.
  std::optional<Duration> timeout;
  std::optional<std::string> backend;
  bool stream = false;
  /// Offers the tool `echo`, which gives back its argument `text`, any number of times.
  bool tools = false;
};

/// A `holdfast serve` with directories of its own, whose kernels are on this machine or behind a
/// private sshd with default limits. It reads from the host only while a method waits for it.
class Testbed {
public:
  using Request = int;

  /// `backend` is `local` or `ssh`. Throws `rigs::Unavailable`.
  explicit Testbed(BackendKind backend, Argv flags = {});
  Testbed(const Testbed&) = delete;
  Testbed& operator=(const Testbed&) = delete;
  ~Testbed();

  Request send(const Cell& cell);
  Result result(Request request);
  Result run(const Cell& cell) { return result(send(cell)); }
  /// Whether the answer is among what has been read so far.
  [[nodiscard]] bool answered(Request request) const;
  /// The result of the session's latest cell.
  Result latest(const std::string& session);
  /// Closes them all at once, and returns the problems that the host names.
  std::vector<std::string> close(const std::vector<std::string>& sessions);
  /// Reads from the host until `happened` holds. `what` names that for the error on a timeout.
  void read_until(const std::string& what, const std::function<bool()>& happened);

  /// Ends the host, and leaves its kernels running.
  void stop_host();
  void start_host();

  [[nodiscard]] pid_t host() const;
  /// The host and all that it started, on both sides of the link. The sshd is not among them.
  [[nodiscard]] std::vector<pid_t> processes() const;
  /// The kernels' working directory.
  [[nodiscard]] const std::filesystem::path& folder() const { return scratch_.path(); }
  [[nodiscard]] std::filesystem::path state() const { return folder() / "state"; }
  /// Where kernels make their directories.
  [[nodiscard]] std::filesystem::path kernels() const { return folder() / "kernels"; }

  /// How much text has been streamed. The text itself is dropped once it has been counted.
  [[nodiscard]] std::size_t streamed_bytes() const { return streamed_bytes_; }
  [[nodiscard]] std::size_t result_bytes() const { return result_bytes_; }
  [[nodiscard]] std::size_t tool_calls() const { return tool_calls_; }

private:
  void count_output();

  rigs::Scratch scratch_;
  std::optional<rigs::SshRig> ssh_;
  Argv flags_;
  std::unique_ptr<rigs::ServeClient> client_;
  std::size_t streamed_bytes_ = 0;
  std::size_t result_bytes_ = 0;
  std::size_t tool_calls_ = 0;
};

/// Whether the cell succeeded with this value, in a kernel, and no loss was told.
bool gives(const Result& result, const std::string& value);

} // namespace holdfast::soak
