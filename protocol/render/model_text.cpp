#include "protocol/render/model_text.hpp"

#include "protocol/render/shown_part.hpp"
#include "protocol/schema/wording.hpp"
#include "protocol/text/ascii.hpp"

namespace holdfast {
namespace {

std::string as_sentence(const std::string& words) {
  return words.ends_with('.') ? words : words + '.';
}

/// Whether the error and the note of the loss both tell of the kernel's end during this cell.
bool ended_with_its_kernel(const Result& result) {
  const KernelReport& kernel = result.kernel;
  const bool killed = (result.status == Status::timeout && kernel.cause == Cause::timeout) ||
                      (result.status == Status::interrupted && kernel.cause == Cause::interrupt);
  return kernel.state_lost && kernel.ended &&
         (killed || (!result.error.empty() && kernel.note.starts_with(result.error)));
}

std::string state_changes_of(const Result& result) {
  const KernelReport& kernel = result.kernel;
  if (!kernel.state_lost) {
    std::string text;
    if (kernel.state_reset) {
      text = kernel.began_with_variables ? "[The session's earlier state has been replaced.]"
                                         : "[The session was reset: earlier state is gone.]";
    }
    add_line(text, kernel.note.empty() ? "" : "[" + kernel.note + "]");
    return text;
  }
  if (!ended_with_its_kernel(result)) {
    return "[STATE LOST. " + kernel.note + "]";
  }
  if (kernel.note.starts_with(result.error)) {
    return "[STATE LOST. " + kernel.note +
           (result.ran == Ran::yes ? " The cell did not finish.]" : " The cell may have run.]");
  }
  // The error says all that the note's first sentence does, and more.
  const std::size_t rest = std::min(kernel.note.find(". "), kernel.note.size() - 1) + 1;
  return "[STATE LOST. " + as_sentence(result.error) + kernel.note.substr(rest) + "]";
}

std::string introduction_of(const Result& result, const Telling& telling) {
  const KernelReport& kernel = result.kernel;
  const auto session = [&] { return "'" + printable(telling.owner.name()) + "'"; };
  std::string text;
  if (introduces_kernel(result)) {
    text = "New kernel for session " + session() + ": Python " + printable(kernel.python_version) +
           (kernel.directory.empty() ? "" : ", started in " + printable(kernel.directory)) + ".";
    const bool told = kernel.state_lost || kernel.state_reset || kernel.began_with_variables ||
                      telling.name_is_new;
    text += told ? "" : " It began with no variables.";
  }
  if (telling.name_is_new) {
    text += text.empty() ? "Your new session is " + session() + "." : "";
    text += " Give that name as `session` in every later call.";
  }
  return text.empty() ? text : "[" + text + "]";
}

std::string ending_of(const Result& result) {
  constexpr std::string_view advice = " Call wait_for_cell to keep waiting, or interrupt_cell to "
                                      "stop it. Do not send the code again.]";
  if (result.status == Status::running) {
    return std::string(result.ran == Ran::yes
                           ? "[The cell is still running."
                           : "[The cell is not known to have started: its kernel is starting, out "
                             "of reach, or in use by an earlier cell or another Holdfast process.")
        .append(advice);
  }
  if (!result.error_code || result.error_code == ErrorCode::exception) {
    return {};
  }
  std::string text = "[" + as_sentence(result.error);
  if (result.error_code == ErrorCode::no_cell) {
    text += " Use execute_code to run one.";
  } else if (result.error_code == ErrorCode::pending) {
    text += " The code did not run. Send it again to go on waiting for the same machine.";
  } else if (result.ran == Ran::no && !ascii::contains(result.error, "did not run")) {
    text += " The code did not run.";
  } else if (may_have_left_its_cell(result)) {
    text += " Call wait_for_cell to learn how the cell ended before you send it again.";
  }
  return text + "]";
}

std::string spill_remark(const Result& result) {
  if (result.stdout_spill_path.empty() || result.output.empty()) {
    return {};
  }
  return "[The cell's output is long. A fuller copy is in " + printable(result.stdout_spill_path) +
         " on the machine that runs Holdfast.]";
}

/// A long message is cut in `error`, so only its start is looked for.
bool traceback_tells_error(const Result& result) {
  constexpr std::size_t compared_bytes = 100;
  return ascii::contains(stderr_of(result),
                         std::string_view(result.error).substr(0, compared_bytes));
}

} // namespace

ModelText::ModelText(const Result& result, const Telling& telling, const Secrets& secrets) {
  const bool running = result.status == Status::running;
  layout_.add_words(state_changes_of(result));
  layout_.add_words(introduction_of(result, telling));
  layout_.add_words(telling.preface);
  if (!ended_with_its_kernel(result) && (!running || telling.preface.empty())) {
    layout_.add_words(ending_of(result));
  }
  if (telling.is_repeat) {
    layout_.add_words("[The cell had already ended, and its result has been shown.]");
  }
  layout_.add_words(spill_remark(result));
  layout_.add_words(telling.transfer_notes);
  layout_.add_words(telling.remarks);
  if (telling.earlier != nullptr) {
    layout_.add_words("[The previous cell has ended meanwhile. Its result:]");
    const bool produced = add_products(*telling.earlier, secrets);
    const std::string ending = ending_of(*telling.earlier);
    layout_.add_words(produced || !ending.empty() ? ending : "[No further output.]");
    layout_.add_words(spill_remark(*telling.earlier));
    layout_.add_words("[The result of this call:]");
  }
  if (!add_products(result, secrets) && !result.error_code && !telling.is_repeat) {
    layout_.add_words(running ? "[No new output.]"
                      : result.stdout_bytes_total > 0
                          ? "[The cell finished, with no further output.]"
                          : "[The cell finished, with no output.]");
  }
}

bool ModelText::add_products(const Result& result, const Secrets& secrets) {
  const std::size_t before = layout_.size();
  if (!result.background_output.empty()) {
    layout_.add_words("[Printed in the background before this cell:]");
    layout_.add_text(result.background_output);
    layout_.add_words("[End of the background output.]");
  }
  layout_.add_text(stdout_of(result));
  if (const std::string_view err = stderr_of(result); !err.empty()) {
    layout_.add_words(std::string(stderr_heading.substr(1)));
    layout_.add_text(err);
  }
  if (result.error_code == ErrorCode::exception && !traceback_tells_error(result)) {
    layout_.add_text(result.error);
  }
  DisplayedText displayed = text_of_displays(result, secrets);
  layout_.add_text(displayed_.emplace_back(std::move(displayed.text)));
  if (result.value && !displayed.replaces_value) {
    layout_.add_text(*result.value);
  }
  return layout_.size() > before;
}

} // namespace holdfast
