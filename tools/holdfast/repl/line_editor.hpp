#pragma once

#include "tools/holdfast/repl/keyboard.hpp"

struct editline;
struct history;

namespace holdfast::cli {

/// Line editing and history on a terminal, from libedit.
class LineEditor {
public:
  LineEditor(RealWorld& world, Keyboard& keyboard, const std::filesystem::path& state_dir);

  /// With its newline. Empty at the end of input, or if the keyboard's wait was aborted.
  std::string read_line(std::string prompt);

private:
  static LineEditor& owner_of(::editline* editor);
  static int read_character(::editline* editor, wchar_t* character);
  static char* prompt_of(::editline* editor);

  void on_signal(int signal);
  void load_history();
  void remember(const std::string& line);

  Keyboard& keyboard_;
  std::filesystem::path history_file_;
  std::unique_ptr<::history, void (*)(::history*)> history_;
  std::unique_ptr<::editline, void (*)(::editline*)> editor_;
  std::unique_ptr<Activity> signals_;
  std::string prompt_;
  bool reading_ = false;
};

} // namespace holdfast::cli
