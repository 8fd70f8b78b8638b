#include "faults/rigs/cluster_rig.hpp"

#include "protocol/base/json_tree.hpp"

#include <atomic>
#include <csignal>
#include <iostream>
#include <thread>

namespace holdfast::rigs {
namespace {

std::string cluster_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::string name_in_cluster(std::string_view kind) {
  static std::atomic<std::size_t> made = 0;
  require_cluster(kind);
  return "box-" + std::to_string(::getpid()) + "-" + std::to_string(++made);
}

void wait_for_end_of_job(const std::string& id) {
  wait_until("job " + id + " has gone", [&] {
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
    return run({"squeue", "--noheader", "--jobs=" + id}).output.empty();
  });
}

} // namespace

bool is_in_cluster(std::string_view kind) {
  return cluster_variable("HOLDFAST_TEST_CLUSTER") == kind;
}

void require_cluster(std::string_view kind) {
  if (!is_in_cluster(kind)) {
    throw Unavailable("this runs only under faults/rigs/with_cluster " + std::string(kind));
  }
}

std::string kubeconfig_through(std::uint16_t port) {
  require_cluster("k8s");
  const std::string server = "127.0.0.1:" + std::to_string(kubernetes_port);
  std::string text = read_file(cluster_variable("KUBECONFIG"));
  return text.replace(text.find(server), server.size(), "127.0.0.1:" + std::to_string(port));
}

Pod::Pod(Options options)
    : name_(name_in_cluster("k8s")), options_(std::move(options)),
      gate_(std::filesystem::path(cluster_variable("HOLDFAST_TEST_CLUSTER_DIR")) / name_) {
  std::filesystem::create_directory(gate_);
  start();
}

Pod::~Pod() {
  try {
    remove();
  } catch (const std::exception& error) {
    std::cerr << name_ << " was not removed: " << error.what() << '\n';
  }
}

std::string Pod::manifest() const {
  Json container{{"name", "box"},
                 {"image", cluster_variable("HOLDFAST_TEST_IMAGE")},
                 {"command", {"sh", "-c", "[ -e /gate/open ] && exec sleep 2147483647"}},
                 {"workingDir", "/tmp"}};
  container["resources"]["limits"]["memory"] = options_.memory;
  Json spec{{"terminationGracePeriodSeconds", 0}, {"automountServiceAccountToken", false}};
  const auto mount = [&](const char* volume, const std::string& from, const std::string& to) {
    spec["volumes"].push_back({{"name", volume}, {"hostPath", {{"path", from}}}});
    container["volumeMounts"].push_back({{"name", volume}, {"mountPath", to}});
  };
  mount("gate", gate_, "/gate");
  if (const auto& shared = options_.shared) {
    mount("shared", *shared, *shared);
  }
  spec["containers"].push_back(container);
  return Json{
      {"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", {{"name", name_}}}, {"spec", spec}}
      .dump();
}

// The pod's status lags behind, so the container that it calls running may be the one before.
std::optional<pid_t> Pod::find_first_process() const {
  const Json pod = Json::parse(output_of({"kubectl", "get", "pod", name_, "--output=json"}));
  const std::string id =
      pod.value(Json::json_pointer("/status/containerStatuses/0/containerID"), "");
  if (!pod.contains(Json::json_pointer("/status/containerStatuses/0/state/running"))) {
    return std::nullopt;
  }
  const std::string pid = read_file("/run/containerd/io.containerd.runtime.v2.task/k8s.io" +
                                    id.substr(id.rfind('/')) + "/init.pid");
  if (pid.empty() || !read_file("/proc/" + pid + "/cmdline").starts_with("sleep")) {
    return std::nullopt;
  }
  return std::stoi(pid);
}

void Pod::start() {
  write_file(gate_ / "open", {});
  if (!std::exchange(exists_, true)) {
    write_file(gate_ / "pod.json", manifest());
    output_of({"kubectl", "create", "--validate=false", "--filename", gate_ / "pod.json"});
  }
  wait_until(name_ + " runs", [this] {
    // Asking kubectl over and over would take the processor from the kubelet.
    output_of({"kubectl", "wait", "--for=condition=Ready", "--timeout=50s", "pod/" + name_});
    first_process_ = find_first_process();
    return first_process_.has_value();
  });
}

void Pod::stop() {
  std::filesystem::remove(gate_ / "open");
  if (const auto pid = std::exchange(first_process_, std::nullopt)) {
    ::kill(*pid, SIGKILL);
    // The first process of a namespace is the last to go.
    wait_until(name_ + " has stopped",
               [&] { return !std::filesystem::exists("/proc/" + std::to_string(*pid)); });
  }
}

void Pod::remove() {
  stop();
  if (std::exchange(exists_, false)) {
    output_of({"kubectl", "delete", "pod", name_, "--force", "--wait=false"});
  }
}

Finished Pod::exec(const Argv& argv) const {
  Argv command{"nsenter", "--all", "--target=" + std::to_string(first_process_.value()), "--"};
  command.insert(command.end(), argv.begin(), argv.end());
  return run(command);
}

Partition::Partition() : name_(name_in_cluster("slurm")) {
  output_of({"scontrol", "create", "PartitionName=" + name_, "Nodes=ALL"});
}

Partition::~Partition() {
  try {
    output_of({"scancel", "--partition=" + name_});
  } catch (const std::exception& error) {
    std::cerr << "the jobs in " << name_ << " were not cancelled: " << error.what() << '\n';
  }
}

bool Partition::has_jobs() const {
  return !output_of({"squeue", "--noheader", "--partition=" + name_}).empty();
}

void Partition::set(Policy policy) const {
  const std::string state = policy == Policy::queues_jobs    ? "DOWN"
                            : policy == Policy::refuses_jobs ? "DRAIN"
                                                             : "UP";
  output_of({"scontrol", "update", "PartitionName=" + name_, "State=" + state});
}

void kill_job(const std::string& id) {
  require_cluster("slurm");
  run({"scancel", "--full", "--signal=KILL", id});
  wait_for_end_of_job(id);
}

void expire_job(const std::string& id) {
  require_cluster("slurm");
  run({"scontrol", "update", "JobId=" + id, "EndTime=now+1"});
  run({"scancel", "--batch", "--signal=USR1", id});
  wait_for_end_of_job(id);
}

} // namespace holdfast::rigs
