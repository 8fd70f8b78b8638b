#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

namespace holdfast {

/// The same cases on every run, unless RC_PARAMS asks for others.
template <typename Property> void expect_always(const Property& property, int cases = 500) {
  rc::detail::TestParams params{.seed = 20261225, .maxSuccess = cases};
  if (std::getenv("RC_PARAMS") != nullptr)
    params = rc::detail::configuration().testParams;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), params);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << report.str();
}

inline std::size_t below(std::size_t end) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, end));
}

} // namespace holdfast
