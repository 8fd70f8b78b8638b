#include "tools/holdfast/repl/line_editor.hpp"

#include "actors/platform/host_settings.hpp"
#include "actors/platform/state/state_directory.hpp"
#include "protocol/base/limits.hpp"
#include "tools/holdfast/cli/console.hpp"

#include <fcntl.h>
#include <histedit.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cwchar>
#include <utility>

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

std::size_t screen_width() {
  winsize size{};
  return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80U;
}

bool is_line_end(wchar_t character) {
  return character == L'\n' || character == L'\r';
}

/// Nobody types past the end of a line and on, in the time that it takes to read one key.
bool looks_pasted(std::string_view typed_ahead) {
  const std::size_t line_end = typed_ahead.find_first_of("\r\n");
  return typed_ahead.find_first_not_of("\r\n", line_end) != std::string_view::npos;
}

/// The terminal swaps CR and LF for libedit, so either may come first in a pair.
std::wstring with_plain_line_ends(std::wstring_view text) {
  std::wstring plain;
  while (!text.empty()) {
    plain += is_line_end(text[0]) ? L'\n' : text[0];
    text.remove_prefix(text.starts_with(L"\r\n") || text.starts_with(L"\n\r") ? 2 : 1);
  }
  std::erase(plain, L'\0');
  return plain;
}

} // namespace

LineEditor::LineEditor(RealWorld& world, Keyboard& keyboard, const std::filesystem::path& state_dir,
                       Completer completer)
    : keyboard_(keyboard), completer_(std::move(completer)),
      history_file_(make_history_file(state_dir)), history_(history_init(), history_end),
      editor_(new_editor(), el_end),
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
  el_wset(editor, EL_ADDFN, L"holdfast-complete", L"Indent, or complete a word", on_tab);
  el_wset(editor, EL_ADDFN, L"holdfast-paste", L"Insert pasted text", on_paste);
  el_set(editor, EL_BIND, "^I", "holdfast-complete", nullptr);
  el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
  el_source(editor, nullptr);
  // With vi's keys, a binding that begins with Escape would hold that key back.
  const wchar_t* keys = L"";
  el_wget(editor, EL_EDITOR, &keys);
  takes_marked_pastes_ =
      std::wstring_view(keys) == L"emacs" && environment("TERM").value_or("dumb") != "dumb";
  if (takes_marked_pastes_) {
    el_set(editor, EL_BIND, "\\e[200~", "holdfast-paste", nullptr);
  }
}

std::string LineEditor::read_line(std::string prompt) {
  prompt_ = std::move(prompt);
  // libedit would show the prompt first, and keys that came at once would miss its settings.
  el_set(editor_.get(), EL_PREP_TERM, 1);
  reading_ = true;
  int length = 0;
  const char* text = el_gets(editor_.get(), &length);
  reading_ = false;
  ask_for_marked_pastes(false);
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
  LineEditor& self = owner_of(editor);
  self.ask_for_marked_pastes(true);
  const auto next = self.next_character();
  *character = next.value_or(L'\0');
  // Ending it before the line does keeps the escape out of the line where output begins.
  self.ask_for_marked_pastes(!is_line_end(*character));
  return next ? 1 : 0;
}

std::optional<wchar_t> LineEditor::next_character() {
  std::mbstate_t state{};
  while (const auto byte = keyboard_.next_byte()) {
    wchar_t character = L'\0';
    const std::size_t used = std::mbrtowc(&character, &*byte, 1, &state);
    if (used <= 1) {
      return character;
    }
    if (used == static_cast<std::size_t>(-1)) {
      state = {};
    }
  }
  return std::nullopt;
}

void LineEditor::ask_for_marked_pastes(bool wanted) {
  if (takes_marked_pastes_ && std::exchange(marks_pastes_, wanted) != wanted) {
    std::fputs(wanted ? "\x1b[?2004h" : "\x1b[?2004l", stdout);
    std::fflush(stdout);
  }
}

unsigned char LineEditor::on_paste(::editline* editor, wint_t /*key*/) {
  constexpr std::wstring_view end_mark = L"\x1b[201~";
  std::wstring text;
  while (!text.ends_with(end_mark)) {
    const auto character = owner_of(editor).next_character();
    if (!character) {
      return CC_NORM;
    }
    text += *character;
  }
  text.resize(text.size() - end_mark.size());
  el_winsertstr(editor, with_plain_line_ends(text).c_str());
  return CC_REFRESH;
}

unsigned char LineEditor::on_tab(::editline* editor, wint_t /*key*/) {
  LineEditor& self = owner_of(editor);
  const LineInfoW* wide = el_wline(editor);
  const auto cursor = static_cast<std::size_t>(wide->cursor - wide->buffer);
  const LineInfo* line = el_line(editor);
  const std::string code(line->buffer, line->cursor);
  const bool indents = code.find_first_not_of(" \t", code.rfind('\n') + 1) == std::string::npos;
  if (indents || looks_pasted(self.keyboard_.typed_ahead())) {
    el_insertstr(editor, "\t");
    return CC_REFRESH;
  }
  try {
    return self.complete(code, cursor);
  } catch (const UsageError&) {
    return CC_ERROR;
  }
}

unsigned char LineEditor::complete(const std::string& code, std::size_t cursor) {
  const OperationAnswer<Completions> answer = completer_(code);
  if (answer.failure) {
    return show_below("holdfast: no completions: " + answer.failure->message + '\n');
  }
  const auto& [matches, start] = answer.value;
  const std::string shared = shared_start(matches);
  if (const std::size_t typed = cursor - std::min(start, cursor); characters_in(shared) > typed) {
    el_deletestr(editor_.get(), static_cast<int>(typed));
    el_insertstr(editor_.get(), shared.c_str());
    return CC_REFRESH;
  }
  if (matches.size() > 1) {
    return show_below(in_columns(matches, screen_width()));
  }
  return matches.empty() ? CC_REFRESH_BEEP : CC_NORM;
}

unsigned char LineEditor::show_below(const std::string& lines) {
  std::fputs(('\n' + lines).c_str(), stdout);
  el_set(editor_.get(), EL_REFRESH);
  return CC_NORM;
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
    marks_pastes_ = false;
    ask_for_marked_pastes(true);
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
