#pragma once

#include "tools/holdfast/repl/completion.hpp"
#include "tools/holdfast/repl/keyboard.hpp"

#include <cwchar>

struct editline;
struct history;

namespace holdfast::cli {

/// Line editing and history on a terminal, from libedit.
class LineEditor {
public:
  /// Is given the text before the cursor. It may throw `UsageError`.
  using Completer = std::function<OperationAnswer<Completions>(const std::string&)>;

  LineEditor(RealWorld& world, Keyboard& keyboard, const std::filesystem::path& state_dir,
             Completer completer);

  /// With its newline, and with those of any text that was pasted into it. Empty at the end of
  /// input, or if the keyboard's wait was aborted.
  std::string read_line(std::string prompt);

private:
  static LineEditor& owner_of(::editline* editor);
  static int read_character(::editline* editor, wchar_t* character);
  static char* prompt_of(::editline* editor);
  static unsigned char on_tab(::editline* editor, wint_t key);
  static unsigned char on_paste(::editline* editor, wint_t key);

  std::optional<wchar_t> next_character();
  unsigned char complete(const std::string& code, std::size_t cursor);
  unsigned char show_below(const std::string& lines);
  void ask_for_marked_pastes(bool wanted);
  void on_signal(int signal);
  void load_history();
  void remember(const std::string& line);

  Keyboard& keyboard_;
  Completer completer_;
  std::filesystem::path history_file_;
  std::unique_ptr<::history, void (*)(::history*)> history_;
  std::unique_ptr<::editline, void (*)(::editline*)> editor_;
  std::unique_ptr<Activity> signals_;
  std::string prompt_;
  bool reading_ = false;
  /// Whether the terminal may be asked to mark where a paste begins and ends, and whether it is.
  bool takes_marked_pastes_ = false;
  bool marks_pastes_ = false;
};

} // namespace holdfast::cli
