#include "tests/integration/end_to_end/host_fixture.hpp"

#include <csignal>

namespace holdfast::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

const std::string imports = "import os, sys, time, subprocess\n";

/// An engine, a container and a pod take seconds to make, so the tests of one process share them.
class SharedMachines : public ::testing::Environment {
public:
  void TearDown() override {
    container.reset();
    rig.reset();
    pod.reset();
  }

  std::optional<rigs::DockerRig> rig;
  std::optional<rigs::Container> container;
  std::optional<rigs::Pod> pod;
};

// NOLINTNEXTLINE(cert-err58-cpp): GoogleTest owns it.
auto* const shared = static_cast<SharedMachines*>(AddGlobalTestEnvironment(new SharedMachines));

std::string shown(const Json& result) {
  return result.dump().substr(0, 2000);
}

} // namespace

AssertionResult has(const Json& result, const std::string& expected) {
  const auto found = result.flatten();
  const auto wanted = Json::parse("{" + expected + "}").flatten();
  for (const auto& [path, value] : wanted.items()) {
    if (found.value(path, Json()) != value) {
      return AssertionFailure() << path << " is not " << value << " in " << shown(result);
    }
  }
  return AssertionSuccess();
}

AssertionResult kept(const Json& result, const std::string& value) {
  return has(result, R"("status": "success", "ran": "yes", "value": )" + Json(value).dump() +
                         R"(, "kernel": {"mode": "session", "reused": true, "state_lost": false,
                                         "state_reset": false, "ended": false})");
}

AssertionResult lost(const Json& result, const std::string& cause) {
  if (result["kernel"].value("note", "").empty()) {
    return AssertionFailure() << "no note in " << shown(result);
  }
  return has(result, R"("kernel": {"state_lost": true, "cause": ")" + cause + "\"}");
}

std::string name_of(const Setting& setting) {
  constexpr std::array places{"local_", "ssh_", "docker_", "modal_", "k8s_", "slurm_"};
  return std::string(places.at(static_cast<std::size_t>(setting.place))) + setting.wire;
}

void PrintTo(const Setting& setting, std::ostream* out) {
  *out << name_of(setting);
}

std::vector<Setting> settings_at(std::initializer_list<Place> places) {
  std::vector<Setting> settings;
  for (const auto place : places) {
    settings.insert(settings.end(), {{place, "stream"}, {place, "files"}});
  }
  return settings;
}

const std::string HostTest::hold = "print('held', flush=True)\n"
                                   "while not os.path.exists('released'): time.sleep(0.005)\n";

void HostTest::SetUp() {
  work = scratch.path() / "work";
  environment = scratch.environment();
  environment.insert({{"XDG_CONFIG_HOME", scratch.path()},
                      {"XDG_RUNTIME_DIR", scratch.path()},
                      {"TMPDIR", scratch.path()}});
  flags = {{"--wire", GetParam().wire},
           {"--state-dir", scratch.path() / "state"},
           {"--python", rigs::system_python()},
           {"--cwd", work},
           {"--remote-dir", work + "/kernels"}};
  std::filesystem::create_directories(work);
  if (GetParam().place == Place::ssh) {
    use_ssh({});
  } else if (GetParam().place == Place::docker) {
    use_shared_container();
  } else if (GetParam().place == Place::modal) {
    use_modal_stand_in();
  } else if (GetParam().place == Place::k8s) {
    use_shared_pod();
  } else if (GetParam().place == Place::slurm) {
    use_slurm();
  }
}

void HostTest::TearDown() {
  if (host_ && HasFailure()) {
    std::cout << "The host's log:\n" << host_->log();
  }
  if (host_ && (container_ != nullptr || pod_ != nullptr) && !own_container_) {
    const auto listed = host_->call("sessions", Json::object());
    for (const auto& entry : listed["sessions"]) {
      host_->call("close", {{"session", entry["session"]}});
    }
  }
  if (host_) {
    stop_host();
  }
  if (HasFailure()) {
    std::cout
        << "The end of its trace:\n"
        << rigs::run({"tail", "-n", "40", scratch.path() / "state/traces/trace.jsonl"}).output;
  }
}

void HostTest::use_ssh(const rigs::SshRig::Options& options) {
  start_ssh(ssh, options);
  if (ssh) {
    flags["--backend"] = rigs::SshRig::uri();
    flags["--ssh-config"] = ssh->client_config();
  }
}

void HostTest::use_shared_container() {
  if (!shared->rig) {
    start_docker(shared->rig);
    if (!shared->rig) {
      return;
    }
    shared->container.emplace(*shared->rig, rigs::Container::Options{});
  }
  environment.insert(shared->rig->environment().begin(), shared->rig->environment().end());
  container_ = &*shared->container;
  flags["--backend"] = container_->uri();
  aside("");
}

void HostTest::use_modal_stand_in() {
  std::filesystem::create_directory(work + "/sb-test");
  environment.insert({{"HOLDFAST_MODAL_PYTHON", rigs::system_python()},
                      {"PYTHONPATH", HOLDFAST_STAND_INS},
                      {"PYTHONDONTWRITEBYTECODE", "1"},
                      {"MODAL_STAND_IN", work}});
  flags["--backend"] = "modal://sb-test";
}

