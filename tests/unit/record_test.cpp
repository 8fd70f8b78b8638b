#include "protocol/schema/record.hpp"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

// Stored state must keep opening: this text is frozen.
const std::string format_1 =
    R"({"format":1,"session":"a/../b","child":"c","backend":"ssh://me@box:22","context":"/etc/c",)"
    R"("kernel":{"dir":"/tmp/holdfast-1","incarnation":"i2","machine":"boot/7","python":"python3",)"
    R"("cwd":null,"pass_env":["TOKEN"],"pid":9,"python_version":"3.11.2","executions":4},)"
    R"("cells":1000001,"cell_id":"5f0c9a-2","pending":1000001,"busy_until_ms":20,"last_used_ms":10,)"
    R"("untold_loss":{"cause":"oom","note":"Gone."},"untold_reset":true,"untold_throwaway":false,)"
    R"("retired":[{"dir":"/tmp/holdfast-0","incarnation":"i1","machine":"","python":"py"}],)"
    R"("closed":false})";

TEST(Record, FormatOneOpensWhole) {
  const Record record = parse_record(format_1);
  EXPECT_EQ(record.target.backend.context, "/etc/c");
  EXPECT_EQ(record.unreported.loss->cause, Cause::oom);
  // Format 2 has the same keys, and a kernel's capabilities beside them.
  std::string expected(format_1);
  expected.replace(expected.find("1,"), 1, "2");
  expected.insert(expected.find(R"("cwd")"), R"("capabilities":[],)");
  EXPECT_EQ(record_text(record), expected);
}

TEST(Record, AKernelsStartDirectoryIsKeptOnlyUntilItsFirstCellHasBeenReported) {
  Record record = parse_record(format_1);
  LiveKernel& kernel = record.kernel.value();
  EXPECT_EQ(kernel.start_directory, "");
  kernel.start_directory = "/data";
  kernel.executions = 1;
  EXPECT_EQ(parse_record(record_text(record)).kernel.value().start_directory, "/data");
  kernel.executions = 2;
  EXPECT_EQ(parse_record(record_text(record)).kernel.value().start_directory, "");
}

TEST(Record, ACutAnywhereIsDamageThatMayBeReplaced) {
  for (std::size_t length = 0; length < format_1.size(); ++length) {
    try {
      parse_record(format_1.substr(0, length));
      ADD_FAILURE() << length;
    } catch (const RecordError& error) {
      EXPECT_TRUE(error.may_replace());
    }
  }
}

TEST(Record, ANewerFormatIsLeftAlone) {
  try {
    parse_record(R"({"format":3})");
    ADD_FAILURE();
  } catch (const RecordError& error) {
    EXPECT_FALSE(error.may_replace());
  }
}

TEST(Record, ASessionsKeysCoverItsChildrenAndNoLookalike) {
  const std::string prefix = record_key_prefix({"a"});
  EXPECT_TRUE(record_key({{"a", "b"}}).starts_with(prefix));
  EXPECT_FALSE(record_key({{"a::child::b"}}).starts_with(prefix));
  EXPECT_FALSE(record_key({{"a"}}).starts_with(record_key_prefix({"a", "b"})));
}

} // namespace
} // namespace holdfast
