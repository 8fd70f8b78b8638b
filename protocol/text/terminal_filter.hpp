#pragma once

#include "protocol/text/traced_text.hpp"

#include <array>

namespace holdfast {

/// One character, and the raw bytes that it came from.
struct Character {
  char32_t code = 0;
  std::uint64_t origin = 0;
  std::array<char, 4> bytes{};
  std::uint8_t size = 0;
  std::uint8_t raw_size = 0;

  void append_to(TracedText& text) const;
};

/// What a reader sees. Invisible characters are set aside, so that they can't disguise a secret.
struct VisibleText {
  struct Invisible {
    /// It stood before this byte of the visible text.
    std::uint64_t position;
    Character character;
  };

  /// Positions count from the start of the output; `text` begins at this one.
  std::uint64_t start = 0;
  TracedText text;
  std::vector<Invisible> invisibles;

  [[nodiscard]] std::uint64_t end() const { return start + text.size(); }
};

/// An escape sequence that moves the cursor or erases, which is how a line gets redrawn.
struct CursorMove {
  enum class Kind : std::uint8_t { up, down, left, line_start, erase_line, erase_below };

  /// The raw offset of its last byte.
  std::uint64_t origin = 0;
  std::uint16_t count = 1;
  Kind kind = Kind::up;
};

/// Repairs UTF-8 and strips ECMA-48 escape sequences, wherever the input is split.
class TerminalFilter {
public:
  /// `origin` is the offset of `raw` in the whole output.
  void feed(std::string_view raw, std::uint64_t origin, VisibleText& out);
  void finish(VisibleText& out);
  /// Appends the movements that were stripped since the last call.
  void take_moves(std::vector<CursorMove>& moves);
  /// Whether any bytes have been replaced or left out.
  [[nodiscard]] bool altered() const { return altered_; }

private:
  enum class State { text, escape, intermediate, control_sequence, string, string_escape };

  void decode(unsigned char byte, std::uint64_t origin, VisibleText& out);
  void replace_partial(VisibleText& out);
  void interpret(const Character& character, VisibleText& out);
  /// These return false if the character ends the sequence without being a part of it.
  bool continue_escape(char32_t code);
  bool continue_sequence(const Character& character, VisibleText& out);
  bool continue_string(const Character& character, VisibleText& out);
  void note_move(const Character& last);
  /// What looked like the body of a sequence was real output.
  void release_body(VisibleText& out);
  void end_sequence();
  void show(const Character& character, VisibleText& out);

  State state_ = State::text;
  Character partial_;
  int missing_bytes_ = 0;
  std::vector<Character> body_;
  std::size_t invisible_run_ = 0;
  std::vector<CursorMove> moves_;
  bool altered_ = false;
};

} // namespace holdfast
