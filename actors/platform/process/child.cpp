#include "actors/platform/process/child.hpp"

#include "actors/platform/io/streams.hpp"
#include "protocol/base/limits.hpp"

#include <sys/ioctl.h>

namespace holdfast {
namespace {

/// Reports a failed launch with the exit code that a shell gives for the same error.
CommandExit launch_failure(const Argv& argv, int error) {
  constexpr int not_found = 127;
  constexpr int cannot_execute = 126;
  const bool missing = error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG;
  const bool unusable = error == EACCES || error == ENOEXEC || error == ELOOP;
  const int code = unusable ? cannot_execute : 1;
  return {.code = missing ? not_found : code,
          .launched = false,
          .errors = "can't run '" + (argv.empty() ? "" : argv[0]) + "': " + error_text(error)};
}

/// What is in a pipe now, and no more: a grandchild may go on filling it.
std::string read_remainder(const Fd& pipe) {
  int waiting = 0;
  if (!pipe || ::ioctl(pipe.get(), FIONREAD, &waiting) != 0 || waiting == 0) {
    return {};
  }
  std::string bytes(static_cast<std::size_t>(waiting), '\0');
  const auto count = ::read(pipe.get(), bytes.data(), bytes.size());
  bytes.resize(count > 0 ? static_cast<std::size_t>(count) : 0);
  return bytes;
}

void keep_end(std::string& text, std::string_view more) {
  text += more;
  if (text.size() > limits::transport_words_bytes) {
    // Cut between words, as half a secret could no longer be recognised.
    const auto cut = text.size() - limits::transport_words_bytes;
    text.erase(0, text.find_first_of(" \n", cut));
  }
}

} // namespace

Child::Child(Reaper& reaper, const Launch& launch, ProcessListener listener)
    : reaper_(reaper), ending_(launch.ending), on_errors_(launch.on_errors),
      listener_(std::make_shared<const ProcessListener>(std::move(listener))),
      report_exit_(reaper.loop().make_alarm(
          [this, listener = listener_] { listener->on_exit(std::move(exit_)); })) {
  try {
    start(launch);
  } catch (const std::system_error& error) {
    close_pipes();
    if (process_.pid != 0) {
      reaper_.dismiss(std::exchange(process_.pid, 0), Ending::kill);
    }
    exit_ = launch_failure(launch.argv, error.code().value());
    report_exit_->set(at_once);
  }
}

Child::~Child() {
  close_pipes();
  if (process_.pid != 0) {
    reaper_.dismiss(process_.pid, ending_);
  }
}

void Child::start(const Launch& launch) {
  auto& loop = reaper_.loop();
  process_ = spawn(launch.argv, launch.environment);
  reaper_.adopt(process_.pid, [this](int code) { exited(code); });
  output_watch_ = loop.watch(process_.output.get(), Readiness::readable, [this] { read_output(); });
  errors_watch_ = loop.watch(process_.errors.get(), Readiness::readable, [this] { read_errors(); });

  OutputListener on_input;
  on_input.on_drained = [this] {
    if (input_ends_) {
      close_input();
    }
  };
  input_ = make_output(loop, process_.input.get(), std::move(on_input));
  input_->write(launch.input);
  if (!launch.input_stays_open) {
    end_input();
  }
}

void Child::end_input() {
  input_ends_ = true;
  if (input_ && input_->backlog() == 0) {
    close_input();
  }
}

void Child::write(std::string bytes) {
  if (input_) {
    input_->write(bytes);
  }
}

void Child::close_input() {
  input_.reset();
  process_.input.reset();
}

void Child::close_pipes() {
  close_input();
  output_watch_.reset();
  errors_watch_.reset();
  process_.output.reset();
  process_.errors.reset();
}

void Child::read_output() {
  const auto bytes = read_some(process_.output.get());
  if (!bytes) {
    output_watch_.reset();
  } else if (!bytes->empty()) {
    const auto listener = listener_;
    listener->on_stdout(std::string(*bytes));
  }
}

void Child::read_errors() {
  if (const auto bytes = read_some(process_.errors.get())) {
    keep_end(exit_.errors, *bytes);
    if (on_errors_) {
      on_errors_(*bytes);
    }
  } else {
    errors_watch_.reset();
  }
}

void Child::exited(int code) {
  process_.pid = 0;
  exit_.code = code;
  keep_end(exit_.errors, read_remainder(process_.errors));
  auto last = read_remainder(process_.output);
  close_pipes();
  report_exit_->set(at_once);
  if (!last.empty()) {
    const auto listener = listener_;
    listener->on_stdout(std::move(last));
  }
}

} // namespace holdfast
