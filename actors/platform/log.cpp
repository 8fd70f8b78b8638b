#include "actors/platform/log.hpp"

#include "actors/platform/io/nonblocking_writer.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/usage_error.hpp"
#include "protocol/text/captured_text.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>

#include <mutex>

namespace holdfast {
namespace {

/// Drops lines while stderr is full: a caller that doesn't read it must not hold up a deadline.
class StderrSink final : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    flush_();
    if (!unsent_.empty()) {
      ++dropped_;
      return;
    }
    if (dropped_ > 0) {
      unsent_ = "holdfast: " + std::to_string(std::exchange(dropped_, 0)) +
                " log lines were dropped while stderr was full\n";
    }
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    unsent_.append(line.data(), line.size());
    flush_();
  }

  void flush_() override {
    try {
      if (!unsent_.empty()) {
        unsent_.erase(0, NonblockingWriter(STDERR_FILENO).write(unsent_));
      }
    } catch (const std::system_error&) {
      unsent_.clear();
    }
  }

  std::string unsent_;
  std::size_t dropped_ = 0;
};

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("holdfast", std::make_shared<StderrSink>());
    made.set_pattern("%Y-%m-%d %T.%e holdfast %l: %v");
    made.set_level(spdlog::level::warn);
    return made;
  }();
  return instance;
}

spdlog::level::level_enum spdlog_level(LogLevel level) {
  switch (level) {
  case LogLevel::debug:
    return spdlog::level::debug;
  case LogLevel::info:
    return spdlog::level::info;
  case LogLevel::warn:
    return spdlog::level::warn;
  case LogLevel::error:
    break;
  }
  return spdlog::level::err;
}

} // namespace

void set_log_level(std::string_view level) {
  const auto found = spdlog::level::from_str(std::string(level));
  // spdlog reads every name that it doesn't know as `off`.
  if (found == spdlog::level::off && level != "off") {
    throw UsageError("log level must be trace, debug, info, warn, error or off, not '" +
                     std::string(level) + "'");
  }
  logger().set_level(found);
}

bool logs(LogLevel level) {
  return logger().should_log(spdlog_level(level));
}

void log(LogLevel level, std::string_view message) {
  if (logs(level)) {
    const auto text = clean_text(message, {}, limits::log_line_bytes);
    logger().log(spdlog_level(level), spdlog::string_view_t(text));
  }
}

} // namespace holdfast
