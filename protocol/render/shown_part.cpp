#include "protocol/render/shown_part.hpp"

#include <algorithm>
#include <utility>

namespace holdfast {
namespace {

std::string_view take_line(std::string_view& text) {
  const std::size_t end = text.find('\n');
  const std::string_view line = text.substr(0, end == std::string_view::npos ? end : end + 1);
  text.remove_prefix(line.size());
  return line;
}

std::string_view without_line_end(std::string_view line) {
  return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

/// The lines that have been added or redrawn. Of a line that has only grown, the end is enough,
/// but not where lines are redrawn: "step 12" is no continuation of "step 1".
std::string new_lines(std::string_view before, std::string_view now, bool redrawn) {
  std::string lines;
  while (!before.empty() && !now.empty()) {
    const std::string_view old_line = take_line(before);
    const std::string_view line = take_line(now);
    const std::string_view words = without_line_end(line);
    if (words != without_line_end(old_line) && !words.empty()) {
      lines += line.substr(!redrawn && line.starts_with(old_line) ? old_line.size() : 0);
    }
  }
  return lines.append(now);
}

} // namespace

bool introduces_kernel(const Result& result) {
  const KernelReport& kernel = result.kernel;
  return result.ran == Ran::yes && kernel.mode == KernelMode::session && !kernel.ended &&
         kernel.execution_count == 1 && !kernel.python_version.empty();
}

Result ShownPart::take_new(Result result) {
  // Such a result turns a call away, and says nothing of any cell.
  if (result.cell_id.empty()) {
    return result;
  }
  if (result.cell_id != cell_id_) {
    auto missed = std::move(missed_kernel_);
    *this = {};
    cell_id_ = result.cell_id;
    missed_kernel_ = std::move(missed);
  }
  settle_introduction(result);
  auto whole = std::move(result.output_parts.uncut);
  if (!whole) {
    whole = std::make_shared<const UncutOutput>(
        UncutOutput{std::string(stdout_of(result)), std::string(stderr_of(result))});
  }
  const std::size_t background_bytes = result.background_output.size();
  const std::size_t displays = result.displays.size();
  std::string note = result.kernel.note;
  const bool printed = !result.output.empty();
  leave_out_shown(result, *whole);

  background_bytes_ = std::max(background_bytes_, background_bytes);
  displays_ = std::max(displays_, displays);
  note_ = std::move(note);
  ended_ |=
      result.status != Status::running && result.ran == Ran::yes && !may_have_left_its_cell(result);
  if (ended_ || printed) {
    output_ = ended_ ? nullptr : std::move(whole);
  }
  return result;
}

void ShownPart::leave_out_shown(Result& result, const UncutOutput& whole) const {
  OutputParts& parts = result.output_parts;
  if (ended_ || output_) {
    result.output = ended_ ? "" : new_lines(output_->out, whole.out, parts.stdout_redrawn);
    const std::string err = ended_ ? "" : new_lines(output_->err, whole.err, parts.stderr_redrawn);
    parts.heading_at = err.empty() ? std::nullopt : std::optional(result.output.size());
    result.output.append(err.empty() ? "" : stderr_heading).append(err);
  }
  // Background output comes whole, before the cell starts.
  if (result.background_output.size() <= background_bytes_) {
    result.background_output.clear();
  }
  const auto shown = static_cast<std::ptrdiff_t>(std::min(displays_, result.displays.size()));
  result.displays.erase(result.displays.begin(), result.displays.begin() + shown);
  // A loss is the one thing that is better told twice than never.
  if (!result.kernel.state_lost && note_.ends_with(result.kernel.note)) {
    result.kernel.note.clear();
  }
  if (ended_) {
    result.kernel.state_reset = false;
    result.value.reset();
  }
}

void ShownPart::settle_introduction(Result& result) {
  KernelReport& kernel = result.kernel;
  if (result.ran != Ran::yes) {
    return;
  }
  if (missed_kernel_ && kernel.reused) {
    kernel.execution_count = 1;
    kernel.python_version = missed_kernel_->python_version;
    kernel.directory = missed_kernel_->directory;
  }
  missed_kernel_.reset();
  if (std::exchange(introduced_, true)) {
    kernel.python_version.clear();
  }
}

void ShownPart::miss(const Result& result) {
  if (introduces_kernel(result) && !(introduced_ && result.cell_id == cell_id_)) {
    missed_kernel_ = result.kernel;
  }
}

} // namespace holdfast
