#include "tools/holdfast/terminal/output_changes.hpp"

namespace holdfast::cli {

void OutputChanges::note(OutputStream stream, const StreamChanges& changes) {
  (stream == OutputStream::out ? out_ : err_) = changes;
}

void OutputChanges::note_value(const Result& result) {
  // A result tells what was done to its value only by the marks in it.
  const auto has = [&](std::string_view mark) {
    return result.value && result.value->find(mark) != std::string::npos;
  };
  value_is_cut_ = has(" bytes omitted ...]\n");
  value_is_masked_ = result.masked > 0 && has("[REDACTED");
}

std::vector<std::string> OutputChanges::lines(bool stdout_is_redirected) const {
  std::vector<std::string> lines;
  for (const auto& [name, omitted] :
       {std::pair("stdout", out_.omitted), {"stderr", err_.omitted}}) {
    if (omitted > 0) {
      lines.push_back(std::string(name) + " is not complete: " + std::to_string(omitted) +
                      " bytes of it were omitted");
    }
  }
  std::string changed;
  if (out_.masked > 0) {
    changed = std::to_string(out_.masked) +
              (out_.masked == 1 ? " secret was masked" : " secrets were masked");
  }
  if (out_.repaired) {
    changed += changed.empty() ? "" : ", and ";
    changed += "bytes that are not UTF-8 were repaired or terminal escapes stripped";
  }
  if (stdout_is_redirected && !changed.empty()) {
    lines.push_back("stdout differs from what the cell wrote: " + changed +
                    ". '--raw' gives the exact bytes");
  }
  if (stdout_is_redirected && value_is_cut_) {
    lines.emplace_back("the middle of the final value was cut; print it to get all of it");
  }
  if (stdout_is_redirected && value_is_masked_) {
    lines.emplace_back("a secret in the final value was masked; print it with '--raw' to get it");
  }
  return lines;
}

} // namespace holdfast::cli
