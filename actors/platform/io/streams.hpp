#pragma once

#include "actors/platform/io/event_loop.hpp"

namespace holdfast {

/// See `RealWorld::read_from` and `RealWorld::write_to`.
std::unique_ptr<Input> make_input(EventLoop& loop, int fd, InputListener listener);
std::unique_ptr<Output> make_output(EventLoop& loop, int fd, OutputListener listener);

/// One read from an fd that won't block. Empty if nothing is there yet; no value at the end or at
/// an error. The view is valid until this thread's next call.
std::optional<std::string_view> read_some(int fd);

} // namespace holdfast
