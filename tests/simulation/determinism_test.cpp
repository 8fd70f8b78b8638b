#include "faults/campaign/campaign.hpp"
#include "faults/rigs/cleanup_guard.hpp"
#include "faults/scenario/generator.hpp"
#include "faults/scenario/scenario_file.hpp"
#include "faults/sim/simulator.hpp"
#include "faults/trace/judged_trace.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

namespace holdfast::faults {
namespace {

TEST(Determinism, AnotherProcessWritesTheSameTrace) {
  const rigs::Scratch scratch;
  const auto file = scratch.path() / "scenario.json";
  const auto trace = scratch.path() / "trace.jsonl";
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    const Scenario scenario = draw_scenario(seed);
    write_scenario(scenario, file);
    std::filesystem::remove(trace);
    rigs::output_of({HOLDFAST_SIM, "replay", file, "--trace", trace});
    EXPECT_EQ(first_difference(judged_trace_text(simulate(scenario), {}), rigs::read_file(trace)),
              std::nullopt);
  }
}

TEST(Determinism, TheHashDependsOnTheSeedsAndNotOnProcessOrJobs) {
  const auto hash_from = [](const char* first_seed) -> std::string {
    return nlohmann::json::parse(
        rigs::output_of({HOLDFAST_SIM, "run", "--seeds", "350", "--seed", first_seed, "--jobs", "3",
                         "--json"}))["history_hash"];
  };
  const std::string here = to_hex(run_campaign({.first_seed = 7, .seeds = 350}).history_hash);
  EXPECT_EQ(hash_from("7"), here);
  EXPECT_NE(hash_from("8"), here);
}

TEST(Determinism, AMismatchShowsTheFirstEventThatDiffers) {
  EXPECT_EQ(first_difference("header\nsame\nleft\nmore\n", "header\nsame\nright\nmore\n"),
            "the histories first differ at event 2:\n  left\n  right");
  EXPECT_THAT(first_difference("header\n", "header\nextra\n").value(),
              testing::HasSubstr("(the end)"));
}

TEST(Shrinking, ALongFailingScenarioComesDownToItsCause) {
  Scenario scenario = draw_scenario(5);
  const auto cause = parse_scenario(R"({"format": 2, "steps": [
    {"cell": {"session": "own", "do": [{"print": "x"}]}, "expect": {"kernel": {"remote": false}}}]})");
  scenario.steps.insert(scenario.steps.begin() + 4, cause.steps[0]);
  const Failure shrunk = shrink_failure({scenario, first_violation(scenario).value()});
  ASSERT_EQ(shrunk.scenario.steps.size(), 1);
  EXPECT_THAT(shrunk.scenario.steps[0].actions, testing::IsEmpty());
}

} // namespace
} // namespace holdfast::faults
