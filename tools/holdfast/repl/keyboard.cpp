#include "tools/holdfast/repl/keyboard.hpp"

#include <unistd.h>

#include <utility>

namespace holdfast::cli {

Keyboard::Keyboard(RealWorld& world) : world_(world) {
  const auto on_data = [this](std::string_view bytes) {
    bytes_.erase(0, std::exchange(taken_, 0)).append(bytes);
    input_->pause();
    world_.stop();
  };
  const auto on_end = [this] {
    ended_ = true;
    world_.stop();
  };
  input_ = world.read_from(STDIN_FILENO, {.on_data = on_data, .on_end = on_end});
  input_->pause();
}

std::optional<char> Keyboard::next_byte() {
  while (taken_ == bytes_.size() && !ended_ && !aborted_) {
    input_->resume();
    world_.run();
    input_->pause();
  }
  return aborted_ || taken_ == bytes_.size() ? std::nullopt : std::optional(bytes_[taken_++]);
}

std::string Keyboard::next_line(std::size_t limit) {
  std::string line;
  while (!line.ends_with('\n') && line.size() <= limit) {
    const auto byte = next_byte();
    if (!byte) {
      break;
    }
    line += *byte;
  }
  return line;
}

std::string_view Keyboard::typed_ahead() const {
  return std::string_view(bytes_).substr(taken_);
}

bool Keyboard::listen(Time limit) {
  if (ended_ || aborted_ || world_.now() >= limit) {
    return false;
  }
  const auto alarm = world_.make_alarm([this] { world_.stop(); });
  alarm->set(limit);
  input_->resume();
  world_.run();
  input_->pause();
  return true;
}

void Keyboard::abort() {
  aborted_ = true;
  taken_ = bytes_.size();
  world_.stop();
}

bool Keyboard::take_abort() {
  return std::exchange(aborted_, false);
}

} // namespace holdfast::cli
