#pragma once

#include "faults/rigs/cluster_rig.hpp"
#include "faults/rigs/serve_client.hpp"
#include "tests/support/rigs.hpp"

#include <gmock/gmock.h>

namespace holdfast::testing {

using Json = nlohmann::json;
using RequestId = rigs::ServeClient::RequestId;
using ::testing::HasSubstr;
using ::testing::Not;

/// Whether `result` holds all of `expected`, a JSON object without its outer braces.
::testing::AssertionResult has(const Json& result, const std::string& expected);
/// A success with this value, in the namespace of the cell before and with no loss reported.
::testing::AssertionResult kept(const Json& result, const std::string& value);
/// Reports a loss with this cause and a note.
::testing::AssertionResult lost(const Json& result, const std::string& cause);

enum class Place { local, ssh, docker, modal, k8s, slurm };

struct Setting {
  Place place = Place::local;
  const char* wire = "stream";
};

/// Such as `ssh_files`. CTest runs each setting's tests in one process, which it picks by this
/// name.
std::string name_of(const Setting& setting);
void PrintTo(const Setting& setting, std::ostream* out); // NOLINT(readability-identifier-naming)

/// A real `holdfast serve` and a machine for it, with a working directory of the test's own.
class HostTest : public ::testing::TestWithParam<Setting> {
protected:
  /// Put in a cell, prints a line and then waits for `release`.
  static const std::string hold;

  void SetUp() override;
  void TearDown() override;

  /// Started on first use, with the `flags` of that moment.
  rigs::ServeClient& host();
  std::unique_ptr<rigs::ServeClient> start_host();
  /// `kill -9`; the next use starts another.
  void crash_host();
  /// Closes its stdin; the next use starts another.
  void stop_host();

  /// `os`, `sys`, `time` and `subprocess` are imported. The session is `a` unless `params` says.
  static Json request(const std::string& code, Json params = Json::object());
  RequestId send(const std::string& code, Json params = Json::object());
  /// Also checks that the result has every key that is promised.
  Json result(RequestId id);
  Json cell(const std::string& code, Json params = Json::object());
  /// Sends a cell and waits for its first output.
  RequestId begin(const std::string& code, Json params = Json::object());
  void release();
  /// Checks that the next cell has a new kernel and hears of no loss, and that the one after reuses
  /// it.
  void expect_clean_start();

  /// Runs Python in the working directory on the machine, behind the host's back. Returns its
  /// stdout.
  std::string aside(const std::string& code);
  void wait_for_file(const std::string& name);
  /// The worker and the supervisor of session `a`, as a Python list.
  std::string kernel_pids(Json params = Json::object());
  /// Waits until none of these is more than a zombie.
  void wait_until_gone(const std::string& pids);
  /// Puts an executable Python script in the working directory, and returns its path.
  std::string far_script(const std::string& name, const std::string& code);
  /// Breaks what links there are, once. The machine stays reachable.
  void cut_links();

  void use_ssh(const rigs::SshRig::Options& options);
  /// Instead of the container that tests share.
  rigs::Container& use_container(const rigs::Container::Options& options = {});
  static rigs::DockerRig& docker();
  rigs::TcpProxy& network() { return ssh->network(); }

  rigs::Scratch scratch;
  std::optional<rigs::SshRig> ssh;
  std::string work;
  std::filesystem::path program = HOLDFAST_PROGRAM;
  std::map<std::string, std::string> flags;
  EnvironmentChanges environment;

private:
  void use_shared_container();
  void use_modal_stand_in();
  void use_shared_pod();
  void use_slurm();

  std::optional<rigs::Container> own_container_;
  const rigs::Container* container_ = nullptr;
  const rigs::Pod* pod_ = nullptr;
  std::optional<rigs::Partition> partition_;
  std::unique_ptr<rigs::ServeClient> host_;
};

/// Both wires at each of `places`.
std::vector<Setting> settings_at(std::initializer_list<Place> places);

#define HOLDFAST_TEST_AT(Suite, ...)                                                               \
  class Suite : public HostTest {};                                                                \
  HOLDFAST_INSTANTIATE_AT(Suite, __VA_ARGS__)

#define HOLDFAST_INSTANTIATE_AT(Suite, ...)                                                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(settings_at({__VA_ARGS__})),               \
                           [](const auto& setting) { return name_of(setting.param); })

} // namespace holdfast::testing