void HostTest::use_shared_pod() {
  if (!rigs::is_in_cluster("k8s")) {
    GTEST_SKIP() << "this runs only under faults/rigs/with_cluster k8s";
  }
  pod_ = shared->pod ? &*shared->pod : &shared->pod.emplace(rigs::Pod::Options{});
  flags["--backend"] = pod_->uri();
  aside("");
}

void HostTest::use_slurm() {
  if (!rigs::is_in_cluster("slurm")) {
    GTEST_SKIP() << "this runs only under faults/rigs/with_cluster slurm";
  }
  flags["--backend"] = partition_.emplace().uri();
}

rigs::Container& HostTest::use_container(const rigs::Container::Options& options) {
  container_ = &own_container_.emplace(*shared->rig, options);
  flags["--backend"] = container_->uri();
  flags.erase("--remote-dir");
  flags["--cwd"] = work = "/tmp";
  return *own_container_;
}

rigs::DockerRig& HostTest::docker() {
  return *shared->rig;
}

rigs::ServeClient& HostTest::host() {
  if (!host_) {
    host_ = start_host();
  }
  return *host_;
}

std::unique_ptr<rigs::ServeClient> HostTest::start_host() {
  Argv words;
  for (const auto& [flag, value] : flags) {
    words.push_back(std::string(flag).append("=").append(value));
  }
  return std::make_unique<rigs::ServeClient>(program, words, environment);
}

void HostTest::crash_host() {
  std::exchange(host_, nullptr)->crash();
}

void HostTest::stop_host() {
  const auto ended = std::exchange(host_, nullptr)->finish();
  EXPECT_EQ(ended.code, 0) << ended.errors;
}

Json HostTest::request(const std::string& code, Json params) {
  params["code"] = imports + code;
  params.emplace("session", "a");
  return params;
}

RequestId HostTest::send(const std::string& code, Json params) {
  return host().send("execute", request(code, std::move(params)));
}

Json HostTest::result(RequestId id) {
  auto answer = host().result(id);
  for (const char* key :
       {"status", "ran", "cell_id", "output", "tool_calls_made", "duration_seconds",
        "stdout_truncated", "stdout_bytes_total", "stdout_bytes_captured", "stdout_bytes_omitted",
        "kernel/mode", "kernel/remote", "kernel/reused", "kernel/execution_count",
        "kernel/state_reset", "kernel/state_lost", "kernel/ended"}) {
    EXPECT_TRUE(answer.contains(Json::json_pointer(std::string("/") + key))) << key;
  }
  return answer;
}

Json HostTest::cell(const std::string& code, Json params) {
  return result(send(code, std::move(params)));
}

RequestId HostTest::begin(const std::string& code, Json params) {
  params["stream"] = true;
  const auto id = send(code, std::move(params));
  while (host().next("output")["params"]["request"] != id) {
  }
  return id;
}

void HostTest::release() {
  aside("open('released', 'w')");
}

void HostTest::expect_clean_start() {
  EXPECT_TRUE(has(cell("fresh = 'x' not in globals()"),
                  R"("status": "success", "kernel": {"reused": false, "state_lost": false})"));
  EXPECT_TRUE(kept(cell("fresh"), "True"));
}

std::string HostTest::aside(const std::string& code) {
  const Argv argv{rigs::system_python(), "-Sc",
                  "import os, sys, time; os.makedirs(sys.argv[1], exist_ok=True)\n"
                  "os.chdir(sys.argv[1])\n" +
                      code,
                  work};
  const auto finished = container_ != nullptr ? container_->exec(argv)
                        : pod_ != nullptr     ? pod_->exec(argv)
                                              : rigs::run(argv);
  EXPECT_EQ(finished.code, 0) << code << "\n" << finished.errors;
  return finished.output;
}

void HostTest::wait_for_file(const std::string& name) {
  rigs::wait_until(name + " exists",
                   [&] { return aside("print(os.path.exists('" + name + "'))") == "True\n"; });
}

std::string HostTest::kernel_pids(Json params) {
  return cell("[os.getpid(), os.getppid()]", std::move(params)).at("value");
}

void HostTest::wait_until_gone(const std::string& pids) {
  const auto count = "def state(pid):\n"
                     "    try: return open(f'/proc/{pid}/stat').read().rpartition(') ')[2][0]\n"
                     "    except OSError: return 'Z'\n"
                     "print(sum(state(pid) != 'Z' for pid in " +
                     pids + "))";
  rigs::wait_until(pids + " are gone", [&] { return aside(count) == "0\n"; });
}

std::string HostTest::far_script(const std::string& name, const std::string& code) {
  const Json text = "#!" + rigs::system_python() + " -S\n" + code;
  aside("open('" + name + "', 'w').write(" + text.dump() + "); os.chmod('" + name + "', 0o755)");
  return work + "/" + name;
}

void HostTest::cut_links() {
  if (ssh) {
    network().reset();
    return;
  }
  const auto pid = std::to_string(host().pid());
  std::istringstream children(rigs::run({"pgrep", "-P", pid}).output);
  for (pid_t child = 0; children >> child;) {
    ::kill(child, SIGKILL);
    // Until the command has died, a supervisor goes on using the pipes that it was handed.
    rigs::wait_until("the link's command has ended", [child] { return !is_alive(child); });
  }
}

} // namespace holdfast::testing
