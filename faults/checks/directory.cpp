#include "faults/checks/evidence.hpp"

namespace holdfast::faults {

void check_directory(Evidence& evidence) {
  for (const Truth::Run& run : evidence.truth().runs) {
    const auto& asked = evidence.history().steps[run.step].request.cwd;
    if (asked && *asked != run.directory) {
      evidence.report(run.step, "it ran in another directory than its `cwd`");
    }
  }
}

} // namespace holdfast::faults
