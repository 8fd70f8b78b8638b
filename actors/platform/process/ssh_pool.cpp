#include "actors/platform/process/ssh_pool.hpp"

#include "actors/platform/process/ssh_master.hpp"
#include "actors/platform/process/users_master.hpp"
#include "protocol/backends/ssh.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {
namespace {

/// ssh passes nothing on until a packet of up to 32 KiB is whole, which on a slow link can take
/// longer than a link may be silent. So the pool checks this often how much the master has read.
/// That counts as activity from `least_received` bytes on, which is more than the pings of all its
/// commands.
constexpr auto receive_check_period = limits::shortest_stall / 2;
constexpr std::uint64_t least_received = limits::kib;

/// Whether the next login would fail as this one has.
bool is_refusal(const CommandExit& login) {
  return ssh_login_refusal(login.errors).outlook == TransportFailure::Outlook::permanent;
}

} // namespace

struct SshPool::Connection {
  BackendAddress backend;
  std::size_t max_sessions = limits::sessions_per_connection;
  bool trusted = true;
  std::vector<PooledCommand*> sessions;
  std::unique_ptr<SshMaster> master;
  std::unique_ptr<Alarm> close;
  std::unique_ptr<Alarm> check_received;
  /// How much the master had read at the latest check, and whether any command has printed since.
  std::optional<std::uint64_t> bytes_read;
  bool printed = false;

  [[nodiscard]] bool is(SshMaster::State state) const { return master->state() == state; }
};

/// One command. It runs on a connection of ours if one has room, else on the user's master, else on
/// a kept one, else on a new connection. If that login is refused, the user's master is the only
/// way left.
class SshPool::PooledCommand final : public Process {
public:
  PooledCommand(SshPool& pool, Command command, ProcessListener listener)
      : pool_(pool), command_(std::move(command)),
        listener_(std::make_shared<const ProcessListener>(std::move(listener))) {
    if (auto* const connection = pool_.connection_with_room(backend())) {
      join(*connection);
    } else {
      try_users_master(master_patience());
    }
  }
  PooledCommand(const PooledCommand&) = delete;
  PooledCommand& operator=(const PooledCommand&) = delete;
  ~PooledCommand() override {
    // The socket of a master whose link has stalled still takes commands, and never answers.
    if (!heard_ && EventLoop::now() - joined_ > limits::shortest_stall) {
      distrust();
    }
    ssh_.reset();
    leave();
  }

  void write(std::string bytes) override {
    if (ssh_) {
      ssh_->write(std::move(bytes));
    } else if (through_users_) {
      through_users_->write(std::move(bytes));
    } else if (connection_ != nullptr) {
      command_.input += bytes;
    }
  }

  void distrust() override {
    if (connection_ != nullptr) {
      connection_->master->retire();
      pool_.distrust(*connection_);
    }
  }

  /// Acts on the state of the connection. Calls no listener.
  void proceed() {
    if (connection_->is(SshMaster::State::ready)) {
      launch();
    } else if (connection_->is(SshMaster::State::failed)) {
      report_failure_ = pool_.reaper_.loop().make_alarm(
          [this, exit = connection_->master->failure()] { login_failed(exit); });
      report_failure_->set(at_once);
    }
  }

  [[nodiscard]] bool launched() const { return ssh_ || through_users_; }

  /// Tells the listener that output is on its way, by giving it an empty piece.
  void report_activity() {
    const auto listener = listener_;
    listener->on_stdout({});
  }

private:
  using Unusable = UsersMasterCommand::Unusable;

  [[nodiscard]] const BackendAddress& backend() const { return command_.target.backend; }

  [[nodiscard]] Duration master_patience() const {
    return std::clamp<Duration>(command_.timeout / 4, limits::shortest_master_wait,
                                limits::longest_master_wait);
  }

  void try_users_master(std::optional<Duration> patience) {
    const auto on_stdout = [this, listener = listener_](std::string bytes) {
      if (!std::exchange(heard_, true)) {
        pool_.recent_outcomes(backend()).users_socket = through_users_->socket();
      }
      listener->on_stdout(std::move(bytes));
    };
    through_users_ = std::make_unique<UsersMasterCommand>(
        pool_.reaper_, command_,
        UsersMasterCommand::Options{pool_.recent_outcomes(backend()).users_socket, patience},
        ProcessListener{on_stdout, [this](CommandExit exit) { report(std::move(exit)); }},
        [this](Unusable reason) { users_master_failed(reason); });
  }

  void users_master_failed(Unusable reason) {
    keeping_ = pool_.keeping_terms(backend(), through_users_->settings());
    through_users_.reset();
    users_master_unusable_ = reason;
    pool_.recent_outcomes(backend()).users_socket.clear();
    find_connection();
  }

  void adopted_master_failed(Unusable reason) {
    through_users_.reset();
    may_adopt_ = false;
    if (reason == Unusable::silent) {
      distrust();
    } else if (reason == Unusable::absent) {
      connection_->master->retire();
    }
    connection_->trusted = false;
    leave();
    if (users_master_unusable_) {
      find_connection();
    } else {
      try_users_master(master_patience());
    }
  }

