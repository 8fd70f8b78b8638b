#include "tests/unit/operations/transfer_fixture.hpp"

#include <csignal>

#include <fcntl.h>
#include <sys/resource.h>

namespace holdfast::testing {
namespace {

class Archive : public TransferTest {};

void set_modified(const fs::path& path, timespec time) {
  const timespec times[] = {time, time};
  ASSERT_EQ(::utimensat(AT_FDCWD, path.c_str(), times, AT_SYMLINK_NOFOLLOW), 0);
}

TEST_F(Archive, AFileIsWrittenAsTheManualSays) {
  make_tree(".", {{"a b", "hello"}});
  fs::permissions("a b", static_cast<fs::perms>(0640));
  set_modified("a b", {1, 5});
  EXPECT_EQ(pack({"a b"}), "hfa1 0 0 0 7\n1 5 a b"
                           "f7e2e91d"
                           "file 416 1000000005 0 5\nhello"
                           "5df1f0f5"
                           "end 0 0 0 0\n"
                           "eb456504");
}

TEST_F(Archive, ATreeArrivesAsItWasHoweverItsBytesAreSplit) {
  const Tree tree{
      {"-rf", "dash"},       {"a", "/"},           {"a/b", "/"},
      {"a/b/empty", ""},     {"a/up", "-> ../.."}, {"dangling", "-> /no/where"},
      {"hollow", "/"},       {"new\nline", "\n"},  {"\xff\xfe", std::string(3000, '\0')},
      {"\u00e9 \u4e16", "x"}};
  make_tree("source", tree);
  for (const std::size_t piece : {1, 2, 7, 127, 128, 129, 100'000}) {
    const std::string to = "copy" + std::to_string(piece);
    EXPECT_EQ(unpack(pack({"source"}, piece), {"source", to}, piece), "");
    EXPECT_EQ(tree_of(to), tree);
  }
}

TEST_F(Archive, BothEndsCountFilesLinksAndBytes) {
  make_tree("source", {{"a", "123"}, {"b/c", "45"}, {"link", "-> a"}});
  const auto sent = std::make_shared<TransferProgress>();
  const auto received = std::make_shared<TransferProgress>();
  unpack(pack({.from = "source", .progress = sent}),
         {.from = "source", .to = "copy", .progress = received});
  for (const auto& progress : {sent, received}) {
    EXPECT_EQ((std::vector<std::uint64_t>{progress->files, progress->total_files, progress->bytes,
                                          progress->total_bytes}),
              (std::vector<std::uint64_t>{3, 3, 5, 5}));
  }
}

TEST_F(Archive, ModesAndTimesAreKeptButNotSetuid) {
  make_tree("source", {{"locked/tool", "#!"}, {"link", "-> locked"}});
  fs::permissions("source/locked/tool", static_cast<fs::perms>(06751));
  set_modified("source/locked/tool", {-86'400, 250});
  set_modified("source/locked", {1'000, 1});
  set_modified("source/link", {2'000, 0});
  fs::permissions("source/locked", static_cast<fs::perms>(0555));
  ASSERT_EQ(copy("source", "copy"), "");
  EXPECT_EQ(status_of("copy/locked/tool").st_mode & 07777U, 0751U);
  EXPECT_EQ(status_of("copy/locked").st_mode & 07777U, 0555U);
  for (const std::string path : {"", "/locked", "/locked/tool", "/link"}) {
    EXPECT_EQ(status_of("copy" + path).st_mtim.tv_sec, status_of("source" + path).st_mtim.tv_sec);
    EXPECT_EQ(status_of("copy" + path).st_mtim.tv_nsec, status_of("source" + path).st_mtim.tv_nsec);
  }
  fs::permissions("source/locked", fs::perms::owner_all);
  fs::permissions("copy/locked", fs::perms::owner_all);
}

TEST_F(Archive, ASourceThatIsALinkIsFollowedAndKeepsItsOwnName) {
  make_tree(".", {{"real/a", "1"}, {"folder", "-> real"}, {"file", "-> real/a"}});
  EXPECT_EQ(copy("folder", "out/"), "");
  EXPECT_EQ(copy("file", "out/"), "");
  EXPECT_EQ(tree_of("out"), (Tree{{"file", "1"}, {"folder", "/"}, {"folder/a", "1"}}));
}

TEST_F(Archive, ToNamesTheCopyUnlessItCanOnlyMeanAFolderToPutItIn) {
  make_tree(".",
            {{"from/file", "f"}, {"from/folder/x", "x"}, {"there/sub", "/"}, {"way", "-> there"}});
  const std::vector<std::array<std::string, 3>> cases{
      {"from/file", "named", "named"},
      {"from/file", "there", "there/file"},
      {"from/file", "way/sub", "there/sub/file"},
      {"from/file", "new/deep/", "new/deep/file"},
      {"from/file", "new/er/named", "new/er/named"},
      {"from/file", ".", "file"},
      {"from/folder", "there", "there/x"},
      {"from/folder/", "there/sub/..", "there/folder/x"},
      {"from/folder", "made/copy", "made/copy/x"}};
  for (const auto& [from, to, expected] : cases) {
    EXPECT_EQ(copy(from, to), "") << to;
    EXPECT_TRUE(fs::is_regular_file(expected)) << expected;
  }
  EXPECT_EQ(copy("from/folder", std::nullopt), "");
  EXPECT_TRUE(fs::exists("folder/x"));
  EXPECT_EQ(copy("from/file", "named/below"), "exists");
  EXPECT_EQ(copy("from/file", "named/"), "exists");
}

TEST_F(Archive, AFolderGoesInsideAFolderThatHoldsAllSortsOfThings) {
  make_tree(".", {{"source/x", "x"},
                  {"disk/me", "/"},
                  {"homes/me", "-> ../disk/me"},
                  {"work/here/below", "/"},
                  {"shared", "/"},
                  {"way", "-> shared"},
                  {"root", "/"}});
  fs::permissions("shared", static_cast<fs::perms>(01777));
  const std::string archive = pack({"source"});
  const char* const home = std::getenv("HOME");
  const std::string home_before = home != nullptr ? home : "";
  ::setenv("HOME", (scratch / "homes/me").c_str(), 1);
  fs::current_path("work/here");
  const std::vector<std::array<std::string, 2>> cases{
      {"~", "disk/me/report"},         {"../../disk", "disk/report"},
      {"../../homes", "homes/report"}, {scratch / "work/here", "work/here/report"},
      {"../../work", "work/report"},   {"../../way", "shared/report"},
      {"below", "work/here/below"}};
  for (const auto& [to, expected] : cases) {
    EXPECT_EQ(unpack(archive, {"report", to}), "") << to;
    EXPECT_EQ(tree_of(scratch / expected), (Tree{{"x", "x"}})) << to;
  }
  EXPECT_EQ(unpack(archive, {.from = "report", .to = scratch / "root", .root = scratch / "root"}),
            "");
  EXPECT_TRUE(fs::exists(scratch / "root/report/x"));
  ::setenv("HOME", home_before.c_str(), 1);
}

TEST_F(Archive, ADownloadRemovesWhatAKilledOneLeftAndNothingElse) {
  make_tree(".", {{"source", std::string(1000, 's')},
                  {"out/.holdfast-0123456789abcdef.part/original-0", "kept for the user"},
                  {"out/.holdfast-notes.part/lock", ""}});
  const std::string archive = pack({"source"});
  Tree expected = tree_of("out");
  const auto live = reader({"source", "out/live"});
  live->write(archive.substr(0, 500));
  const std::size_t before = tree_of("out").size();
  EXPECT_EXIT(
      {
        const auto doomed = reader({"source", "out/doomed"});
        doomed->write(archive.substr(0, 500));
        std::ignore = std::raise(SIGKILL);
      },
      ::testing::KilledBySignal(SIGKILL), "");
  ASSERT_GT(tree_of("out").size(), before);
  EXPECT_EQ(copy("source", "out/next"), "");
  live->write(archive.substr(500));
  live->commit();
  expected["live"] = expected["next"] = std::string(1000, 's');
  EXPECT_EQ(tree_of("out"), expected);
}

TEST_F(Archive, OneExistingFileRefusesAMergeBeforeTheRestHasCome) {
  make_tree("source", {{"a", "new"}, {"sub/b", "new"}, {"z", std::string(10'000, 'z')}});
  const Tree before{{"other", "old"}, {"sub", "/"}, {"sub/b", "old"}};
  make_tree("target", before);
  const std::string archive = pack({"source"});
  const auto data = reader({"source", "target"});
  EXPECT_EQ(code_of([&] { data->write(archive.substr(0, 1000)); }), "exists");
  data->discard();
  EXPECT_EQ(tree_of("target"), before);
}

TEST_F(Archive, OverwriteReplacesFilesAndLinksButNoFolderAndNoDevice) {
  make_tree("source", {{"a", "new"}, {"link", "new"}, {"sub/b", "new"}, {"was-file/c", "new"}});
  make_tree(
      "target",
      {{"a", "old"}, {"link", "-> other"}, {"other", "old"}, {"sub", "/"}, {"was-file", "old"}});
  fs::permissions("target/sub", static_cast<fs::perms>(0710));
  EXPECT_EQ(copy("source", "target", true), "");
  Tree merged = tree_of("source");
  merged["other"] = "old";
  EXPECT_EQ(tree_of("target"), merged);
  EXPECT_EQ(status_of("target/sub").st_mode & 0777U, 0710U);

  make_tree(".", {{"folders/a", "/"}, {"to-pipe", "-> pipe"}});
  ASSERT_EQ(::mkfifo("pipe", 0600), 0);
  for (const char* to : {"folders/", "pipe", "to-pipe"}) {
    EXPECT_EQ(copy("source/a", to, true), "exists") << to;
  }
}

TEST_F(Archive, AMergeThatFailsHalfwayIsTakenBack) {
  make_tree("source", {{"a", "new"}, {"b/c", "new"}, {"d", "new"}, {"e/f", "new"}, {"z", "new"}});
  make_tree("target", {{"a", "old"}, {"e", "old"}});
  const auto data = reader({"source", "target", true});
  data->write(pack({"source"}));
  fs::create_directory("target/z");
  EXPECT_EQ(code_of([&] { data->commit(); }), "exists");
  data->discard();
  EXPECT_EQ(tree_of("target"), (Tree{{"a", "old"}, {"e", "old"}, {"z", "/"}}));
}

TEST_F(Archive, AFileThatAppearsMeanwhileIsNotReplaced) {
  make_tree(".", {{"source", "new"}});
  const auto data = reader({"source", "new/copy"});
  data->write(pack({"source"}));
  make_tree(".", {{"new/copy", "theirs"}});
  EXPECT_EQ(code_of([&] { data->commit(); }), "exists");
  EXPECT_EQ(tree_of("new"), (Tree{{"copy", "theirs"}}));
}

TEST_F(Archive, AMergeOfMoreEntriesThanAreKeptInMemoryIsWhole) {
  Tree tree;
  for (int number = 0; number < 700; ++number) {
    tree[std::string(200, 'n') + std::to_string(number)] = number % 2 == 0 ? "/" : "x";
  }
  make_tree("source", tree);
  fs::create_directory("target");
  EXPECT_EQ(copy("source", "target"), "");
  EXPECT_EQ(tree_of("target"), tree);
}

TEST_F(Archive, AnyCutOrChangedByteLeavesNothing) {
  make_tree("source", {{"a/b", "content"}, {"link", "-> a"}});
  const std::string archive = pack({"source"});
  const Tree before = tree_of(".");
  for (std::size_t at = 0; at < archive.size(); ++at) {
    std::string changed = archive;
    changed[at] ^= 1;
    EXPECT_EQ(unpack(archive.substr(0, at), {"source", "new/copy"}), "bad_data") << at;
    EXPECT_NE(unpack(changed, {"source", "new/copy"}), "") << at;
  }
  EXPECT_EQ(tree_of("."), before);
}

TEST_F(Archive, AWriteThatFindsNoRoomLeavesNothing) {
  make_tree(".", {{"source", std::string(10'000, 'x')}});
  const std::string archive = pack({"source"});
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{5'000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  const std::string code = unpack(archive, {"source", "copy"});
  ::setrlimit(RLIMIT_FSIZE, &before);
  std::ignore = std::signal(SIGXFSZ, handler);
  EXPECT_EQ(code, "disk_full");
  EXPECT_EQ(tree_of(".").size(), 1U);
}

TEST_F(Archive, ASourceThatChangesFailsBeforeTheEnd) {
  const std::vector<std::function<void()>> changes{
      [] { std::ofstream("source/a", std::ios::app) << "more"; },
      [] { fs::resize_file("source/a", 10); }, [] { std::fstream("source/a") << "same size"; },
      [] { fs::remove("source/b"); },
      [] {
        make_tree("source", {{"c/new", ""}});
      }};
  for (const auto& change : changes) {
    fs::remove_all("source");
    make_tree("source", {{"a", std::string(10'000, 'a')}, {"b", "b"}, {"c", "/"}});
    set_modified("source/a", {1, 0});
    const auto data = writer({"source"});
    data->read(1000);
    change();
    EXPECT_EQ(code_of([&] { read_rest(*data); }), "source_changed") << &change - changes.data();
  }
}

TEST_F(Archive, WhatCannotBeCopiedIsRefusedWithItsCode) {
  make_tree(".", {{"folder/a", "a"}, {"dangling", "-> nothing"}});
  ASSERT_EQ(::mkfifo("folder/pipe", 0600), 0);
  const Tree codes{{"folder", "io_error"},    {"folder/pipe", "io_error"},
                   {"/dev/zero", "io_error"}, {"missing/a", "not_found"},
                   {"dangling", "not_found"}, {"folder/a/b", "not_found"}};
  for (const auto& [from, code] : codes) {
    EXPECT_EQ(code_of([path = from] { writer({path})->read(1); }), code) << from;
  }
  EXPECT_EQ(code_of([] { pack({"/proc/self/status"}); }), "io_error");
  EXPECT_THROW(writer({""}), UsageError);
  EXPECT_THROW(reader({"a", std::string("b\0c", 3)}), UsageError);
}

} // namespace
} // namespace holdfast::testing
