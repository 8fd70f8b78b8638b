#include "actors/real/state/trace.hpp"

#include "actors/real/log.hpp"
#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

namespace holdfast {
namespace {

namespace fs = std::filesystem;

constexpr int append_flags = O_RDWR | O_CREAT | O_APPEND;

fs::path generation(const fs::path& folder, std::size_t age) {
  return folder / (age == 0 ? "trace.jsonl" : "trace." + std::to_string(age) + ".jsonl");
}

bool is_at(const Fd& file, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return ::fstat(file.get(), &opened) == 0 && ::stat(path.c_str(), &named) == 0 &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

off_t size_of(const Fd& file) {
  return std::max<off_t>(::lseek(file.get(), 0, SEEK_END), 0);
}

/// As a crash or a full disk leaves it.
bool ends_in_mid_line(const Fd& file) {
  char last = '\n';
  return ::pread(file.get(), &last, 1, size_of(file) - 1) == 1 && last != '\n';
}

} // namespace

Trace::Trace(EventLoop& loop, StateDirectory& directory, const std::optional<fs::path>& file,
             std::string host_id)
    : directory_(directory), host_id_(std::move(host_id)), rotating_(!file), wanted_(file),
      flush_alarm_(loop.make_alarm([this] { flush(); })) {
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
}

void Trace::record(Event event) {
  const auto now = EventLoop::now();
  const bool was_waiting = wanted_ && !entries_.empty();
  if (!wanted_ && (!event.owner.empty() || entries_.size() >= limits::trace_batch_events)) {
    wanted_ = true;
    take_descriptor();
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

// Before any kernel starts: later, it could take a descriptor that closing a kernel needs.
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
  std::string lines;
  for (const auto& entry : entries_) {
    lines += line_of(entry);
    lines += '\n';
  }
  entries_.clear();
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
  JsonObject line;
  line.seconds("t", entry.when - started_).text("host", host_id_);
  add_event(line, entry.event);
  return line.finish();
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
