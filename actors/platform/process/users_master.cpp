#include "actors/platform/process/users_master.hpp"

#include "actors/platform/process/ssh_master.hpp"
#include "protocol/backends/ssh.hpp"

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
  auto launch =
      ssh_launch(ssh_command_argv(command_, {"-oControlMaster=no", "-S", escaped(options_.socket),
                                             ssh_without_login, log_the_opening}));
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
    ssh_->write(std::exchange(command_.input, {}));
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
