#pragma once

#include "actors/platform/real_world.hpp"

namespace holdfast::cli {

/// Stdin, a byte at a time. The world's loop runs during the wait, so links stay alive at a prompt.
class Keyboard {
public:
  explicit Keyboard(RealWorld& world);

  /// Returns nothing at the end of input, or after `abort`.
  std::optional<char> next_byte();
  /// Up to and with the next newline; less at the end of input, or once it is longer than `limit`.
  std::string next_line(std::size_t limit);

  /// The bytes that have come and have not been taken.
  [[nodiscard]] std::string_view typed_ahead() const;
  /// Runs the loop until more comes or something else stops it, and until `limit` at most. Returns
  /// false at once if it is too late for that, at the end of input, or after `abort`.
  bool listen(Time limit);

  /// Ends the wait that is under way, and drops what has been typed ahead.
  void abort();
  /// Tells whether `abort` was called since the last time.
  bool take_abort();

private:
  RealWorld& world_;
  std::unique_ptr<Input> input_;
  std::string bytes_;
  std::size_t taken_ = 0;
  bool ended_ = false;
  bool aborted_ = false;
};

} // namespace holdfast::cli
