#include "protocol/schema/owner.hpp"

#include <gtest/gtest.h>

namespace holdfast {
namespace {

TEST(Owner, ASessionNamedLikeAChildIsAnotherOwner) {
  const Owner child = resolve_owner("a", "b");
  const Owner impostor = resolve_owner("a::child::b", std::nullopt);
  EXPECT_EQ(child.name(), impostor.name());
  EXPECT_NE(child, impostor);
}

TEST(Owner, EmptyOversizedAndNonTextIdsAreRefused) {
  EXPECT_THROW(resolve_owner("", std::nullopt), UsageError);
  EXPECT_THROW(resolve_owner("a", ""), UsageError);
  EXPECT_THROW(resolve_owner(std::string(2000, 'a'), std::nullopt), UsageError);
  EXPECT_THROW(resolve_owner("\xff", std::nullopt), UsageError);
}

} // namespace
} // namespace holdfast
