#include "tools/holdfast/doctor/examination.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/schema/record_store.hpp"
#include "tools/holdfast/config/host_files.hpp"
#include "tools/holdfast/runtime/runtime.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>

namespace holdfast::cli {
namespace {

constexpr std::size_t timed_cells = 5;
constexpr std::string_view python_probe =
    "import sys; print(sys.version.split()[0], 'at', sys.executable, end='')";

class ScratchDirectory {
public:
  ScratchDirectory() {
    for (const std::string& base :
         {environment("TMPDIR").value_or("/tmp"), std::string("/tmp"), std::string("/dev/shm")}) {
      path_ = resolve_path(base) / "holdfast-doctor-XXXXXX";
      if (::mkdtemp(path_.data()) != nullptr) {
        return;
      }
    }
    throw StoreError("can't make a temporary directory on this machine; set TMPDIR");
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

private:
  std::string path_;
};

/// A host that the examination drives through blocking calls. A signal interrupts its cell.
class TrialHost {
public:
  TrialHost(const Config& config, Examination& found)
      : runtime_(config), target_{{"doctor"}, config.settings.backend}, found_(found),
        signals_(runtime_.world().watch_signals({SIGINT, SIGTERM, SIGHUP}, [this](int signal) {
          found_.signal = signal;
          runtime_.engine().interrupt(target_, [](bool /*found*/) {});
        })) {}

  std::pair<Result, Duration> run(std::string_view code, std::optional<std::string> cwd = {}) {
    CellRequest request{.target = target_, .code = std::string(code)};
    request.cwd = std::move(cwd);
    resolve_local_paths(request, runtime_.config().settings);
    Result result;
    const Time start = runtime_.world().now();
    runtime_.engine().execute(std::move(request), {.on_result = [&](const Result& ended) {
                                result = ended;
                                runtime_.world().stop();
                              }});
    runtime_.world().run();
    return {std::move(result), runtime_.world().now() - start};
  }

  std::string directory() {
    const auto sessions = runtime_.world().sessions();
    return sessions.empty() ? "" : sessions.front().directory;
  }

  void close() {
    runtime_.engine().close(target_.owner, [this](const CloseOutcome& outcome) {
      found_.leftovers = outcome.problems;
      runtime_.leave();
    });
    runtime_.run();
  }

  void leave() {
    runtime_.leave();
    runtime_.run();
  }

private:
  Runtime runtime_;
  Target target_;
  Examination& found_;
  std::unique_ptr<Activity> signals_;
};

void time_cells(TrialHost& host, Examination& found) {
  std::vector<Duration> times;
  while (times.size() < timed_cells && !found.signal && !found.failed_trip) {
    auto [result, time] = host.run("pass");
    if (result.error_code) {
      found.failed_trip = std::move(result);
    } else {
      times.push_back(time);
    }
  }
  if (!times.empty()) {
    std::ranges::sort(times);
    found.round_trip = times[times.size() / 2];
  }
}

} // namespace

Examination examine(Config config) {
  const ScratchDirectory scratch;
  AllSettings& settings = config.settings;
  settings.state_dir = scratch.path();
  settings.idle_timeout = limits::doctor_idle;
  settings.timeout = settings.connect_timeout;
  settings.reconnect_grace = std::min(settings.reconnect_grace, settings.connect_timeout);
  settings.max_output_bytes = limits::word_bytes;
  // The report says all that a warning would.
  settings.log_level = settings.log_level == "warn" ? "error" : settings.log_level;

  Examination found;
  std::optional<TrialHost> host(std::in_place, config, found);
  std::tie(found.first, found.start_time) = host->run(python_probe);
  found.directory = host->directory();
  if (found.first.error_code == ErrorCode::start_failed && settings.cwd && !found.signal) {
    found.bad_working_directory = !host->run("pass", "/").first.error_code;
  }
  if (!found.first.error_code && found.first.kernel.mode == KernelMode::session && !found.signal) {
    host->leave();
    host.emplace(config, found);
    found.second = host->run("pass").first;
  }
  if (!found.second.value_or(found.first).error_code) {
    time_cells(*host, found);
  }
  host->close();
  return found;
}

} // namespace holdfast::cli
