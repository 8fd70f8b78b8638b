#include "tools/holdfast/repl/line_editor.hpp"

#include "actors/real/state/state_directory.hpp"
#include "protocol/model/limits.hpp"
#include "tools/holdfast/cli/console.hpp"

#include <fcntl.h>
#include <histedit.h>

#include <clocale>
#include <csignal>
#include <cwchar>

namespace holdfast::cli {
namespace {

/// Empty if there can be none.
std::filesystem::path make_history_file(const std::filesystem::path& state_dir) {
  try {
    auto path = StateDirectory(state_dir).make("repl") / "history";
    open_private(path, O_WRONLY | O_CREAT);
    return path;
  } catch (const std::runtime_error& error) {
    print_remark(std::string("the history won't be saved: ") + error.what());
    return {};
  }
}

::editline* new_editor() {
  // Code is UTF-8 whatever the user's locale says.
  std::setlocale(LC_CTYPE, "C.UTF-8"); // NOLINT(concurrency-mt-unsafe): no other thread uses it.
  return el_init("holdfast", stdin, stdout, stderr);
}

} // namespace

LineEditor::LineEditor(RealWorld& world, Keyboard& keyboard, const std::filesystem::path& state_dir)
    : keyboard_(keyboard), history_file_(make_history_file(state_dir)),
      history_(history_init(), history_end), editor_(new_editor(), el_end),
      signals_(
          world.watch_signals({SIGWINCH, SIGCONT}, [this](int signal) { on_signal(signal); })) {
  if (!history_ || !editor_) {
    throw std::runtime_error("can't set up line editing");
  }
  HistEvent event{};
  ::history(history_.get(), &event, H_SETSIZE, limits::history_lines);
  ::history(history_.get(), &event, H_SETUNIQUE, 1);
  load_history();
  ::editline* editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, this);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_PROMPT, prompt_of);
  el_set(editor, EL_HIST, ::history, history_.get());
  el_wset(editor, EL_GETCFN, read_character);
  el_set(editor, EL_BIND, "^I", "ed-insert", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_source(editor, nullptr);
}

std::string LineEditor::read_line(std::string prompt) {
  prompt_ = std::move(prompt);
  // libedit would show the prompt first, and keys that came at once would miss its settings.
  el_set(editor_.get(), EL_PREP_TERM, 1);
  reading_ = true;
  int length = 0;
  const char* text = el_gets(editor_.get(), &length);
  reading_ = false;
  el_set(editor_.get(), EL_PREP_TERM, 0);
  std::fflush(stdout);
  std::string line = text != nullptr ? text : "";
  if (line.find_first_not_of(" \t\n") != std::string::npos) {
    remember(line.substr(0, line.find_last_not_of('\n') + 1));
  }
  return line;
}

LineEditor& LineEditor::owner_of(::editline* editor) {
  void* owner = nullptr;
  el_get(editor, EL_CLIENTDATA, &owner);
  return *static_cast<LineEditor*>(owner);
}

int LineEditor::read_character(::editline* editor, wchar_t* character) {
  std::mbstate_t state{};
  while (const auto byte = owner_of(editor).keyboard_.next_byte()) {
    const std::size_t used = std::mbrtowc(character, &*byte, 1, &state);
    if (used <= 1) {
      return 1;
    }
    if (used == static_cast<std::size_t>(-1)) {
      state = {};
    }
  }
  *character = L'\0';
  return 0;
}

char* LineEditor::prompt_of(::editline* editor) {
  return owner_of(editor).prompt_.data();
}

void LineEditor::on_signal(int signal) {
  if (signal == SIGWINCH) {
    el_resize(editor_.get());
  } else if (reading_) {
    // The shell has had the terminal meanwhile.
    el_set(editor_.get(), EL_PREP_TERM, 0);
    el_set(editor_.get(), EL_PREP_TERM, 1);
    el_set(editor_.get(), EL_REFRESH);
  }
}

void LineEditor::load_history() {
  if (!history_file_.empty()) {
    HistEvent event{};
    ::history(history_.get(), &event, H_CLEAR);
    ::history(history_.get(), &event, H_LOAD, history_file_.c_str());
  }
}

void LineEditor::remember(const std::string& line) {
  // Another prompt may have added lines.
  load_history();
  HistEvent event{};
  ::history(history_.get(), &event, H_ENTER, line.c_str());
  if (!history_file_.empty()) {
    ::history(history_.get(), &event, H_SAVE, history_file_.c_str());
  }
}

} // namespace holdfast::cli
