#include "protocol/text/redraws.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/text/text_cleaner.hpp"

#include <algorithm>
#include <deque>

namespace holdfast {
namespace {

/// The lines that the cursor can still reach. Those that scroll off go to the result.
class Screen {
public:
  Screen(const TracedText& source, std::size_t from) : source_(source), position_(from) {
    lines_.push_back({from, from});
    result_.text.append({}, source.origin(from));
  }

  void play_until(std::size_t end) {
    const std::string_view text = source_.view();
    const auto is_control = [](char c) { return c == '\n' || c == '\r' || c == '\b'; };
    while (position_ < end) {
      const char next = text[position_];
      if (!is_control(next)) {
        const std::string_view rest = text.substr(position_, end - position_);
        write(static_cast<std::size_t>(std::ranges::find_if(rest, is_control) - rest.begin()));
      } else if (next == '\n') {
        end_line();
      } else {
        step_back(next);
      }
    }
  }

  void move(const CursorMove& move) {
    using enum CursorMove::Kind;
    if (move.kind == up) {
      go_to_row(row_ - std::min<std::size_t>(row_, move.count));
    } else if (move.kind == down) {
      go_to_row(std::min(row_ + move.count, lines_.size() - 1));
    } else if (move.kind == left) {
      go_left(move.count);
    } else if (move.kind == line_start) {
      column_ = 0;
    } else {
      erase_rest_of_line();
    }
    if (move.kind == erase_below && row_ + 1 < lines_.size()) {
      lines_.resize(row_ + 1);
      result_.changed = true;
    }
  }

  Redrawn finish() && {
    // A nested bar that has been cleared leaves empty lines below the cursor.
    while (lines_.size() > row_ + 1 && is_empty(lines_.back())) {
      lines_.pop_back();
      result_.changed = true;
    }
    while (!lines_.empty())
      scroll();
    result_.text.append({}, source_.origin(position_));
    return std::move(result_);
  }

private:
  struct Line {
    /// Until the line is redrawn, it is this stretch of the source, and is passed on unchanged.
    std::size_t start = 0;
    std::size_t end = 0;
    /// The carriage returns and backspaces that follow that stretch, with no text after them.
    std::size_t controls = 0;
    std::optional<std::string> redrawn;
    bool ends_in_crlf = false;
  };

  [[nodiscard]] std::string_view text_of(const Line& line) const {
    return line.redrawn ? *line.redrawn : source_.view().substr(line.start, line.end - line.start);
  }

  /// Bars clear themselves by drawing spaces.
  [[nodiscard]] bool is_empty(const Line& line) const {
    return line.redrawn ? line.redrawn->find_first_not_of(' ') == std::string::npos
                        : line.start == line.end;
  }

  /// The cursor's line, without what stands after the cursor.
  std::string& redraw() {
    Line& line = lines_[row_];
    if (!line.redrawn)
      line.redrawn = std::string(text_of(line));
    line.redrawn->resize(column_);
    result_.changed = true;
    return *line.redrawn;
  }

  void write(std::size_t length) {
    Line& line = lines_[row_];
    if (!line.redrawn && line.end == position_ && column_ == line.end - line.start)
      line.end += length;
    else
      redraw().append(source_.view().substr(position_, length));
    column_ += length;
    position_ += length;
  }

  void erase_rest_of_line() {
    if (column_ < text_of(lines_[row_]).size())
      redraw();
  }

  void step_back(char control) {
    Line& line = lines_[row_];
    line.controls += line.end + line.controls == position_ ? 1 : 0;
    ++position_;
    if (control == '\r')
      column_ = 0;
    else
      go_left(1);
  }

  void go_left(std::size_t characters) {
    const std::string_view text = text_of(lines_[row_]);
    while (characters > 0 && column_ > 0)
      characters -= (static_cast<unsigned char>(text[--column_]) & 0xC0) == 0x80 ? 0 : 1;
  }

  /// Text that is written beside a bar is added to its line, where a terminal would garble both.
  void go_to_row(std::size_t row) {
    if (row != row_ && column_ > 0)
      column_ = text_of(lines_[row]).size();
    row_ = row;
  }

  void end_line() {
    if (row_ + 1 == lines_.size()) {
      lines_.back().ends_in_crlf = position_ > 0 && source_.view()[position_ - 1] == '\r';
      lines_.push_back({position_ + 1, position_ + 1});
    }
    ++position_;
    ++row_;
    column_ = 0;
    if (lines_.size() > limits::screen_lines) {
      scroll();
      --row_;
    }
  }

  void scroll() {
    const Line& line = lines_.front();
    TracedText& out = result_.text;
    if (!line.redrawn)
      out.append(source_, line.start, line.end + line.controls);
    else if (!is_empty(line))
      out.append(*line.redrawn, source_.origin(line.start));
    if (lines_.size() > 1)
      out.append(line.redrawn && line.ends_in_crlf ? "\r\n" : "\n",
                 source_.origin(lines_[1].start - 1));
    lines_.pop_front();
  }

  const TracedText& source_;
  std::size_t position_;
  std::deque<Line> lines_;
  std::size_t row_ = 0;
  /// In bytes.
  std::size_t column_ = 0;
  Redrawn result_;
};

/// A mask has another length than its secret, so a movement may seem to fall inside it.
std::size_t outside_mask(std::string_view text, std::size_t position) {
  const std::size_t from = position - std::min(position, mask_text.size() - 1);
  const std::size_t at = text.substr(from, position - from + mask_text.size() - 1).find(mask_text);
  return at == std::string_view::npos ? position : from + at + mask_text.size();
}

std::size_t count_masks(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(mask_text, at)) != std::string_view::npos; ++at)
    ++count;
  return count;
}

} // namespace

bool may_redraw(std::string_view text, std::span<const CursorMove> moves) {
  return !moves.empty() || text.find('\r') != std::string_view::npos ||
         text.find('\b') != std::string_view::npos;
}

Redrawn replay_redraws(const TracedText& text, std::size_t from, std::size_t to,
                       std::span<const CursorMove> moves, bool is_last) {
  Screen screen(text, from);
  const std::uint64_t first = text.origin(from);
  const std::uint64_t last = text.origin(to);
  for (const CursorMove& move : moves) {
    if (move.origin >= first && (is_last || move.origin < last)) {
      screen.play_until(std::min(to, outside_mask(text.view(), text.position_after(move.origin))));
      screen.move(move);
    }
  }
  screen.play_until(to);
  return std::move(screen).finish();
}

std::size_t mask_again(TracedText& text, std::span<const std::string> spellings) {
  TextCleaner cleaner(spellings, TextCleaner::Masking::on);
  TracedText masked;
  cleaner.feed(text.view(), 0, masked);
  cleaner.finish(masked);
  if (cleaner.masked() == 0 || masked.view() == text.view())
    return 0;
  const std::size_t before = count_masks(text.view());
  // The origins in `masked` are positions in `text`, which knows the raw ones.
  TracedText traced;
  for (std::size_t start = 0, end = 0; start < masked.size(); start = end) {
    end = std::min(masked.view().find('\n', start), masked.size() - 1) + 1;
    const std::size_t position = std::min<std::uint64_t>(masked.origin(start), text.size());
    traced.append(masked.view().substr(start, end - start), text.origin(position));
  }
  traced.append({}, text.origin(text.size()));
  text = std::move(traced);
  return std::max(count_masks(text.view()), before) - before;
}

} // namespace holdfast
