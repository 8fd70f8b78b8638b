#pragma once

#include <chrono>
#include <string>

namespace holdfast::sim {

/// A line on stderr that is redrawn on a terminal, and printed now and then elsewhere.
class Progress {
public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(const std::string& line);
  void clear();
  [[nodiscard]] double seconds() const;

private:
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  bool terminal_;
  double shown_at_ = 0;
  bool on_screen_ = false;
};

} // namespace holdfast::sim
