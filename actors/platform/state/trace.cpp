#include "actors/platform/state/trace.hpp"

#include "actors/platform/log.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/base/trace_line.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace holdfast {
namespace {

namespace fs = std::filesystem;

constexpr int append_flags = O_RDWR | O_CREAT | O_APPEND;
constexpr const char* lane = "trace";

fs::path generation(const fs::path& folder, std::size_t age) {
  return folder / (age == 0 ? "trace.jsonl" : "trace." + std::to_string(age) + ".jsonl");
}

off_t size_of(const Fd& file) {
  return std::max<off_t>(::lseek(file.get(), 0, SEEK_END), 0);
}

/// Whether the last line was cut off, as a crash or a full disk leaves it.
bool ends_in_mid_line(const Fd& file) {
  char last = '\n';
  return ::pread(file.get(), &last, 1, size_of(file) - 1) == 1 && last != '\n';
}

} // namespace

Trace::Trace(EventLoop& loop, StoreThreads& threads, StateDirectory& directory,
             const std::optional<fs::path>& file, std::string host_id)
    : threads_(threads), directory_(directory), host_id_(std::move(host_id)), rotating_(!file),
      wanted_(file), flush_alarm_(loop.make_alarm([this] { flush(); })) {
  if (file) {
    file_ = Fd(
        ::open(file->c_str(), append_flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, S_IRUSR | S_IWUSR));
    if (!file_) {
      const auto cause = error_text(errno);
      throw UsageError("can't write the trace " + file->string() + ": " + cause);
    }
  }
}

Trace::~Trace() {
  flush();
  threads_.finish();
}

void Trace::record(Event event) {
  const auto now = EventLoop::now();
  const bool was_waiting = wanted_ && !entries_.empty();
  if (!wanted_ && (!event.owner.empty() || entries_.size() >= limits::trace_batch_events)) {
    wanted_ = true;
    threads_.run(lane, [this] { take_descriptor(); });
  }
  entries_.push_back({now, std::move(event)});
  if (logs(LogLevel::debug)) {
    log(LogLevel::debug, line_of(entries_.back()));
  }
  if (entries_.size() == limits::trace_batch_events) {
    flush_alarm_->set(at_once);
  } else if (wanted_ && !was_waiting) {
    flush_alarm_->set(now + limits::trace_delay);
  }
}

// Opens the file before any kernel starts. Later, it could take a descriptor that closing a kernel
// needs.
void Trace::take_descriptor() {
  try {
    open_current_file(0);
  } catch (const std::runtime_error&) {
    // The first flush tries again, and complains.
  }
}

void Trace::flush() {
  if (!wanted_ || entries_.empty()) {
    return;
  }
  auto entries = std::exchange(entries_, {});
  if (backlog_ > limits::trace_backlog_events) {
    return;
  }
  backlog_ += entries.size();
  // A full batch takes milliseconds to turn into text, for which no session should have to wait.
  threads_.run(lane, [this, entries = std::move(entries)] {
    std::string lines;
    for (const auto& entry : entries) {
      lines += line_of(entry);
      lines += '\n';
    }
    append(std::move(lines));
    backlog_ -= entries.size();
  });
}

void Trace::append(std::string lines) {
  try {
    if (rotating_) {
      open_current_file(lines.size());
    }
    if (std::exchange(needs_header_, false)) {
      lines.insert(0, (ends_in_mid_line(file_) ? "\n" : "") + header() + "\n");
    }
    write_all(file_, lines);
  } catch (const std::runtime_error& error) {
    needs_header_ = true;
    if (!std::exchange(complained_, true)) {
      log(LogLevel::warn, std::string("the trace is losing events: ") + error.what());
    }
  }
}

void Trace::open_current_file(std::size_t incoming) {
  const auto folder = directory_.path_of("traces");
  const auto current = generation(folder, 0);
  const auto reopen = [&] {
    if (!is_at(file_, current)) {
      directory_.make("traces");
      file_ = open_private(current, append_flags);
      needs_header_ = true;
    }
  };
  reopen();
  const auto size = static_cast<std::size_t>(size_of(file_));
  // Of hosts that find the file full at the same time, the one that gets its lock rotates.
  if (size > 0 && size + incoming > limits::trace_file_bytes &&
      ::flock(file_.get(), LOCK_EX | LOCK_NB) == 0) {
    for (auto age = limits::trace_files - 1; age > 0 && is_at(file_, current); --age) {
      ::rename(generation(folder, age - 1).c_str(), generation(folder, age).c_str());
    }
    reopen();
  }
}

std::string Trace::line_of(const Entry& entry) const {
  return trace_line(entry.when - started_, host_id_, entry.event);
}

std::string Trace::header() const {
  const auto since_1970 = std::chrono::floor<std::chrono::milliseconds>(started_on_wall_);
  return line_of({started_,
                  {.actor = "host",
                   .what = "trace",
                   .facts = {{"format", trace_format},
                             {"version", std::string(HOLDFAST_VERSION)},
                             {"wall_time", to_seconds(since_1970.time_since_epoch())}}}});
}

} // namespace holdfast