  void find_connection() {
    const RecentOutcomes& found = pool_.recent_outcomes(backend());
    // After a refused login, log in again only for a new call, whose caller may have fixed the key,
    // and only if the user has no master.
    const bool retrying = command_.mid_cell || users_master_unusable_ != Unusable::absent;
    if (failed_login_) {
      report_failed_login();
    } else if (auto* const connection = pool_.connection_with_room(backend())) {
      join(*connection);
    } else if (auto* const kept =
                   may_adopt_ && keeping_ ? pool_.adopt(backend(), *keeping_) : nullptr) {
      join(*kept);
    } else if (found.refusal && retrying) {
      login_failed(*found.refusal);
    } else {
      join(pool_.connect(backend(), keeping_));
    }
  }

  void join(Connection& connection) {
    connection_ = &connection;
    joined_ = EventLoop::now();
    max_sessions_at_start_ = connection.max_sessions;
    connection.sessions.push_back(this);
    connection.close->cancel();
    proceed();
  }

  void login_failed(CommandExit exit) {
    leave();
    failed_login_ = std::move(exit);
    if (is_refusal(*failed_login_) &&
        users_master_unusable_.value_or(Unusable::silent) == Unusable::silent) {
      try_users_master(std::nullopt);
    } else {
      report_failed_login();
    }
  }

  void report_failed_login() {
    CommandExit exit = std::move(*failed_login_);
    if (users_master_unusable_ == Unusable::full && is_refusal(exit)) {
      exit.errors = "your ssh master has no session to spare, and a new login failed: " +
                    ssh_login_refusal(exit.errors).reason + "\r\n";
    }
    report(std::move(exit));
  }

  void launch() {
    const auto on_stdout = [this, listener = listener_](std::string bytes) {
      heard_ = connection_->printed = true;
      listener->on_stdout(std::move(bytes));
    };
    if (!connection_->bytes_read) {
      connection_->bytes_read = connection_->master->bytes_read();
      connection_->check_received->set(EventLoop::now() + receive_check_period);
    }
    const ProcessListener listener{on_stdout,
                                   [this](CommandExit exit) { exited(std::move(exit)); }};
    const SshMaster& master = *connection_->master;
    if (master.adopted()) {
      // Nobody has watched its link, and other hosts may have taken all its sessions.
      through_users_ = std::make_unique<UsersMasterCommand>(
          pool_.reaper_, command_,
          UsersMasterCommand::Options{master.socket(), master_patience(),
                                      master.takes_long_commands()},
          listener, [this](Unusable reason) { adopted_master_failed(reason); });
      return;
    }
    // In a cell, the next attempt follows a drop so closely that the master may still be dying.
    auto launch = ssh_launch(ssh_command_argv(command_, master.options(!command_.mid_cell)));
    launch.input = std::move(command_.input);
    launch.input_stays_open = command_.wire == Wire::stream;
    ssh_.emplace(pool_.reaper_, launch, listener);
  }

  void exited(CommandExit exit) {
    // Past the server's `MaxSessions` ssh has failed, or opened a slow connection of its own.
    if (exit.errors.find("Session open refused by peer") != std::string::npos) {
      // If even one session was too many, the server still counts an earlier one, so stop using
      // this connection.
      connection_->trusted = connection_->trusted && max_sessions_at_start_ > 1;
      for (auto& connection : pool_.connections_) {
        if (connection.backend == command_.target.backend) {
          connection.max_sessions =
              std::clamp<std::size_t>(max_sessions_at_start_ / 2, 1, connection.max_sessions);
        }
      }
    }
    leave();
    report(std::move(exit));
  }

  void report(CommandExit exit) {
    const auto listener = listener_;
    listener->on_exit(std::move(exit));
  }

  void leave() {
    if (auto* const connection = std::exchange(connection_, nullptr)) {
      std::erase(connection->sessions, this);
      pool_.schedule_close(*connection);
    }
  }

  SshPool& pool_;
  Command command_;
  std::shared_ptr<const ProcessListener> listener_;
  /// Null unless the command waits for a connection of ours, or runs on one.
  Connection* connection_ = nullptr;
  std::size_t max_sessions_at_start_ = 0;
  Time joined_;
  bool heard_ = false;
  /// Empty until the user's master has been tried in vain.
  std::optional<Unusable> users_master_unusable_;
  std::optional<KeptMaster::Terms> keeping_;
  bool may_adopt_ = true;
  std::optional<CommandExit> failed_login_;
  std::unique_ptr<UsersMasterCommand> through_users_;
  std::optional<Child> ssh_;
  std::unique_ptr<Alarm> report_failure_;
};

SshPool::SshPool(Reaper& reaper, SshKeeping keeping, std::filesystem::path state_dir)
    : reaper_(reaper), keeping_(keeping), state_dir_(std::move(state_dir)) {}

