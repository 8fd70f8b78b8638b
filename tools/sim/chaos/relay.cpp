#include "tools/sim/chaos/relay.hpp"

#include "actors/platform/io/streams.hpp"
#include "faults/play/interruption.hpp"
#include "protocol/base/json_view.hpp"
#include "protocol/base/limits.hpp"
#include "tools/sim/chaos/serve_requests.hpp"

#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

namespace holdfast::sim::chaos {
namespace {

/// No wait is longer, so that a signal or the end of a wait for a death is noticed soon.
constexpr Duration longest_sleep = std::chrono::milliseconds{100};
/// Reading pauses while this much waits to be written.
constexpr std::size_t backlog_bytes = std::size_t{1} << 20U;
/// The host drops log lines while its stderr is full, and strikes depend on them.
constexpr int log_pipe_bytes = 1 << 20;

/// Appends what `fd` has now, and closes it at its end. Returns whether anything came.
bool read_into(Fd& fd, std::string& text) {
  const auto bytes = fd ? read_some(fd.get()) : std::nullopt;
  if (!bytes) {
    fd.reset();
    return false;
  }
  text += *bytes;
  return !bytes->empty();
}

/// Writes what can be written now. False, with the rest dropped, if nobody reads any more.
bool write_from(std::string& text, const NonblockingWriter& writer) {
  try {
    text.erase(0, text.empty() ? 0 : writer.write(text));
    return true;
  } catch (const std::system_error&) {
    text.clear();
    return false;
  }
}

} // namespace

Relay::Relay(const Argv& command, bool serves, const CallersFlags& flags, ThrowawayTarget& target,
             Striker& striker)
    : serves_(serves), flags_(flags), target_(target), striker_(striker),
      host_(spawn(command, target.host_environment())) {
  ::fcntl(host_.errors.get(), F_SETPIPE_SZ, log_pipe_bytes);
}

int Relay::run() {
  const auto has_more = [this] { return !from_host_.empty() || !to_caller_.empty(); };
  while (host_.output || (has_more() && !signalled_)) {
    turn();
  }
  int status = 0;
  checked(::waitpid(host_.pid, &status, 0));
  read_log();
  write_from(to_stderr_, stderr_);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

// The host logs an event before it sends the answer or the cell that follows from it. So the log is
// read after both have been, and before either is acted on.
void Relay::turn() {
  wait();
  if (faults::interrupted() && !std::exchange(signalled_, true)) {
    ::kill(host_.pid, SIGTERM);
    target_.heal();
  }
  if (wants_answers()) {
    read_into(host_.output, from_host_);
  }
  const std::vector<std::string> held = target_.advance();
  read_log();
  for (const std::string& kernel : held) {
    striker_.on_held(kernel);
  }
  const bool all_struck = striker_.strike_held_cells();
  pass_answers();
  read_requests();
  pass_requests();
  may_release_ = all_struck && !target_.fault_is_landing();
  if (may_release_) {
    target_.release();
  }
  write_pending();
}

bool Relay::wants_requests() const {
  return !stdin_ended_ && to_host_.size() < backlog_bytes && !target_.fault_is_landing() &&
         wants_answers();
}

bool Relay::wants_answers() const {
  return to_caller_.size() < backlog_bytes || signalled_;
}

void Relay::wait() const {
  const auto only_if = [](bool wanted, int fd) { return wanted ? fd : -1; };
  std::vector<pollfd> waits{{only_if(wants_requests(), STDIN_FILENO), POLLIN},
                            {only_if(wants_answers(), host_.output.get()), POLLIN},
                            {host_.errors.get(), POLLIN},
                            {only_if(!to_host_.empty(), host_.input.get()), POLLOUT},
                            {only_if(!to_caller_.empty(), stdout_.fd()), POLLOUT}};
  for (const int fd : target_.fds()) {
    waits.push_back({fd, POLLIN});
  }
  const bool has_work = (may_release_ && target_.holds_any()) ||
                        (!inject_answers_.empty() && !target_.fault_is_landing());
  const Duration longest =
      has_work ? Duration{} : std::clamp(target_.clock().time_to_next(), {}, longest_sleep);
  ::poll(waits.data(), waits.size(),
         static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(longest).count()));
}

void Relay::read_requests() {
  if (!wants_requests() || !is_ready(STDIN_FILENO, POLLIN)) {
    return;
  }
  const auto bytes = read_some(STDIN_FILENO);
  stdin_ended_ = !bytes;
  (serves_ ? from_caller_ : to_host_) += bytes.value_or("");
  if (stdin_ended_ && !from_caller_.empty() && !from_caller_.ends_with('\n')) {
    from_caller_ += '\n';
  }
}

void Relay::pass_requests() {
  std::size_t begin = 0;
  while (!target_.fault_is_landing()) {
    const std::size_t end = from_caller_.find('\n', std::max(begin, request_searched_));
    if (end == std::string::npos) {
      in_long_line_ |= from_caller_.size() - begin > limits::request_bytes;
      if (in_long_line_) {
        to_host_.append(from_caller_, std::exchange(begin, from_caller_.size()));
      }
      request_searched_ = from_caller_.size();
      break;
    }
    const auto line = std::string_view(from_caller_).substr(begin, end + 1 - begin);
    begin = request_searched_ = end + 1;
    if (std::exchange(in_long_line_, false)) {
      to_host_ += line;
    } else {
      const Routed routed = route_request(line, target_, striker_);
      to_host_ += routed.for_host;
      inject_answers_ += routed.answer;
    }
  }
  from_caller_.erase(0, begin);
  request_searched_ -= begin;
}

void Relay::read_log() {
  while (read_into(host_.errors, log_)) {
  }
  std::size_t begin = 0;
  for (auto end = log_.find('\n'); end != std::string::npos; end = log_.find('\n', begin)) {
    take_log_line(std::string_view(log_).substr(begin, end + 1 - begin));
    begin = end + 1;
  }
  log_.erase(0, begin);
}

/// A line of the log is `DATE TIME holdfast LEVEL: TEXT`, and an event's text is a JSON object.
void Relay::take_log_line(std::string_view line) {
  const std::string_view head = line.substr(0, line.find(": "));
  const std::string_view level = head.substr(head.rfind(' ') + 1);
  if (flags_.wants_log(level == "warning" ? "warn" : level)) {
    to_stderr_ += line;
  }
  if (level == "debug" && line.substr(head.size()).starts_with(": {")) {
    std::map<std::string, std::string> words;
    for (const auto& [key, value] : JsonView::salvage(line.substr(head.size() + 2))) {
      if (value.kind() == JsonView::Kind::string) {
        words[key] = value.string();
      }
    }
    striker_.on_event(words["event"], words["owner"], words["cell"]);
  }
}

// Only whole lines are passed on, so that an answer to `inject` never falls inside one.
void Relay::pass_answers() {
  if (target_.fault_is_landing()) {
    return;
  }
  to_caller_ += std::exchange(inject_answers_, {});
  const std::size_t last = std::string_view(from_host_).substr(answer_searched_).rfind('\n');
  const std::size_t whole = !host_.output                    ? from_host_.size()
                            : last == std::string_view::npos ? 0
                                                             : answer_searched_ + last + 1;
  to_caller_.append(from_host_, 0, whole);
  from_host_.erase(0, whole);
  answer_searched_ = from_host_.size();
}

void Relay::write_pending() {
  to_stderr_ += striker_.take_reports();
  write_from(to_stderr_, stderr_);
  if (to_stderr_.size() > backlog_bytes) {
    // Nobody reads it, which must not stop the protocol.
    to_stderr_.clear();
  }
  const bool caller_reads = write_from(to_caller_, stdout_);
  const bool host_reads =
      host_.input &&
      (to_host_.empty() || write_from(to_host_, NonblockingWriter(host_.input.get())));
  const bool all_passed = from_caller_.empty() && to_host_.empty() && inject_answers_.empty();
  if (!caller_reads || !host_reads || (stdin_ended_ && all_passed)) {
    leave();
  }
}

// The host may have sessions to close, and must not have to wait for a fault to end first.
void Relay::leave() {
  stdin_ended_ = true;
  from_caller_.clear();
  request_searched_ = 0;
  to_host_.clear();
  if (host_.input) {
    target_.heal();
    host_.input.reset();
  }
}

} // namespace holdfast::sim::chaos
