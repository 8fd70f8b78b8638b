#pragma once

#include "actors/common/machine.hpp"
#include "actors/common/store_jobs.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/record.hpp"
#include "protocol/wire/frame.hpp"

#include <gmock/gmock.h>

#include <deque>
#include <map>
#include <set>

// A clock, a state directory and mailboxes that a test controls.
namespace holdfast::fakes {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

inline const Target box{{"a"}, {BackendKind::ssh, "ssh://box"}};
inline const KernelAddress first_kernel{"/tmp/holdfast-1", {"one"}};
inline const KernelAddress second_kernel{"/tmp/holdfast-2", {"two"}};

struct MemoryStore : RecordStore {
  std::map<std::string, std::string> texts;
  /// What a power cut would leave.
  std::map<std::string, std::string> synced;
  std::set<std::string> our_locks;
  std::set<std::string> foreign_locks;
  std::map<std::string, std::string> spills;
  std::size_t writes = 0;
  std::size_t syncs = 0;
  std::uint64_t directory = 1;
  bool full = false;
  bool unreadable = false;
  std::string unreadable_key;

  bool try_lock(const std::string& key) override {
    fail_if(unreadable, "unreadable");
    if (!foreign_locks.contains(key)) {
      our_locks.insert(key);
    }
    return !foreign_locks.contains(key);
  }
  void unlock(const std::string& key) noexcept override { our_locks.erase(key); }
  std::string read(const std::string& key) override {
    fail_if(unreadable || key == unreadable_key, "unreadable");
    return texts.contains(key) ? texts[key] + " \n" : "";
  }
  void write(const std::string& key, std::string_view text) override {
    EXPECT_TRUE(our_locks.contains(key)) << "a write without the lock";
    fail_if(full, "disk full");
    ++writes;
    texts[key] = text;
    std::erase_if(texts, [](const auto& entry) { return entry.second.empty(); });
  }
  void sync(const std::string& /*key*/) override {
    ++syncs;
    synced = texts;
  }
  std::uint64_t generation() override { return directory; }
  std::string identity() override { return std::to_string(directory); }
  std::string save_spill(std::string_view cell_id, std::string_view text) override {
    fail_if(full, "disk full");
    std::string path = "spill/" + std::string(cell_id);
    spills[path] = text;
    return path;
  }
  std::vector<std::string> keys(std::string_view prefix) override {
    fail_if(unreadable, "unreadable");
    std::vector<std::string> found;
    for (const auto& [key, text] : texts) {
      if (key.starts_with(prefix)) {
        found.push_back(key);
      }
    }
    return found;
  }
  [[nodiscard]] std::string location(const std::string& key) const override { return "at " + key; }

  void put(const Record& record) { texts[record_key(record.target)] = record_text(record); }
  [[nodiscard]] Record record() const { return parse_record(texts.at(record_key(box))); }

  static void fail_if(bool fails, const char* why) {
    if (fails) {
      throw StoreError(why);
    }
  }
};

struct FakeServices : Services {
  Time clock = Time{} + 1h;
  Duration slept{};
  std::chrono::milliseconds date_jump{};
  std::uint64_t draws = 0;
  std::string engine;
  MemoryStore store;
  std::vector<std::string> history;
  std::vector<std::string> warnings;

  [[nodiscard]] Time now() const override { return clock; }
  [[nodiscard]] Time boot_time() const override { return clock + slept; }
  [[nodiscard]] WallTime wall_time() const override {
    return WallTime{std::chrono::floor<std::chrono::milliseconds>(boot_time() - Time{})} + 1000h +
           date_jump;
  }
  std::uint64_t random() override { return ++draws * 0x100000001; }
  RecordStore& records() override { return store; }
  std::string choose_engine(const Target& /*target*/) override { return engine; }
  void record(Event event) override { history.emplace_back(event.what); }
  void warn(std::string_view message) override { warnings.emplace_back(message); }
};

/// Keeps jobs on the state directory until the test lets them run.
template <class Port> struct SlowStorePort : Port {
  std::deque<std::pair<std::function<void()>, std::optional<StoreJobDone>>> store_jobs;

  void run_store_job(const std::string& /*lane*/, std::function<void()> job,
                     std::optional<StoreJobDone> report) override {
    store_jobs.emplace_back(std::move(job), report);
  }

  void run_store_jobs(const std::function<void(StoreJobDone)>& deliver) {
    while (!store_jobs.empty()) {
      const auto [job, report] = std::move(store_jobs.front());
      store_jobs.pop_front();
      job();
      if (report) {
        deliver(*report);
      }
    }
  }
};

/// What was sent to one actor. Tests ask for messages by type, so their order does not matter.
template <class Inbox> struct Mailbox {
  std::vector<Inbox> messages;

  template <class Message> [[nodiscard]] std::vector<Message> all() const {
    std::vector<Message> found;
    for (const Inbox& message : messages) {
      if (const auto* wanted = std::get_if<Message>(&message)) {
        found.push_back(*wanted);
      }
    }
    return found;
  }
  template <class Message> [[nodiscard]] std::size_t count() const { return all<Message>().size(); }
  /// Throws if there is none, which fails the test.
  template <class Message> [[nodiscard]] Message last() const {
    return all<Message>().at(count<Message>() - 1);
  }
};

/// Moves the clock on and wakes `machine` only when it asks, so a forgotten alarm shows.
template <class Sleeper, class Wake>
void pass_time(FakeServices& world, const Sleeper& machine, Duration time, Wake wake) {
  const Time end = world.clock + time;
  for (int wakes = 0; machine.next_wake() && *machine.next_wake() <= end; ++wakes) {
    if (wakes == 10'000) {
      throw std::runtime_error("the machine asks to be woken without end");
    }
    world.clock = std::max(world.clock, *machine.next_wake());
    wake();
  }
  world.clock = end;
}

/// A document in one frame.
inline Frame whole(Verb verb, const std::string& text, std::uint64_t cell = 0,
                   std::uint64_t index = 0) {
  return {verb, {cell}, index, 0, text.size(), text};
}

inline std::vector<Frame> frames_in(std::string_view bytes) {
  std::vector<Frame> frames;
  FrameReader().read(bytes, frames);
  return frames;
}

inline std::shared_ptr<const CellRequest> shared(CellRequest request) {
  return std::make_shared<const CellRequest>(std::move(request));
}

} // namespace holdfast::fakes
