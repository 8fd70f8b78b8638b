// Every secret here is made up.

#include "tests/unit/operations/transfer_fixture.hpp"

namespace holdfast::testing {
namespace {

std::string saved_text(const std::string& header = R"({"names": 2, "lost": []})",
                       const std::string& pickles = "pickles\nend 0") {
  const std::string text = "holdfast-variables 1\n" + header + '\n' + pickles;
  EntryChecksum checksum;
  checksum.add(text);
  const std::string length = std::to_string(text.size());
  return text + "end " + std::string(20 - length.size(), '0') + length + ' ' + checksum.digits() +
         '\n';
}

class SavedFile : public TransferTest {
protected:
  /// Returns the code of the failure, or nothing.
  static std::string save(std::string_view text, const std::string& to, std::size_t piece = 7) {
    const auto data = save_operation({}, to).request.data;
    return code_of([&] {
      for (std::size_t at = 0; at < text.size(); at += piece) {
        data->write(text.substr(at, piece));
      }
      data->commit();
    });
  }

  /// Why not even the first piece of a file with `text` is sent.
  static std::string refusal_of(const std::string& text) {
    make_tree(".", {{"in", text}});
    try {
      restore_operation({}, "in").request.data->read(4096);
    } catch (const OperationDataError& error) {
      return error.code() + ": " + error.what();
    }
    return "it was sent";
  }
};

TEST_F(SavedFile, ItIsOwnerOnlyAndReadsBackInPiecesOfAnySize) {
  for (const std::size_t piece : {1U, 33U, 34U, 35U, 4096U}) {
    EXPECT_EQ(save(saved_text(), "new/folder/out", piece), "");
    EXPECT_EQ(read_rest(*restore_operation({}, "new/folder/out").request.data, piece),
              saved_text());
  }
  EXPECT_EQ(status_of("new/folder/out").st_mode & 0777U, 0600U);
  EXPECT_EQ(tree_of(".").size(), 3U);
}

TEST_F(SavedFile, ItReplacesOnlyAnEarlierSavedFileOrAnEmptyOne) {
  Tree tree{{"notes", "mine"}, {"folder", "/"}, {"link", "-> old"}, {"empty", ""}};
  tree["old"] = saved_text(R"({"names": 1})");
  make_tree(".", tree);
  for (const char* taken : {"notes", "folder", "link"}) {
    EXPECT_EQ(save(saved_text(), taken), "exists") << taken;
  }
  EXPECT_EQ(save(saved_text(), "folder/"), "bad_name");
  for (const char* free : {"old", "empty"}) {
    EXPECT_EQ(save(tree[free] = saved_text(), free), "");
  }
  EXPECT_EQ(tree_of("."), tree);
}

TEST_F(SavedFile, AFileThatTakesTheNameDuringTheSaveIsKept) {
  const auto data = save_operation({}, "out").request.data;
  data->write(saved_text());
  make_tree(".", {{"out", "mine"}});
  EXPECT_EQ(code_of([&] { data->commit(); }), "exists");
  data->discard();
  EXPECT_EQ(tree_of("."), (Tree{{"out", "mine"}}));
}

TEST_F(SavedFile, NoCutOrChangedByteIsSavedOrSentInFull) {
  const std::string whole = saved_text();
  make_tree(".", {{"out", whole}});
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] ^= 1;
    for (const std::string& text : {changed, whole.substr(0, at)}) {
      EXPECT_EQ(save(text, "out"), "bad_data") << text;
      EXPECT_THAT(refusal_of(text), HasSubstr("bad_data")) << text;
    }
  }
  fs::remove("in");
  EXPECT_EQ(tree_of("."), (Tree{{"out", whole}}));
}

TEST_F(SavedFile, ARefusalGivesItsReason) {
  const std::string large = saved_text(R"({"names": 1})", std::string(9000, 'x'));
  EXPECT_EQ(refusal_of(large), "it was sent");
  EXPECT_THAT(refusal_of(large.substr(0, 8000)), HasSubstr("'in' on the host is cut short"));
  EXPECT_THAT(refusal_of("holdfast-variables 2\n" + large), HasSubstr("format version 2"));
  EXPECT_THAT(refusal_of("a,b\n1,2\n"), HasSubstr("not a file of variables"));
  EXPECT_THAT(refusal_of(""), HasSubstr("is empty"));
  ASSERT_EQ(::mkfifo("pipe", 0600), 0);
  EXPECT_EQ(code_of([] { restore_operation({}, "pipe").request.data->read(1); }), "io_error");
  EXPECT_EQ(code_of([] { restore_operation({}, "none").request.data->read(1); }), "not_found");
}

TEST_F(SavedFile, AForkHasNoFileNameAndListsWhatEitherHalfLostMasked) {
  const std::string token = std::string("ghp_") + "Zq8vN2xLp0Rt5Yw7Kd3MbC4fG6hJ9sA1eU2i";
  const std::string text =
      saved_text(R"({"names": 2, "lost": [{"name": "a", "reason": ")" + token + "\"}]}");
  const auto fork = fork_operation({{"s", "c"}}, scratch);
  EXPECT_EQ(fork.request.target.owner, (Owner{"s"}));
  fork.request.data->write(text);
  fork.request.data->commit();
  EXPECT_EQ(tree_of("."), Tree{});
  OperationData& load = *fork.request.next->data;
  EXPECT_EQ(read_rest(load), text);
  load.write(R"(  {"names": 1, "lost": [{"name": "b", "reason": "no module"}]})");
  load.commit();
  const Loaded loaded = fork.answer({}).value;
  ASSERT_EQ(loaded.lost.size(), 2U);
  EXPECT_EQ(loaded.lost[0], (LostName{"b", "no module"}));
  EXPECT_EQ(loaded.lost[1].name, "a");
  EXPECT_THAT(loaded.lost[1].reason, ::testing::Not(HasSubstr(token)));
}

} // namespace
} // namespace holdfast::testing
