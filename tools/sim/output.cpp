#include "tools/sim/output.hpp"

#include "faults/scenario/whole_file.hpp"

#include <iostream>

namespace holdfast::sim {

void write_output(const Options& options, std::string_view text) {
  if (!options.output || options.output == "-") {
    if (!(std::cout << text).flush()) {
      throw UsageError("can't write to stdout");
    }
    return;
  }
  for (const std::string& input : options.files) {
    std::error_code ignored;
    if (std::filesystem::equivalent(input, *options.output, ignored)) {
      throw UsageError(printable(input) + " is the input; name another file to write");
    }
  }
  faults::write_file(*options.output, text);
}

} // namespace holdfast::sim
