#include "faults/checks/evidence.hpp"

namespace holdfast::faults {
namespace {

/// Whether `shown` is `printed` with one stretch of `omitted` bytes left out.
bool lacks_only(std::string_view printed, std::string_view shown, std::uint64_t omitted) {
  const auto same =
      static_cast<std::size_t>(std::ranges::mismatch(printed, shown).in2 - shown.begin());
  return shown.size() + omitted == printed.size() && printed.ends_with(shown.substr(same));
}

void check_whole_cell(Evidence& evidence, const CellHistory& cell) {
  const Call& call = *cell.call;
  const FaultTimes& faults = evidence.faults();
  const auto told = evidence.truth().omitted.find(call.step);
  if (told == evidence.truth().omitted.end()) {
    evidence.report(call.step, "its caller was not told that its output had ended");
  } else if (!lacks_only(cell.run()->printed, call.streamed, told->second)) {
    evidence.report(call.step, "its caller did not get what the cell printed, each byte once");
  } else if (told->second > 0 && call.result->kernel.mode == KernelMode::session &&
             !faults.link_hampered(call.target.backend, call.made.time, end_of(call)) &&
             !faults.struck({Fault::Kind::host_suspend}, call.made.time, end_of(call))) {
    evidence.report(call.step, "a part of its output was left out, though its host was there");
  }
}

} // namespace

/// A caller that asks for a cell's whole output gets it, or is told how much is missing.
void check_whole_output(Evidence& evidence) {
  for (const auto& [target, owner] : evidence.owners()) {
    for (const CellHistory& cell : owner.cells) {
      const auto& result = cell.call->result;
      if (cell.step->whole && cell.run() != nullptr && result && is_whole(*result)) {
        check_whole_cell(evidence, cell);
      }
    }
  }
}

} // namespace holdfast::faults
