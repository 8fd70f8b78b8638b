#include "actors/session/locked_record.hpp"
#include "tests/unit/machines/fake_world.hpp"

namespace holdfast::fakes {
namespace {

struct Jobs : testing::Test, SlowStorePort<StorePort> {
  FakeServices world;
  MemoryStore& store = world.store;
  StoreJobs jobs{world, *this, "lane"};
  std::vector<std::string> endings;

  void let_store_answer() {
    run_store_jobs([this](StoreJobDone done) { jobs.on_done(done); });
  }
  void pass(Duration time) {
    pass_time(world, jobs, time, [this] { jobs.on_time(); });
  }
  void read_within(Duration time) {
    jobs.run(
        [](RecordStore& records) { records.read("key"); }, world.clock + time,
        [this](const StoreJobs::Failure& failure) { endings.push_back(failure.value_or("done")); });
  }
};

TEST_F(Jobs, EachEndsOnceWithItsOwnOutcome) {
  read_within(1s);
  EXPECT_TRUE(jobs.busy());
  let_store_answer();
  store.unreadable = true;
  read_within(1s);
  jobs.run_unwatched([](RecordStore& records) { records.read("key"); });
  let_store_answer();
  pass(1min);
  EXPECT_THAT(endings, ElementsAre("done", "unreadable"));
}

TEST_F(Jobs, OneThatIsOverdueFailsAndItsLateEndIsNotTakenForTheNextOnes) {
  read_within(1s);
  pass(1s - 1ns);
  EXPECT_THAT(endings, IsEmpty());
  pass(1ns);
  read_within(1s);
  jobs.on_done(store_jobs.front().second.value());
  EXPECT_THAT(endings, ElementsAre(HasSubstr("did not answer in time")));
}

TEST_F(Jobs, WhatMustFollowEarlierJobsWaitsForUnwatchedOnesButNotForEver) {
  jobs.run_unwatched([this](RecordStore& /*records*/) { endings.emplace_back("unwatched"); });
  jobs.after_earlier_jobs(world.clock + 1s, [this] { endings.emplace_back("after"); });
  let_store_answer();
  jobs.after_earlier_jobs(world.clock + 1s, [this] { endings.emplace_back("overdue"); });
  pass(1s);
  EXPECT_THAT(endings, ElementsAre("unwatched", "after", "overdue"));
}

struct OwnersLockedRecord : Jobs {
  const std::string key = record_key(box);
  const Record with_kernel{.target = box, .kernel = LiveKernel{{first_kernel}}, .cells = {1}};
  LockedRecord owned{world, jobs, box};