SshPool::~SshPool() = default;

std::unique_ptr<Process> SshPool::start(Command command, ProcessListener listener) {
  return std::make_unique<PooledCommand>(*this, std::move(command), std::move(listener));
}

SshPool::RecentOutcomes& SshPool::recent_outcomes(const BackendAddress& backend) {
  const Time now = EventLoop::now();
  std::erase_if(recent_outcomes_, [&](const auto& entry) { return entry.second.expiry <= now; });
  return recent_outcomes_.try_emplace(backend, RecentOutcomes{.expiry = now + limits::idle_link})
      .first->second;
}

SshPool::Connection* SshPool::connection_with_room(const BackendAddress& backend) {
  const auto found = std::ranges::find_if(connections_, [&](const Connection& connection) {
    return connection.backend == backend && connection.trusted &&
           connection.sessions.size() < connection.max_sessions;
  });
  return found == connections_.end() ? nullptr : &*found;
}

std::optional<KeptMaster::Terms> SshPool::keeping_terms(const BackendAddress& backend,
                                                        std::string_view settings) const {
  if (keeping_.mode == SshKeeping::Mode::none || settings.empty()) {
    return std::nullopt;
  }
  auto name = KeptMaster::name_for(backend, state_dir_, settings);
  return name.empty() ? std::nullopt
                      : std::optional(KeptMaster::Terms{std::move(name), keeping_.period});
}

SshPool::Connection* SshPool::adopt(const BackendAddress& backend, const KeptMaster::Terms& terms) {
  auto kept = KeptMaster::find(reaper_.loop(), terms);
  if (!kept) {
    return nullptr;
  }
  if (keeping_.mode == SshKeeping::Mode::use_up) {
    kept->retire();
  }
  auto& added = add_connection(backend);
  added.master = std::make_unique<SshMaster>(reaper_, std::move(kept));
  return &added;
}

SshPool::Connection& SshPool::connect(const BackendAddress& backend,
                                      std::optional<KeptMaster::Terms> terms) {
  if (keeping_.mode != SshKeeping::Mode::keep) {
    terms.reset();
  }
  auto& added = add_connection(backend);
  added.master = std::make_unique<SshMaster>(reaper_, backend, std::move(terms),
                                             [this, &added] { state_changed(added); });
  return added;
}

SshPool::Connection& SshPool::add_connection(const BackendAddress& backend) {
  std::size_t max_sessions = limits::sessions_per_connection;
  for (const auto& connection : connections_) {
    if (connection.backend == backend) {
      max_sessions = connection.max_sessions;
    }
  }
  auto& added =
      connections_.emplace_back(Connection{.backend = backend, .max_sessions = max_sessions});
  added.close = reaper_.loop().make_alarm([this, &added] { remove(added); });
  added.check_received = reaper_.loop().make_alarm([&added] { check_received(added); });
  return added;
}

// Received bytes are reported only if no command printed. Otherwise a busy command would hide one
// that hangs.
void SshPool::check_received(Connection& connection) {
  const auto session = std::ranges::find_if(connection.sessions, &PooledCommand::launched);
  if (session == connection.sessions.end()) {
    connection.bytes_read.reset();
    return;
  }
  const std::uint64_t count = connection.master->bytes_read();
  const std::uint64_t before = std::exchange(connection.bytes_read, count).value_or(count);
  connection.check_received->set(EventLoop::now() + receive_check_period);
  if (!std::exchange(connection.printed, false) && count >= before + least_received) {
    (*session)->report_activity();
  }
}

void SshPool::state_changed(Connection& connection) {
  if (connection.is(SshMaster::State::ready)) {
    recent_outcomes(connection.backend).refusal.reset();
  } else if (connection.is(SshMaster::State::failed) && is_refusal(connection.master->failure())) {
    recent_outcomes_[connection.backend] = {.refusal = connection.master->failure(),
                                            .expiry = EventLoop::now() + limits::login_pause};
  }
  connection.trusted = connection.trusted && connection.is(SshMaster::State::ready);
  for (auto* const session : connection.sessions) {
    session->proceed();
  }
  schedule_close(connection);
}

// Distrusts every connection to that machine. They share its network, and trying each would cost a
// stall.
void SshPool::distrust(Connection& connection) {
  if (!connection.trusted) {
    return;
  }
  for (auto& other : connections_) {
    if (other.backend == connection.backend) {
      other.trusted = false;
      other.master->retire();
      schedule_close(other);
    }
  }
}

void SshPool::schedule_close(Connection& connection) {
  if (connection.sessions.empty()) {
    connection.trusted = connection.trusted && connection.is(SshMaster::State::ready);
    connection.close->set(connection.trusted ? EventLoop::now() + limits::idle_link : at_once);
  }
}

void SshPool::remove(const Connection& connection) {
  connections_.remove_if([&](const Connection& other) { return &other == &connection; });
}

} // namespace holdfast
