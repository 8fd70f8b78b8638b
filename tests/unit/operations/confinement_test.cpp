#include "tests/unit/operations/transfer_fixture.hpp"

namespace holdfast::testing {
namespace {

class BadArchive : public TransferTest {
protected:
  /// Into a new folder and into one that exists, with nothing changed anywhere.
  void expect_refused(const std::string& archive, const std::string& code = "bad_data") {
    make_tree(".", {{"outside", "/"}, {"existing", "/"}});
    const Tree before = tree_of(".");
    for (const char* to : {"new", "existing"}) {
      EXPECT_EQ(unpack(archive, {"source", to, true}), code) << archive.substr(0, 300);
      EXPECT_EQ(tree_of("."), before);
    }
  }

  const std::string top = archived("folder", "");
};

TEST_F(BadArchive, APathThatDoesNotLeadDownIsRefused) {
  for (const std::string& path :
       std::vector<std::string>{"..", ".", "../outside/x", "../../outside/x", "a/../../x", "a//x",
                                "a/", "a/./x", scratch / "outside/x", std::string("a\0x", 3)}) {
    expect_refused(archive_of(top + archived("folder", "a") + archived("file", path, "x")));
  }
}

TEST_F(BadArchive, NothingIsWrittenThroughALinkOfTheSameArchive) {
  const std::string link = top + archived("link", "a", scratch / "outside");
  expect_refused(archive_of(link + archived("file", "a/x", "x")));
  expect_refused(archive_of(link + archived("folder", "a") + archived("file", "a/x", "x")));
  expect_refused(
      archive_of(top + archived("link", "a", scratch / "outside/x") + archived("file", "a", "x")));
}

TEST_F(BadArchive, NothingIsWrittenThroughALinkThatAnEarlierDownloadLeft) {
  const Tree outside{{"x", "theirs"}};
  make_tree("outside", outside);
  const std::string links = archive_of(top + archived("link", "folder", "../outside") +
                                       archived("link", "file", "../outside/x"));
  ASSERT_EQ(unpack(links, {"source", "copy"}), "");
  const std::string through =
      archive_of(top + archived("folder", "folder") + archived("file", "folder/x", "ours"));
  EXPECT_EQ(unpack(through, {"source", "copy"}), "exists");
  EXPECT_EQ(unpack(through, {"source", "copy", true}), "");
  EXPECT_EQ(unpack(archive_of(archived("file", "", "ours")), {"file", "copy/file", true}), "");
  EXPECT_EQ(tree_of("outside"), outside);
  EXPECT_EQ(tree_of("copy"), (Tree{{"file", "ours"}, {"folder", "/"}, {"folder/x", "ours"}}));
}

TEST_F(BadArchive, EntriesOutOfOrderAreRefused) {
  const std::string file = archived("file", "a", "x");
  for (const std::string& entries :
       {std::string(), file, top + top, top + file + file, top + archived("file", "no/folder"),
        top + file + archived("file", "a/b"), archived("file", "", "x") + file,
        archived("link", "", "outside"), top + archived("link", "a"), top + archived("device", "a"),
        top + archived("hfa1", "", "0 0 again"), top + archived("end", "")}) {
    expect_refused(archive_of(entries));
  }
  expect_refused(top + archived("end", ""));
}

TEST_F(BadArchive, WhatWouldTakeUnboundedMemoryIsRefusedAtItsHeader) {
  const std::string start = archived("hfa1", "", "0 0 source") + top;
  expect_refused(start + "file 0 0 99999999999999999999999 0\n", "too_large");
  expect_refused(start + "link 0 0 1 9999999999\n", "too_large");
  const auto data = reader({"source", "new"});
  EXPECT_EQ(code_of([&] { data->write(std::string(1000, '1')); }), "bad_data");
}

TEST_F(BadArchive, EndlessNestingIsRefusedAndRemoved) {
  std::string entries = top;
  for (std::string path = "a"; path.size() < 1000; path += "/a") {
    entries += archived("folder", path);
  }
  expect_refused(archive_of(entries), "too_large");
}

TEST_F(BadArchive, SetuidAndStickyBitsAreDropped) {
  ASSERT_EQ(unpack(archive_of(archived("folder", "", "", 03777) + archived("file", "a", "", 06755)),
                   {"source", "copy"}),
            "");
  EXPECT_EQ(status_of("copy").st_mode & 07777U, 0777U);
  EXPECT_EQ(status_of("copy/a").st_mode & 07777U, 0755U);
}

TEST_F(BadArchive, TheCopyIsNamedAsTheUserAskedAndNotAsTheBackendSays) {
  EXPECT_EQ(unpack(archive_of(archived("file", "", "x"), ".profile"), {"out/result.csv"}), "");
  EXPECT_EQ(tree_of("."), (Tree{{"result.csv", "x"}}));
}

TEST_F(BadArchive, ASourceWithoutANameOfItsOwnCanOnlyBecomeANewVisibleFolder) {
  fs::create_directory("project");
  const Tree codes{{"..", "bad_name"}, {"a/b", "bad_name"},   {".ssh", "bad_name"},
                   {"", "bad_name"},   {"project", "exists"}, {"work", ""}};
  for (const auto& [name, code] : codes) {
    EXPECT_EQ(unpack(archive_of(top, name), {".", std::nullopt, true}), code) << name;
  }
  EXPECT_EQ(tree_of("."), (Tree{{"project", "/"}, {"work", "/"}}));
}

class FilesRoot : public TransferTest {
protected:
  void SetUp() override {
    TransferTest::SetUp();
    make_tree(".", {{"outside/secret", "s"},
                    {"root/sub/a", "a"},
                    {"root/in", "-> sub"},
                    {"root/in-absolute", "-> " + (scratch / "root/sub").string()},
                    {"root/out", "-> ../outside"},
                    {"root/out-absolute", "-> " + (scratch / "outside").string()},
                    {"root/out-file", "-> ../outside/secret"},
                    {"root/out-dangling", "-> ../outside/new"},
                    {"root/circle", "-> circle"},
                    {"root-twin/secret", "s"},
                    {"way", "-> root"}});
  }

