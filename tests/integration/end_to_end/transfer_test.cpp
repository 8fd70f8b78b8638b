#include "tests/integration/end_to_end/host_fixture.hpp"

#include <random>

namespace holdfast::testing {
namespace {

namespace fs = std::filesystem;

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  std::ranges::generate(bytes, std::independent_bits_engine<std::mt19937, 8, unsigned>(count));
  return bytes;
}

class Transfers : public HostTest {
protected:
  fs::path here(const std::string& name) const { return scratch.path() / name; }

  RequestId request_to(const std::string& method, Json params) {
    params.emplace("session", "a");
    return host().send(method, params);
  }

  Json ask(const std::string& method, Json params) {
    return host().result(request_to(method, std::move(params)));
  }

  std::string error_code(RequestId id) {
    const Json response = host().response(id);
    EXPECT_TRUE(has(response, R"("error": {"code": -32010})"));
    return response.value("/error/data/error_code"_json_pointer, "");
  }
};
HOLDFAST_INSTANTIATE_AT(Transfers, Place::local, Place::ssh, Place::docker, Place::modal,
                        Place::k8s, Place::slurm);

TEST_P(Transfers, AFolderGoesThereAndBackAndIsNoCell) {
  const std::string data = random_bytes(700'000);
  fs::create_directories(here("in/sub"));
  rigs::write_file(here("in/sub/data"), data);
  rigs::write_file(here("in/empty"), "");
  fs::create_symlink("sub/data", here("in/link"));
  EXPECT_EQ(ask("upload", {{"from", here("in")}, {"to", "there"}}),
            (Json{{"files", 3}, {"bytes", 700'000}}));
  EXPECT_TRUE(has(cell("open('there/size', 'w').write(str(os.path.getsize('there/link')))"),
                  R"("status": "success", "kernel": {"execution_count": 1, "state_lost": false})"));
  EXPECT_EQ(ask("download", {{"from", "there"}, {"to", here("out")}}),
            (Json{{"files", 4}, {"bytes", 700'006}}));
  EXPECT_TRUE(rigs::read_file(here("out/sub/data")) == data);
  EXPECT_EQ(rigs::read_file(here("out/size")), "700000");
  EXPECT_EQ(fs::read_symlink(here("out/link")), "sub/data");
  EXPECT_EQ(error_code(request_to("upload", {{"from", here("in")}, {"to", "there"}})), "exists");
  EXPECT_EQ(error_code(request_to("download", {{"from", "there"}, {"to", here("out")}})), "exists");
  EXPECT_TRUE(has(ask("wait", {}), R"("value": "6")"));
}

TEST_P(Transfers, AValueGoesThereAndBack) {
  const Json value{{"text", std::string(300'000, 'x')}, {"list", {1, nullptr, 2.5}}};
  ask("set", {{"name", "v"}, {"value", value}});
  EXPECT_TRUE(has(cell("len(v['text'])"), R"("value": "300000")"));
  EXPECT_TRUE(ask("get", {{"name", "v"}}).at("value") == value);
}

/// The link is slow until it has been cut, so the cut falls within the transfer.
class CutTransfers : public Transfers {
protected:
  void SetUp() override {
    Transfers::SetUp();
    if (ssh) {
      cell("0");
      network().throttle(200'000);
    }
  }

  static void wait_for_a_part(const fs::path& folder) {
    rigs::wait_until("a part has arrived", [&] {
      return !rigs::run({"find", folder, "-path", "*/.holdfast-*", "-size", "+100k"})
                  .output.empty();
    });
  }

  void expect_whole_despite_a_cut(RequestId transfer, const fs::path& copy) {
    wait_for_a_part(copy.parent_path());
    const std::size_t connections = network().connections_ever();
    EXPECT_FALSE(fs::exists(copy));
    network().reset();
    network().throttle(0);
    EXPECT_EQ(host().result(transfer).at("bytes"), data.size());
    EXPECT_GT(network().connections_ever(), connections);
    EXPECT_TRUE(rigs::read_file(copy) == data);
  }

  const std::string data = random_bytes(6'000'000);
};
HOLDFAST_INSTANTIATE_AT(CutTransfers, Place::ssh);

TEST_P(CutTransfers, AnUploadGoesOn) {
  rigs::write_file(here("data"), data);
  expect_whole_despite_a_cut(request_to("upload", {{"from", here("data")}}), work + "/data");
}

TEST_P(CutTransfers, ADownloadGoesOn) {
  rigs::write_file(work + "/data", data);
  expect_whole_despite_a_cut(request_to("download", {{"from", "data"}, {"to", here("data")}}),
                             here("data"));
}

TEST_P(CutTransfers, ADownloadThatStaysCutOffLeavesNothingAndTheKernelIsKept) {
  stop_host();
  flags["--reconnect-grace"] = "0.5";
  rigs::write_file(work + "/data", data);
  fs::create_directory(here("out"));
  const auto transfer = request_to("download", {{"from", "data"}, {"to", here("out")}});
  wait_for_a_part(here("out"));
  network().refuse();
  EXPECT_EQ(error_code(transfer), "unreachable");
  EXPECT_TRUE(fs::is_empty(here("out")));
  network().heal();
  network().throttle(0);
  EXPECT_TRUE(kept(cell("1"), "1"));
}

} // namespace
} // namespace holdfast::testing
