#include "faults/soak/parts.hpp"
#include "faults/soak/testbed.hpp"
#include "protocol/schema/record.hpp"

#include <set>

namespace holdfast::soak {
namespace {

/// The last cell number that fits the six digits of a file's name.
constexpr std::uint64_t last_short_number = 999'999;

std::filesystem::path only_entry(const std::filesystem::path& directory) {
  return *std::filesystem::directory_iterator(directory);
}

// The wire lets numbers skip, and the host takes the next from its record.
void skip_to(Testbed& testbed, std::uint64_t latest) {
  testbed.stop_host();
  const auto file = only_entry(testbed.state() / "records");
  Record record = parse_record(rigs::read_file(file));
  record.cells = {latest};
  rigs::write_file(file, record_text(record));
  testbed.start_host();
}

bool holds_only_files_of(const std::filesystem::path& kernel, std::uint64_t number) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kernel / "cells")) {
    names.insert(entry.path().filename());
  }
  const std::string ending = std::to_string(number) + ".json";
  return names == std::set{"cell_req_" + ending, "cell_res_" + ending};
}

void cross_over(const std::string& wire, Findings& findings) {
  Testbed testbed(BackendKind::local, {"--wire=" + wire});
  testbed.run({"one", "import os; n = " + std::to_string(last_short_number - 2)});
  skip_to(testbed, last_short_number - 2);
  const auto kernel = only_entry(testbed.kernels());

  Answers answers;
  for (auto number = last_short_number - 1; number <= last_short_number + 2; ++number) {
    const Result result =
        testbed.run({.session = "one",
                     .code = "from holdfast_tools import echo; n += 1; int(echo(text=str(n)))",
                     .tools = true});
    answers.add(gives(result, std::to_string(number)) &&
                    std::stoull(rigs::read_file(kernel / "state")) == number &&
                    (wire == "stream" || holds_only_files_of(kernel, number)),
                result);
  }
  answers.report(findings, "on " + wire + ", cells 999998 to 1000001 run under those numbers");

  // With no host to hear of it, this cell's result can only come from the dead kernel's files.
  testbed.send({"one", "open('running', 'w').close(); print('last words')\n"
                       "while os.path.exists('running'): __import__('time').sleep(0.01)\n"
                       "os._exit(7)"});
  testbed.read_until("the last cell runs",
                     [&] { return std::filesystem::exists(testbed.folder() / "running"); });
  testbed.stop_host();
  std::filesystem::remove(testbed.folder() / "running");
  rigs::wait_until("the kernel has died", [&] { return testbed.processes().empty(); });
  testbed.start_host();
  const Result result = testbed.latest("one");
  Answers found;
  found.add(result.kernel.cause == Cause::exit && result.output == "last words\n", result);
  found.report(findings, "on " + wire + ", a dead kernel's log of cell 1000002 is found");
}

} // namespace

void long_cell_numbers(const Plan& /*plan*/, Findings& findings) {
  cross_over("stream", findings);
  cross_over("files", findings);
}

} // namespace holdfast::soak