  static std::string upload(const std::string& from) {
    return code_of([&] { pack({.from = from, .root = "way"}); });
  }

  static std::string download(const std::string& to) {
    return unpack(archive_of(archived("file", "", "x")), {"file", to, true, "way"});
  }
};

TEST_F(FilesRoot, NoPathLeadsOutOfIt) {
  const Tree before = tree_of(".");
  for (const std::string& path : std::vector<std::string>{
           "..", "../outside/secret", "sub/../../outside/secret", "missing/../../outside/secret",
           "out", "out/secret", "out/new/deep", "out-absolute/secret", "out-file", "out-dangling",
           "in/../../outside", scratch / "outside/secret", scratch / "root-twin/secret",
           scratch / "root/../outside/secret", "~/a", "/"}) {
    EXPECT_EQ(upload(path), "outside_root") << path;
    EXPECT_EQ(download(path), "outside_root") << path;
  }
  EXPECT_EQ(upload("circle"), "io_error");
  EXPECT_EQ(tree_of("."), before);
}

TEST_F(FilesRoot, PathsAndLinksThatStayInsideWork) {
  for (const std::string& path :
       std::vector<std::string>{"sub/a", "in/a", "in-absolute/a", "in/../sub/a",
                                scratch / "root/sub/a", scratch / "way/sub/a"}) {
    EXPECT_EQ(upload(path), "") << path;
    fs::remove("root/sub/a");
    EXPECT_EQ(download(path), "") << path;
    EXPECT_EQ(tree_of("root/sub"), (Tree{{"a", "x"}}));
  }
  EXPECT_EQ(unpack(archive_of(archived("file", "", "x")), {.from = "file", .root = "way"}), "");
  EXPECT_TRUE(fs::exists("root/file"));
}

TEST_F(FilesRoot, ALinkInAFolderTravelsAsALinkAndNotAsWhatItPointsTo) {
  EXPECT_EQ(unpack(pack({.from = ".", .root = "way"}), {"root", "copy"}), "");
  EXPECT_EQ(tree_of("copy"), tree_of("root"));
}

TEST_F(FilesRoot, AFolderThatBecomesALinkDuringADownloadIsNotFollowed) {
  const auto data = reader({"source", ".", false, "root"});
  data->write(archive_of(archived("folder", "") + archived("file", "x")));
  fs::create_symlink("../outside", "root/source");
  EXPECT_EQ(code_of([&] { data->commit(); }), "exists");
  EXPECT_EQ(tree_of("outside"), (Tree{{"secret", "s"}}));
}

} // namespace
} // namespace holdfast::testing
