#include "tools/sim/output.hpp"

#include "faults/scenario/whole_file.hpp"

#include <iostream>

namespace holdfast::sim {
namespace {

void check_output(const Options& options, const std::string& file) {
  for (const std::string& input : options.files) {
    std::error_code ignored;
    if (std::filesystem::equivalent(input, file, ignored)) {
      throw UsageError(printable(input) + " is the input; name another file to write");
    }
  }
  faults::check_writable(file);
}

bool goes_to_stdout(const Options& options) {
  return !options.output || options.output == "-";
}

} // namespace

void check_outputs(const Options& options) {
  for (const auto& file :
       {options.html, options.trace, goes_to_stdout(options) ? std::nullopt : options.output}) {
    if (file) {
      check_output(options, *file);
    }
  }
}

void write_output(const Options& options, std::string_view text) {
  if (!goes_to_stdout(options)) {
    faults::write_file(options.output.value(), text);
  } else if (!(std::cout << text).flush()) {
    throw UsageError("can't write to stdout");
  }
}

} // namespace holdfast::sim