  LockedRecord::Attempt lock(bool ask_about_holder = false) {
    std::optional<LockedRecord::Attempt> found;
    owned.try_lock(ask_about_holder, world.clock + 1s,
                   [&](const LockedRecord::Attempt& attempt) { found = attempt; });
    let_store_answer();
    return found.value();
  }
  void unlock() {
    owned.unlock();
    let_store_answer();
  }
  std::string save() {
    std::string ending;
    owned.save(world.clock + 1s,
               [&](const LockedRecord::Failure& failure) { ending = failure.value_or("saved"); });
    let_store_answer();
    return ending;
  }
  std::optional<Record> peek() {
    std::optional<Record> found;
    owned.peek(world.clock + 1s, [&](const std::optional<Record>& record) { found = record; });
    let_store_answer();
    return found;
  }
  void own_a_kernel() {
    lock();
    *owned = with_kernel;
    save();
    unlock();
  }
  void delete_directory() {
    store.texts.clear();
    ++store.directory;
  }
};

TEST_F(OwnersLockedRecord, NoticesWhetherAnotherHostChangedTheRecord) {
  own_a_kernel();
  EXPECT_THAT(store.our_locks, IsEmpty());
  EXPECT_FALSE(owned.locked());
  EXPECT_FALSE(lock().changed);
  unlock();
  store.put({.target = box, .kernel = LiveKernel{{second_kernel}}, .cells = {5}});
  EXPECT_TRUE(lock().changed);
  EXPECT_EQ(owned->cells.value, 5);
  EXPECT_TRUE(owned->unreported.empty());
  unlock();
  EXPECT_FALSE(lock().changed);
  unlock();
  store.texts.clear();
  EXPECT_TRUE(lock().changed) << "another host closed the session";
  EXPECT_FALSE(owned->kernel);
}

TEST_F(OwnersLockedRecord, SyncsOnlyWhenTheKernelChangesAndSkipsWritesThatChangeNothing) {
  own_a_kernel();
  EXPECT_EQ(store.synced, store.texts);
  lock();
  owned->cells.advance();
  save();
  EXPECT_EQ(save(), "saved");
  EXPECT_EQ(store.writes, 2);
  EXPECT_EQ(store.syncs, 1);
  owned->unreported.throwaway = true;
  save();
  owned->cells.advance();
  save();
  EXPECT_EQ(store.syncs, 2);
}

TEST_F(OwnersLockedRecord, WhatAnotherHostWroteNeedsNoSync) {
  Record record = with_kernel;
  record.unreported.throwaway = true;
  store.put(record);
  lock();
  save();
  EXPECT_EQ(store.writes, 0);
  owned->cells.advance();
  save();
  EXPECT_EQ(store.syncs, 0);
}

TEST_F(OwnersLockedRecord, ASaveThatNamesANewKernelEndsOnlyOnceItIsSynced) {
  lock();
  *owned = with_kernel;
  std::size_t synced_records = 0;
  owned.save(world.clock + 1s, [&](const LockedRecord::Failure& /*failure*/) {
    synced_records = store.synced.size();
  });
  let_store_answer();
  EXPECT_EQ(synced_records, 1);
}

TEST_F(OwnersLockedRecord, ARecordOfTheSameHistoryInANewDirectoryIsNoLoss) {
  store.put({.target = box, .kernel = LiveKernel{{first_kernel}}});
  lock();
  owned->history = "one";
  save();
  unlock();
  Record moved_on = store.record();
  moved_on.kernel = LiveKernel{{second_kernel}};
  delete_directory();
  store.put(moved_on);
  lock();
  EXPECT_TRUE(owned->unreported.empty());
}

TEST_F(OwnersLockedRecord, RemovesARecordOnlyWhenItHasNothingLeftToSay) {
  const std::vector<std::pair<Record, bool>> stays{
      {{.kernel = LiveKernel{{first_kernel}}}, true},
      {{.cells = {1}}, true},
      {{}, false},
      {{.busy_until = world.wall_time()}, true},
      {{.unreported = {.reset = true}}, true},
      {{.retired = {{first_kernel}}, .closed = true}, true},
      {{.cells = {1}, .closed = true}, false}};
  lock();
  for (const auto& [record, kept] : stays) {
    *owned = record;
    owned->target = box;
    save();
    EXPECT_EQ(store.texts.contains(key), kept) << record_text(*owned);
  }
}

TEST_F(OwnersLockedRecord, RollsBackToWhatWasStoredOrToWhatHasAlreadyHappened) {
  own_a_kernel();
  lock();
  store.full = true;
  owned->cells = {2};
  EXPECT_EQ(save(), "disk full");
  owned.roll_back();
  EXPECT_EQ(owned->cells.value, 1);

  owned->cells = {3};
  owned.try_save(world.clock + 1s);
  let_store_answer();
  owned->cells = {4};
  owned.roll_back();
  EXPECT_EQ(owned->cells.value, 3);
  EXPECT_THAT(world.warnings, ElementsAre("disk full"));
  store.full = false;
  save();
  EXPECT_FALSE(owned.has_unsaved_changes());
}

TEST_F(OwnersLockedRecord, UnsavedChangesGiveWayToAnotherHostsRecord) {
  own_a_kernel();
  lock();
  store.full = true;
  owned->cells = {2};
  owned.try_save(world.clock + 1s);
  unlock();
  store.put({.target = box, .cells = {9}});
  lock();
  owned.roll_back();
  EXPECT_EQ(owned->cells.value, 9);
}

TEST_F(OwnersLockedRecord, AWriteThatWasGivenUpIsUndoneByTheNextSave) {
  store.put(with_kernel);
  lock();
  owned->cells = {2};
  owned.save(world.clock + 1s, [](const LockedRecord::Failure& /*failure*/) {});
  pass(1s);
  owned.roll_back();
  save();
  EXPECT_EQ(store.record().cells.value, 1);
}

TEST_F(OwnersLockedRecord, KeepsItsKernelWhenTheDirectoryIsDeletedAndWritesItDownAgain) {
  store.put(with_kernel);
  lock();
  unlock();
  delete_directory();
  EXPECT_FALSE(lock().changed);
  unlock();
  EXPECT_FALSE(lock().changed);
  save();
  EXPECT_EQ(store.record().kernel.value().handle.address, first_kernel);
  EXPECT_EQ(store.synced, store.texts);
  unlock();
  store.texts.clear();
  EXPECT_TRUE(lock().changed) << "a close in the new directory is a close";
}

TEST_F(OwnersLockedRecord, ReportsALossIfAnotherHostBeganAfreshInANewDirectory) {
  own_a_kernel();
  delete_directory();
  store.put({.target = box, .kernel = LiveKernel{{second_kernel}}});
  lock();
  owned.roll_back();
  EXPECT_THAT(owned->retired, ElementsAre(KernelHandle{first_kernel}));
  EXPECT_THAT(owned->unreported.loss.value().note, HasSubstr("its record was deleted"));
  save();
  unlock();
  store.texts.clear();
  EXPECT_TRUE(lock().changed);
}

TEST_F(OwnersLockedRecord, ADamagedRecordMayBeReplacedAndAnotherOwnersMayNot) {
  store.texts[key] = record_text({.target = {{"b"}, box.backend}});
  EXPECT_FALSE(lock().damage.value().may_replace());
  EXPECT_FALSE(peek());
  store.texts[key] = "{";
  EXPECT_TRUE(lock().damage.value().may_replace());
  EXPECT_FALSE(peek());
  owned->cells = {3};
  owned.start_afresh();
  save();
  EXPECT_THAT(store.texts, IsEmpty());
  owned.start_afresh();
  owned.roll_back();
  EXPECT_FALSE(owned.stored());
}

TEST_F(OwnersLockedRecord, LearnsAboutTheHolderOnlyWhenAsked) {
  store.put(with_kernel);
  store.foreign_locks = {key};
  EXPECT_FALSE(lock().theirs);
  EXPECT_EQ(lock(true).theirs.value().cells.value, 1);
  EXPECT_FALSE(lock(true).closing);
  EXPECT_THAT(store.our_locks, IsEmpty());
  store.foreign_locks.insert(key + "-c");
  EXPECT_TRUE(lock(true).closing);
  store.unreadable = true;
  EXPECT_EQ(lock().failure, "unreadable");
}

TEST_F(OwnersLockedRecord, AnnouncesACloseUntilItUnlocks) {
  store.foreign_locks = {key};
  owned.announce_close();
  EXPECT_FALSE(lock(true).closing);
  EXPECT_THAT(store.our_locks, ElementsAre(key + "-c"));
  unlock();
  EXPECT_THAT(store.our_locks, IsEmpty());
}

TEST_F(OwnersLockedRecord, APeekFallsBackOnMemoryWhereTheDirectorySaysNothing) {
  own_a_kernel();
  store.put({.target = box, .cells = {7}});
  EXPECT_EQ(peek().value().cells.value, 7);
  delete_directory();
  EXPECT_EQ(peek().value().cells.value, 1);
  store.unreadable = true;
  EXPECT_EQ(peek().value().cells.value, 1);
}

TEST_F(OwnersLockedRecord, RemembersOnlyTheLatestRetiredKernels) {
  for (std::size_t count = 0; count <= limits::retired_kernels; ++count) {
    owned->kernel = LiveKernel{{{std::to_string(count)}}};
    owned->pending = CellNumber{1};
    owned.retire_kernel();
  }
  EXPECT_FALSE(owned->kernel || owned->pending);
  EXPECT_EQ(owned->retired.size(), limits::retired_kernels);
  EXPECT_EQ(owned->retired.front().address.directory, "1");
}

} // namespace
} // namespace holdfast::fakes
