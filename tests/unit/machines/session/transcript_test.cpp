#include "actors/session/notes.hpp"
#include "actors/session/transcript.hpp"
#include "tests/unit/machines/fake_world.hpp"

namespace holdfast::fakes {
namespace {

struct CellTranscript : testing::Test {
  Transcript transcript{
      secrets_to_mask({.pass_env = {{"NEAR", "hunter2"}, {"UNSET", std::nullopt}}}, {"swordfish"})};
  std::map<OutputStream, std::string> shown;
  const Transcript::Listener listener = [this](OutputStream stream, std::string_view text) {
    shown[stream] += text;
  };
  bool was_cut = false;

  void add(Verb verb, const std::string& text, std::uint64_t offset = 0) {
    transcript.add({.verb = verb, .offset = offset, .total = text.size(), .payload = text},
                   listener);
  }
  Result finish(std::size_t limit = 1000) {
    Result result;
    transcript.finish(listener);
    was_cut = transcript.fill(result, limit);
    return result;
  }
};

TEST_F(CellTranscript, PutsEachTextInItsPlaceAndStreamsOnlyStdoutAndStderr) {
  // Each ends like the start of a secret, so it is held back until the cell has ended.
  add(Verb::out, "out hunt");
  add(Verb::err, "err hunt");
  add(Verb::value, "value hunt");
  add(Verb::background, "job hunt");
  const Result result = finish();
  EXPECT_EQ(result.output, "out hunt\n--- stderr ---\nerr hunt");
  EXPECT_EQ(result.value, "value hunt");
  EXPECT_EQ(result.background_output, "job hunt");
  EXPECT_EQ(shown[OutputStream::out], "out hunt");
  EXPECT_EQ(shown[OutputStream::err], "err hunt");
  EXPECT_FALSE(was_cut);
}

TEST_F(CellTranscript, TakesRepeatedBytesOnceAndCountsSkippedOnes) {
  add(Verb::out, "one ");
  add(Verb::out, "one two\n");
  add(Verb::out, "two\n", 4);
  add(Verb::out, "\nend\n", 1000);
  const Result result = finish();
  EXPECT_THAT(result.output,
              testing::AllOf(testing::StartsWith("one two\n"), testing::EndsWith("end\n")));
  EXPECT_EQ(result.stdout_bytes_total, 1005);
}

TEST_F(CellTranscript, MasksEveryTextAndLeavesPicturesWhole) {
  for (const Verb verb : {Verb::out, Verb::err, Verb::value, Verb::background}) {
    add(verb, "hunter2 swordfish");
  }
  add(Verb::display,
      R"({"image/png":"hunter2A","application/pdf":"hunter2A","image/gif":"hunter2!",)"
      R"("image/svg+xml":"hunter2A","text/plain":"hunter2A"})");
  add(Verb::display, "not a bundle");
  const Result result = finish();
  ASSERT_EQ(result.displays.size(), 1);
  for (const auto& [type, content] : result.displays[0]) {
    EXPECT_EQ(content == "hunter2A", type == "image/png" || type == "application/pdf") << type;
  }
  EXPECT_EQ(result.masked, 11);
}

TEST_F(CellTranscript, TakesNoMoreDisplaysPastItsLimit) {
  transcript.add({.verb = Verb::display,
                  .offset = 1,
                  .payload = std::string(limits::document_bytes + limits::mib, ' ')},
                 listener);
  add(Verb::display, R"({"text/plain":"late"})");
  EXPECT_THAT(finish().displays, IsEmpty());
}

TEST_F(CellTranscript, CutsLongOutputButKeepsRoomForATracebackAndAllOfItForTheSpill) {
  const std::string text(5000, '.');
  add(Verb::out, text);
  add(Verb::err, "KeyError");
  const Result result = finish();
  EXPECT_TRUE(was_cut && result.stdout_truncated);
  EXPECT_THAT(result.output, testing::EndsWith("KeyError"));
  EXPECT_GT(result.stdout_bytes_captured, 0);
  EXPECT_EQ(result.stdout_bytes_captured + result.stdout_bytes_omitted, text.size());
  EXPECT_EQ(transcript.whole_output(), text + "\n--- stderr ---\nKeyError");
}

TEST(Notes, ADeathGivesItsDetailOnlyWhereThatAddsToTheCause) {
  EXPECT_EQ(notes::death({Cause::signal}), "The kernel was killed by a signal.");
  EXPECT_EQ(notes::death({Cause::signal, false, "signal 9"}), "The kernel was killed by signal 9.");
  EXPECT_EQ(notes::death({Cause::exit, false, "code 3"}), "The kernel's process exited (code 3).");
  EXPECT_EQ(notes::death({Cause::restart, false, "it rebooted"}),
            "The kernel ended when it rebooted.");
  EXPECT_EQ(notes::death({Cause::oom, false, "oom"}), notes::death({Cause::oom}));
  EXPECT_THAT(notes::death({.cause = Cause::idle, .ended = "2 threads"}),
              HasSubstr(", which ended 2 threads."));
  EXPECT_THAT(notes::kernels_die({Cause::exit}), testing::EndsWith(": exit"));
  EXPECT_THAT(notes::abandoned(), testing::EndsWith("before repeating it."));
}

TEST(Notes, SentencesAreJoinedByOneBlank) {
  std::string note;
  for (const char* sentence : {"", "One.", "", "Two."}) {
    notes::append(note, sentence);
  }
  EXPECT_EQ(note, "One. Two.");
}

TEST(Notes, AMismatchNamesAllThatAKernelCannotDoForTheCall) {
  LiveKernel kernel{.handle = {.python = "python3"}, .cwd = "/here", .pass_env = {"OLD"}};
  EXPECT_EQ(notes::mismatch(kernel, {.python = "python3", .cwd = "/here"},
                            {.python = "pypy", .pass_env = {{"OLD", ""}}}),
            "");
  EXPECT_THAT(notes::mismatch(kernel, {.caller_cwd = "/there"}, {}), HasSubstr("follow you"));
  const CellRequest request{.script = Script{}};
  const Settings settings{
      .python = "pypy", .cwd = "/there", .pass_env = {{"NEW", ""}}, .env = {{"A", "b"}}};
  EXPECT_EQ(notes::mismatch(kernel, request, settings),
            "This kernel was started with python 'python3' and another pass_env, which it keeps. "
            "An earlier Holdfast started this kernel, which can't follow you to another directory "
            "and take env and give a script its name and arguments. "
            "Use reset to start one as this call asked.");
  kernel.capabilities = {"cwd", "env"};
  EXPECT_THAT(notes::mismatch(kernel, request, settings), Not(HasSubstr("earlier")));
}

} // namespace
} // namespace holdfast::fakes
