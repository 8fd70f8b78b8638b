#include "protocol/text/terminal_filter.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>
#include <cstring>

namespace holdfast {
namespace {

constexpr char32_t bell = 0x07;
constexpr char32_t escape = 0x1B;
constexpr char32_t c1_control_sequence = 0x9B;
constexpr char32_t c1_string_end = 0x9C;
/// `ESC x` means the same as the C1 control `x` + 0x40.
constexpr char32_t c1_offset = 0x40;

constexpr bool within(char32_t code, char32_t first, char32_t last) {
  return code >= first && code <= last;
}

bool is_c1(char32_t code) {
  return within(code, 0x80, 0x9F);
}

/// DCS, SOS, OSC, PM and APC.
bool opens_string(char32_t c1) {
  return c1 == 0x90 || c1 == 0x98 || within(c1, 0x9D, 0x9F);
}

/// Controls other than white space, and Unicode's default ignorable code points.
bool is_invisible(char32_t code) {
  static constexpr std::array<std::pair<char32_t, char32_t>, 20> ranges{{
      {0x00, 0x08},     {0x0E, 0x1F},       {0x7F, 0x7F},       {0xAD, 0xAD},
      {0x34F, 0x34F},   {0x61C, 0x61C},     {0x115F, 0x1160},   {0x17B4, 0x17B5},
      {0x180B, 0x180F}, {0x200B, 0x200F},   {0x202A, 0x202E},   {0x2060, 0x206F},
      {0x3164, 0x3164}, {0xFE00, 0xFE0F},   {0xFEFF, 0xFEFF},   {0xFFA0, 0xFFA0},
      {0xFFF0, 0xFFFB}, {0x1BCA0, 0x1BCA3}, {0x1D173, 0x1D17A}, {0xE0000, 0xE0FFF},
  }};
  for (const auto& [first, last] : ranges)
    if (code <= last)
      return code >= first;
  return false;
}

/// How many bytes follow this lead byte; 0 if it can't begin a character.
int continuation_count(unsigned char lead) {
  return within(lead, 0xC2, 0xDF)   ? 1
         : within(lead, 0xE0, 0xEF) ? 2
         : within(lead, 0xF0, 0xF4) ? 3
                                    : 0;
}

/// The second byte's range rules out overlong forms, surrogates and codes past U+10FFFF.
bool continues(const Character& partial, unsigned char byte) {
  const int lead = partial.size == 1 ? static_cast<unsigned char>(partial.bytes[0]) : 0;
  return within(byte,
                lead == 0xE0   ? 0xA0
                : lead == 0xF0 ? 0x90
                               : 0x80,
                lead == 0xED   ? 0x9F
                : lead == 0xF4 ? 0x8F
                               : 0xBF);
}

bool is_printable_ascii(std::uint64_t eight_bytes) {
  constexpr std::uint64_t ones = 0x0101010101010101;
  return (((eight_bytes - ones * 0x20) | (eight_bytes + ones) | eight_bytes) & ones * 0x80) == 0;
}

/// The length of the leading printable ASCII and white space.
std::size_t plain_length(std::string_view raw) {
  std::size_t length = 0;
  for (std::uint64_t word = 0; length < raw.size();) {
    if (raw.size() - length >= sizeof word) {
      std::memcpy(&word, raw.data() + length, sizeof word);
      if (is_printable_ascii(word)) {
        length += sizeof word;
        continue;
      }
    }
    for (const auto stop = std::min(raw.size(), length + sizeof word); length < stop; ++length) {
      const auto byte = static_cast<unsigned char>(raw[length]);
      if (!within(byte, ' ', '~') && !within(byte, '\t', '\r'))
        return length;
    }
  }
  return length;
}

} // namespace

void Character::append_to(TracedText& text) const {
  text.append({bytes.data(), size}, origin);
  if (raw_size != size)
    text.append({}, origin + raw_size);
}

void TerminalFilter::feed(std::string_view raw, std::uint64_t origin, VisibleText& out) {
  for (std::size_t next = 0; next < raw.size();) {
    const bool at_rest = state_ == State::text && missing_bytes_ == 0;
    if (const std::size_t length = at_rest ? plain_length(raw.substr(next)) : 0; length > 0) {
      out.text.append(raw.substr(next, length), origin + next);
      invisible_run_ = 0;
      next += length;
    } else {
      decode(static_cast<unsigned char>(raw[next]), origin + next, out);
      ++next;
    }
  }
}

void TerminalFilter::finish(VisibleText& out) {
  if (missing_bytes_ > 0)
    replace_partial(out);
  if (state_ == State::string || state_ == State::string_escape)
    release_body(out);
  end_sequence();
}

void TerminalFilter::take_moves(std::vector<CursorMove>& moves) {
  if (moves.size() < limits::cursor_moves)
    moves.insert(moves.end(), moves_.begin(), moves_.end());
  moves_.clear();
}

void TerminalFilter::decode(unsigned char byte, std::uint64_t origin, VisibleText& out) {
  if (missing_bytes_ > 0 && continues(partial_, byte)) {
    partial_.code = partial_.code << 6 | (byte & 0x3FU);
    partial_.bytes[partial_.size] = static_cast<char>(byte);
    partial_.raw_size = ++partial_.size;
    if (--missing_bytes_ == 0)
      interpret(partial_, out);
    return;
  }
  if (missing_bytes_ > 0)
    replace_partial(out);

  partial_ = {byte, origin, {static_cast<char>(byte)}, 1, 1};
  missing_bytes_ = continuation_count(byte);
  if (missing_bytes_ > 0)
    partial_.code &= 0x3FU >> missing_bytes_;
  else if (byte < 0x80 || byte == c1_control_sequence) // Programs in 8-bit mode send a bare CSI.
    interpret(partial_, out);
  else
    replace_partial(out);
}

void TerminalFilter::replace_partial(VisibleText& out) {
  missing_bytes_ = 0;
  altered_ = true;
  interpret({0xFFFD, partial_.origin, {'\xEF', '\xBF', '\xBD'}, 3, partial_.raw_size}, out);
}

void TerminalFilter::interpret(const Character& character, VisibleText& out) {
  const char32_t code = character.code;
  altered_ = altered_ || code == escape || is_c1(code);
  if (state_ == State::string_escape) {
    if (code == '\\')
      return end_sequence();
    release_body(out);
    state_ = State::escape;
  }
  if (state_ != State::text) {
    if (state_ == State::escape   ? continue_escape(code)
        : state_ == State::string ? continue_string(character, out)
                                  : continue_sequence(character, out))
      return;
    end_sequence();
  }

  if (code == escape)
    state_ = State::escape;
  else if (code == c1_control_sequence)
    state_ = State::control_sequence;
  else if (opens_string(code))
    state_ = State::string;
  else if (!is_c1(code))
    show(character, out);
}

bool TerminalFilter::continue_escape(char32_t code) {
  if (code + c1_offset == c1_control_sequence)
    state_ = State::control_sequence;
  else if (opens_string(code + c1_offset))
    state_ = State::string;
  else if (within(code, '!', '/'))
    state_ = State::intermediate;
  else if (within(code, '0', '_') || code == 'c')
    state_ = State::text;
  else
    return false;
  return true;
}

bool TerminalFilter::continue_sequence(const Character& character, VisibleText& out) {
  const char32_t last_of_body = state_ == State::control_sequence ? '?' : '/';
  if (!within(character.code, ' ', '~'))
    return false;
  if (character.code > last_of_body) {
    if (state_ == State::control_sequence)
      note_move(character);
    end_sequence();
  } else if (body_.size() < limits::control_sequence_length) {
    body_.push_back(character);
  } else {
    release_body(out);
    return false;
  }
  return true;
}

void TerminalFilter::note_move(const Character& last) {
  using enum CursorMove::Kind;
  std::uint32_t number = 0;
  for (const Character& digit : body_) {
    if (!within(digit.code, '0', '9'))
      return;
    number = std::min<std::uint32_t>(number * 10 + (digit.code - '0'), UINT16_MAX);
  }
  const auto note = [&](CursorMove::Kind kind) {
    moves_.push_back({last.origin, static_cast<std::uint16_t>(std::max(number, 1U)), kind});
  };
  const char32_t code = last.code;
  if (code == 'A' || code == 'F')
    note(up);
  else if (code == 'B' || code == 'E')
    note(down);
  else if (code == 'D')
    note(left);
  else if (code == 'K')
    note(erase_line);
  else if (code == 'J' && number == 0) // Clearing the whole screen would lose real lines.
    note(erase_below);
  if (code == 'E' || code == 'F' || (code == 'G' && number <= 1))
    note(line_start);
}

bool TerminalFilter::continue_string(const Character& character, VisibleText& out) {
  const char32_t code = character.code;
  if (code == bell || code == c1_string_end) {
    end_sequence();
  } else if (code == escape) {
    state_ = State::string_escape;
  } else if (code == '\n' || code == '\r' || is_c1(code) ||
             body_.size() == limits::control_string_length) {
    release_body(out);
    return false;
  } else {
    body_.push_back(character);
  }
  return true;
}

void TerminalFilter::release_body(VisibleText& out) {
  for (const Character& character : body_)
    show(character, out);
  body_.clear();
}

void TerminalFilter::end_sequence() {
  state_ = State::text;
  body_.clear();
}

void TerminalFilter::show(const Character& character, VisibleText& out) {
  if (!is_invisible(character.code)) {
    invisible_run_ = 0;
    character.append_to(out.text);
  } else if (invisible_run_ < limits::invisible_run) {
    ++invisible_run_;
    out.invisibles.push_back({out.end(), character});
  } else if (character.size == 1) {
    // A long run of NULs is data, and stays. No text needs as many joiners in a row.
    character.append_to(out.text);
  } else {
    altered_ = true;
  }
}

} // namespace holdfast
