#pragma once

#include "actors/platform/io/fd.hpp"
#include "protocol/base/time.hpp"

#include <filesystem>
#include <optional>

namespace holdfast {

/// One record, whose file is also its lock: byte 0 is the lock, and a host that waits for it locks
/// the byte numbered by its time of arrival, which makes a queue. The file is removed when it is
/// unlocked empty. All but `unlock` throw `std::system_error`.
class RecordFile {
public:
  explicit RecordFile(std::filesystem::path path) : path_(std::move(path)) {}

  bool try_lock(Time now);
  void unlock() noexcept;
  [[nodiscard]] bool is_locked() const { return locked_; }
  [[nodiscard]] bool is_idle() const { return !locked_ && !place_; }
  [[nodiscard]] bool is_open() const { return static_cast<bool>(file_); }

  /// These three need the lock.
  [[nodiscard]] std::string read() const;
  void write(std::string_view text);
  void sync() const;

  /// Reads a record without locking it. Empty if there is no such file.
  static std::string peek(const std::filesystem::path& path);

private:
  bool must_give_way(Time now);
  void take_place(Time now);
  void replace(std::string_view text);

  std::filesystem::path path_;
  Fd file_;
  bool locked_ = false;
  /// The file's size, which is valid only while it is locked.
  std::size_t size_ = 0;
  std::optional<off_t> place_;
  /// Since when the lock has been free, and left to a host further up the queue.
  std::optional<Time> unclaimed_since_;
};

} // namespace holdfast
