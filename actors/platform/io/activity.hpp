#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <system_error>

namespace holdfast {

/// Something under way on the world's loop. Destroying it ends that, and no callback follows. It
/// may be destroyed from its own callback, and must not outlive the world.
class Activity {
public:
  virtual ~Activity() = default;
};

struct InputListener {
  /// The view is valid during the call.
  std::function<void(std::string_view)> on_data;
  /// Called once, at the end of input or at a read error.
  std::function<void()> on_end;
};

class Input : public Activity {
public:
  virtual void pause() = 0;
  virtual void resume() = 0;
};

/// Both are optional, and never called from inside `Output::write`.
struct OutputListener {
  /// A backlog has been written out. A write that left none is not followed by a call.
  std::function<void()> on_drained;
  /// Called once if a write fails, with the cause. The backlog and all later writes are dropped.
  std::function<void(const std::string&)> on_error;
};

class Output : public Activity {
public:
  /// Writes what the fd takes at once, and queues the rest.
  virtual void write(std::string_view bytes) = 0;
  /// How many bytes are queued.
  [[nodiscard]] virtual std::size_t backlog() const = 0;
  /// Why writing has failed, if it has.
  [[nodiscard]] virtual std::error_code error() const = 0;
};

} // namespace holdfast
