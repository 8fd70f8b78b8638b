#include "actors/platform/process/users_master.hpp"

#include "actors/platform/process/ssh_master.hpp"
#include "protocol/backends/primed_runner.hpp"
#include "protocol/backends/ssh.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/wire/runner_program.hpp"

#include <filesystem>
#include <utility>

namespace holdfast {
namespace {

/// Makes ssh log when the server has opened the session, which tells a slow login shell from a
/// stalled link.
constexpr const char* log_the_opening = "-oLogVerbose=*:mux_client_request_session():*";
constexpr std::string_view opening_logger = "mux_client_request_session():";
constexpr std::string_view session_opened = "master session id";

/// The expanded `ControlPath` in the output of `ssh -G`; empty if there is none.
std::string control_path(std::string_view settings) {
  constexpr std::string_view label = "controlpath ";
  for (const auto line : lines_of(settings)) {
    if (line.starts_with(label)) {
      return std::string(line.substr(label.size()));
    }
  }
  return {};
}

/// Doubles each `%`, since ssh would otherwise expand it a second time.
std::string escaped(std::string_view path) {
  std::string text;
  for (const char letter : path) {
    text.append(letter == '%' ? 2 : 1, letter);
  }
  return text;
}

/// A command line that holds all the input so far, if that is only the request to find or end a
/// kernel, which holds no code and no variable's value. sshd takes no stdin until a round
/// trip after the command line, so this saves one.
std::optional<std::string> primed_command(const Command& command) {
  // Linux allows one argument 128 KiB, and quoting can make a text several times as long.
  constexpr std::size_t most_bytes = 24 * limits::kib;
  if (command.program != runner::attach_program() || command.wire != Wire::stream ||
      !command.shell_command.empty() || command.input.size() > most_bytes) {
    return std::nullopt;
  }
  std::string_view frames = std::string_view(command.input).substr(command.program.size());
  if (frames.empty() || frames.find('\n') != frames.size() - 1) {
    return std::nullopt;
  }
  frames.remove_suffix(1);
  return "exec " + primed_runner_command_line(command.python,
                                              command.program.substr(0, command.program.size() - 1),
                                              frames);
}

std::string without_opening_log(std::string_view errors) {
  std::string rest;
  for (const auto line : lines_of(errors)) {
    if (!contains(line, opening_logger)) {
      rest.append(line).append("\n");
    }
  }
  return rest;
}

} // namespace

UsersMasterCommand::UsersMasterCommand(Reaper& reaper, Command& command, Options options,
                                       ProcessListener listener,
                                       std::function<void(Unusable)> on_unusable)
    : reaper_(reaper), command_(command), options_(std::move(options)),
      listener_(std::move(listener)), on_unusable_(std::move(on_unusable)),
      out_of_patience_(reaper.loop().make_alarm([this] { give_up(Unusable::silent); })) {
  if (options_.socket.empty()) {
    find_socket();
  } else {
    launch();
  }
}

void UsersMasterCommand::write(std::string bytes) {
  if (session_open_) {
    ssh_->write(std::move(bytes));
  } else {
    command_.input += bytes;
  }
}

// The path has to be known beforehand: `%C` in it depends on the jump host, which `launch`
// replaces.
void UsersMasterCommand::find_socket() {
  const auto found = [this](const CommandExit& /*exit*/) {
    options_.socket = control_path(settings_);
    std::error_code unreadable;
    if (std::filesystem::is_socket(options_.socket, unreadable)) {
      launch();
    } else {
      give_up(Unusable::absent);
    }
  };
  ssh_.emplace(reaper_, ssh_launch(ssh_argv(command_.target.backend, {"-G"})),
               ProcessListener{[this](const std::string& bytes) { settings_ += bytes; }, found});
}

void UsersMasterCommand::launch() {
  const Argv options{"-oControlMaster=no", "-S", escaped(options_.socket), ssh_without_login,
                     log_the_opening};
  const auto primed = options_.long_commands ? primed_command(command_) : std::nullopt;
  primed_bytes_ = primed ? command_.input.size() : 0;
  auto launch = ssh_launch(primed ? joined(ssh_argv(command_.target.backend, options), {*primed})
                                  : ssh_command_argv(command_, options));
  launch.input_stays_open = true;
  launch.on_errors = [this](std::string_view /*bytes*/) {
    if (!session_open_ && contains(ssh_->errors(), session_opened)) {
      release_input();
    }
  };
  const auto printed = [this, on_stdout = listener_.on_stdout](std::string bytes) {
    release_input();
    on_stdout(std::move(bytes));
  };
  ssh_.emplace(reaper_, launch,
               ProcessListener{printed, [this](CommandExit exit) { exited(std::move(exit)); }});
  if (options_.patience) {
    out_of_patience_->set(EventLoop::now() + *options_.patience);
  }
}

void UsersMasterCommand::release_input() {
  if (!std::exchange(session_open_, true)) {
    out_of_patience_->cancel();
    ssh_->write(std::exchange(command_.input, {}).erase(0, primed_bytes_));
    if (command_.wire == Wire::files) {
      ssh_->end_input();
    }
  }
}

void UsersMasterCommand::exited(CommandExit exit) {
  out_of_patience_->cancel();
  if (!session_open_ && exit.code == ssh_failure_code && !contains(exit.errors, session_opened)) {
    give_up(contains(exit.errors, "refused by peer") ? Unusable::full : Unusable::absent);
    return;
  }
  exit.errors = without_opening_log(exit.errors);
  const auto on_exit = listener_.on_exit;
  on_exit(std::move(exit));
}

void UsersMasterCommand::give_up(Unusable reason) {
  ssh_.reset();
  const auto on_unusable = on_unusable_;
  on_unusable(reason);
}

} // namespace holdfast
