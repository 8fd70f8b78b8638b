#include "faults/soak/footprint.hpp"
#include "faults/soak/parts.hpp"
#include "faults/soak/testbed.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>
#include <deque>

namespace holdfast::soak {
namespace {

constexpr std::size_t samples = 10;
/// This many cells are queued ahead, to keep the kernel busy while its caller reads.
constexpr std::size_t cells_ahead = 50;
/// In each run of this many cells, one defines a function, one calls a tool and one raises. The
/// kernel keeps the source of 2,000 definitions, and that store has to be full by the first sample.
constexpr std::size_t cells_in_a_mix = 20;
/// The growth in memory that is allowed: less than a leak of two bytes a cell, and more than the
/// allocators' own swings.
constexpr double allowed_megabytes = 1;
/// The growth on disk that is allowed, since numbers in the records gain a digit or two.
constexpr std::size_t allowed_bytes = 100;

struct Side {
  Footprint processes;
  std::size_t disk_bytes = 0;
};

struct Sample {
  Side host;
  Side far;
  std::size_t trace_bytes = 0;
};

/// Every cell has different code, so a cache keyed by code would show as a leak. Each adds 1 to
/// `n`.
Cell cell_number(std::size_t number) {
  const std::string text = std::to_string(number);
  if (number == 1) {
    return {"one", "n = 1; n"};
  }
  switch (number % cells_in_a_mix) {
  case 5:
    return {"one", "def f(): return " + text + "\nn += 1; f()"};
  case 10:
    return {.session = "one",
            .code = "from holdfast_tools import echo; n += 1; int(echo(text='" + text + "'))",
            .tools = true};
  case 15:
    return {"one", "n += 1; raise ValueError(" + text + ")"};
  default:
    return {.session = "one", .code = "print(" + text + "); n += 1; n", .stream = number % 2 == 0};
  }
}

bool is_right(const Result& result, std::size_t number) {
  const std::string text = std::to_string(number);
  return result.kernel.execution_count == number &&
         (number % cells_in_a_mix == 15 ? result.error == "ValueError: " + text
                                        : gives(result, text));
}

void run_cells(Testbed& testbed, std::size_t first, std::size_t last, Answers& answers) {
  std::deque<Testbed::Request> open;
  for (std::size_t number = first, next = first; number <= last; ++number) {
    for (; next <= last && open.size() < cells_ahead; ++next) {
      open.push_back(testbed.send(cell_number(next)));
    }
    const Result result = testbed.result(open.front());
    open.pop_front();
    answers.add(is_right(result, number), result);
  }
}

Sample take_sample(const Testbed& testbed) {
  std::vector<pid_t> far = testbed.processes();
  std::erase(far, testbed.host());
  Sample sample{.host = {footprint_of({testbed.host()})},
                .far = {footprint_of(far), bytes_under(testbed.kernels())}};
  for (const auto& folder : std::filesystem::directory_iterator(testbed.state())) {
    (folder.path().filename() == "traces" ? sample.trace_bytes : sample.host.disk_bytes) +=
        folder.is_directory() ? bytes_under(folder) : folder.file_size();
  }
  return sample;
}

void check_flat(const std::string& name, const std::vector<Sample>& taken, Side Sample::*side,
                Findings& findings) {
  const Side& first = taken.front().*side;
  Side most = first;
  for (const Sample& sample : taken) {
    const auto& [processes, disk_bytes] = sample.*side;
    most.processes.megabytes = std::max(most.processes.megabytes, processes.megabytes);
    most.processes.descriptors = std::max(most.processes.descriptors, processes.descriptors);
    most.disk_bytes = std::max(most.disk_bytes, disk_bytes);
  }
  const auto span = [](const std::string& from, const std::string& to) {
    return from + " after a tenth of the cells, and at most " + to;
  };
  findings.check_figure(
      first.processes.megabytes > 0 &&
          most.processes.megabytes <= first.processes.megabytes + allowed_megabytes,
      name + "'s memory is flat",
      span(amount(first.processes.megabytes, "MB"), amount(most.processes.megabytes, "MB")));
  findings.check(most.processes.descriptors == first.processes.descriptors,
                 name + "'s descriptors are flat: " +
                     span(std::to_string(first.processes.descriptors),
                          std::to_string(most.processes.descriptors)));
  findings.check(
      most.disk_bytes <= first.disk_bytes + allowed_bytes,
      name + "'s files are flat: " +
          span(std::to_string(first.disk_bytes) + " bytes", std::to_string(most.disk_bytes)));
}

} // namespace

void many_cells(const Plan& plan, Findings& findings) {
  const std::size_t between_samples = plan.brief ? 100 : 100'100;
  Testbed testbed(BackendKind::local);
  Answers answers;
  std::vector<Sample> taken;
  const Stopwatch stopwatch;
  for (std::size_t done = 0; taken.size() < samples; done += between_samples) {
    run_cells(testbed, done + 1, done + between_samples, answers);
    const Sample& sample = taken.emplace_back(take_sample(testbed));
    findings.note(std::to_string(done + between_samples) + " cells in " +
                  amount(stopwatch.seconds(), "s") + "; the host has used " +
                  amount(sample.host.processes.cpu_seconds, "s") + " of CPU and holds " +
                  amount(sample.host.processes.megabytes, "MB") + ", the kernel " +
                  amount(sample.far.processes.cpu_seconds, "s") + " and " +
                  amount(sample.far.processes.megabytes, "MB"));
  }
  answers.report(findings, "cells run once, in order, in one kernel");
  check_flat("the host", taken, &Sample::host, findings);
  check_flat("the kernel", taken, &Sample::far, findings);
  const std::size_t traces = std::ranges::max(taken, {}, &Sample::trace_bytes).trace_bytes;
  findings.check(traces <= 20'000'000, "traces stay under 20 MB: at most " +
                                           amount(static_cast<double>(traces) / 1e6, "MB"));
}

} // namespace holdfast::soak
