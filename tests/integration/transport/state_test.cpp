#include "protocol/base/limits.hpp"
#include "tests/integration/transport/world_fixture.hpp"

#include <nlohmann/json.hpp>

namespace holdfast::testing {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using ::testing::ElementsAre;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

class State : public WorldTest {
protected:
  RecordStore& mine() { return world->records(); }
  RecordStore& theirs() { return other->records(); }

  void store(const std::string& key, const std::string& text) {
    ASSERT_TRUE(mine().try_lock(key));
    mine().write(key, text);
    mine().unlock(key);
  }

  static std::vector<json> lines_of(const fs::path& trace) {
    std::vector<json> lines;
    std::istringstream text(rigs::read_file(trace));
    for (std::string line; std::getline(text, line);) {
      lines.push_back(json::parse(line));
    }
    return lines;
  }

  std::optional<RealWorld> other{std::in_place, RealWorld::Options{.state_dir = state()}};
};

TEST_F(State, NothingIsCreatedUntilThereIsSomethingToStore) {
  EXPECT_EQ(mine().read("aa"), "");
  EXPECT_THAT(mine().keys(""), ElementsAre());
  world->record({.actor = "host", .what = "started"});
  world.reset();
  EXPECT_FALSE(fs::exists(state()));
}

TEST_F(State, RecordsOfAnySizeReplaceEachOtherUnderOneLock) {
  ASSERT_TRUE(mine().try_lock("aa"));
  for (const std::size_t size : {100, 10, 9000, 20000, 5}) {
    mine().write("aa", std::string(size, 'x'));
    EXPECT_EQ(std::ranges::count(theirs().read("aa"), 'x'), size);
    EXPECT_FALSE(theirs().try_lock("aa"));
  }
  mine().unlock("aa");
  ASSERT_TRUE(theirs().try_lock("aa"));
  EXPECT_EQ(theirs().read("aa"), "xxxxx");
}

TEST_F(State, EverythingIsOwnerOnlyAndARemovedRecordLeavesNoFile) {
  store("aa-1", "one");
  store("aa-2", "two");
  store("bb", "three");
  world->records().save_spill("c-1", "text");
  EXPECT_THAT(theirs().keys("aa-"), ElementsAre("aa-1", "aa-2"));
  for (const auto& entry : fs::recursive_directory_iterator(state())) {
    EXPECT_EQ(entry.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << entry;
  }
  for (const auto& key : mine().keys("")) {
    store(key, "");
  }
  EXPECT_TRUE(fs::is_empty(state() / "records"));
}

TEST_F(State, ABusyHostMustLetAWaitingOneGoFirst) {
  store("aa", "text");
  ASSERT_TRUE(mine().try_lock("aa"));
  EXPECT_FALSE(theirs().try_lock("aa"));
  mine().unlock("aa");
  EXPECT_FALSE(mine().try_lock("aa"));
  EXPECT_TRUE(theirs().try_lock("aa"));
  other.reset();
  EXPECT_TRUE(mine().try_lock("aa"));
}

TEST_F(State, AWaitingHostThatNeverComesBackIsPassed) {
  store("aa", "text");
  ASSERT_TRUE(mine().try_lock("aa"));
  EXPECT_FALSE(theirs().try_lock("aa"));
  mine().unlock("aa");
  rigs::wait_until("the lock is given", [&] { return mine().try_lock("aa"); });
  EXPECT_FALSE(theirs().try_lock("aa"));
}

TEST_F(State, ALockStillExcludesAfterTheDirectoryWasRemoved) {
  store("aa", "text");
  fs::remove_all(state());
  ASSERT_TRUE(mine().try_lock("aa"));
  EXPECT_EQ(mine().read("aa"), "");
  EXPECT_FALSE(theirs().try_lock("aa"));
}

TEST_F(State, ANewerFormatOrAFileInTheWayIsRefusedClearly) {
  rigs::write_file(state(), "a file");
  EXPECT_THAT([&] { mine().try_lock("aa"); }, ThrowsMessage<StoreError>(HasSubstr(state())));
  EXPECT_THROW(mine().save_spill("c-1", "text"), StoreError);
  fs::remove(state());
  fs::create_directory(state());
  rigs::write_file(state() / "format", "2\n");
  EXPECT_THAT([&] { mine().try_lock("aa"); }, ThrowsMessage<StoreError>(HasSubstr("has format 2")));
}

TEST_F(State, SpillFilesArePrunedByAgeBytesAndCount) {
  const auto old = world->records().save_spill("old", "text");
  fs::last_write_time(old, fs::last_write_time(old) - limits::spill_age * 2);
  const auto large = world->records().save_spill("large", "text");
  EXPECT_FALSE(fs::exists(old));
  fs::resize_file(large, limits::spill_directory_bytes);
  EXPECT_THAT(world->records().save_spill("../out", "text"), StartsWith(state() / "spill/--"));
  EXPECT_FALSE(fs::exists(large));
  for (std::size_t cell = 0; cell < limits::spill_files + 5; ++cell) {
    EXPECT_EQ(rigs::read_file(world->records().save_spill(std::to_string(cell), "text")), "text");
  }
  EXPECT_EQ(std::distance(fs::directory_iterator(state() / "spill"), {}), limits::spill_files);
}

TEST_F(State, TheTraceIsWrittenWhileTheHostRunsAndAtItsExit) {
  const auto trace = state() / "traces/trace.jsonl";
  world->record({"kernel", "cell_started", "a", "c-1", {{"reused", true}, {"count", 3L}}});
  run_until([&] { return !rigs::read_file(trace).empty(); });
  other->record({"session", "closed", "b"});
  other.reset();

  auto lines = lines_of(trace);
  ASSERT_EQ(lines.size(), 4U);
  EXPECT_EQ(lines[0]["format"], 2);
  EXPECT_NEAR(lines[0]["wall_time"].get<double>(), static_cast<double>(std::time(nullptr)), 300);
  EXPECT_EQ(lines[2]["version"], HOLDFAST_VERSION);
  EXPECT_NE(lines[1]["host"], lines[3]["host"]);
  EXPECT_EQ(lines[1].erase("t") + lines[1].erase("host"), 2U);
  EXPECT_EQ(lines[1], json::parse(R"({"actor": "kernel", "event": "cell_started", "owner": "a",
                                      "cell": "c-1", "reused": true, "count": 3})"));
}

TEST_F(State, TheTraceTakesItsDescriptorAtASessionsFirstEvent) {
  world->record({"session", "called", "a"});
  // The loop never runs, so no flush can have made the file.
  EXPECT_NO_THROW(rigs::wait_until("the trace is open",
                                   [&] { return fs::exists(state() / "traces/trace.jsonl"); }));
}

TEST_F(State, HostsThatShareATraceKeepItUnderTwentyMegabytesTogether) {
  for (int round = 0; round < 15; ++round) {
    for (auto* host : {&*world, &*other}) {
      for (std::size_t event = 0; event < limits::trace_batch_events; ++event) {
        host->record({"kernel", "noted", std::string(2000, 'a')});
      }
      const auto later = host->make_alarm([&] { host->stop(); });
      later->set(host->now());
      host->run();
    }
  }
  world.reset();
  other.reset();
  std::uintmax_t bytes = 0;
  for (const auto& file : fs::directory_iterator(state() / "traces")) {
    bytes += file.file_size();
    EXPECT_THAT(rigs::read_file(file).substr(0, 100), HasSubstr("\"format\":2")) << file;
  }
  EXPECT_GT(bytes, 10'000'000U);
  EXPECT_LE(bytes, 20'000'000U);
}

TEST_F(State, ATraceFileThatCannotBeWrittenIsAUsageError) {
  EXPECT_THROW(RealWorld({.state_dir = state(), .trace_file = state() / "no/such"}), UsageError);
}

} // namespace
} // namespace holdfast::testing
