#include "actors/real/process/ssh_pool.hpp"

#include "actors/real/process/ssh_master.hpp"
#include "protocol/model/limits.hpp"

#include <algorithm>

namespace holdfast {

struct SshPool::Connection {
  BackendAddress backend;
  std::size_t seats = limits::sessions_per_connection;
  bool trusted = true;
  std::vector<Session*> sessions;
  std::unique_ptr<SshMaster> master;
  std::unique_ptr<Alarm> close;

  [[nodiscard]] bool is(SshMaster::State state) const { return master->state() == state; }
};

/// One command: it waits for its connection, and then is an ssh client of that master.
class SshPool::Session final : public Process {
public:
  Session(SshPool& pool, Command command, ProcessListener listener)
      : pool_(pool), command_(std::move(command)),
        listener_(std::make_shared<const ProcessListener>(std::move(listener))),
        connection_(&pool.connection_with_room(command_.target.backend)),
        seats_at_start_(connection_->seats) {
    connection_->sessions.push_back(this);
    connection_->close->cancel();
    proceed();
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override {
    // The socket of a master whose link has stalled still takes commands, and never answers.
    if (!heard_ && EventLoop::now() - started_ > limits::shortest_stall) {
      distrust();
    }
    ssh_.reset();
    leave();
  }

  void write(std::string bytes) override {
    if (ssh_) {
      ssh_->write(std::move(bytes));
    } else if (connection_ != nullptr) {
      command_.input += bytes;
    }
  }

  void distrust() override {
    if (connection_ != nullptr) {
      pool_.distrust(*connection_);
    }
  }

  /// Acts on the state of the connection. Calls no listener.
  void proceed() {
    if (connection_->is(SshMaster::State::ready)) {
      launch();
    } else if (connection_->is(SshMaster::State::failed)) {
      report_failure_ = pool_.reaper_.loop().make_alarm(
          [this, exit = connection_->master->failure()] { exited(exit); });
      report_failure_->set(at_once);
    }
  }

private:
  void launch() {
    auto launch = ssh_launch(
        transport_argv(command_.target.backend, command_.python, connection_->master->options()));
    launch.input = std::move(command_.input);
    launch.input_stays_open = command_.wire == Wire::stream;
    const auto on_stdout = [this, listener = listener_](std::string bytes) {
      heard_ = true;
      listener->on_stdout(std::move(bytes));
    };
    ssh_.emplace(pool_.reaper_, launch,
                 ProcessListener{on_stdout, [this](CommandExit exit) { exited(std::move(exit)); }});
  }

  void exited(CommandExit exit) {
    // Past the server's `MaxSessions` ssh has opened a connection of its own: right, but slow.
    if (exit.errors.find("Session open refused by peer") != std::string::npos) {
      for (auto& connection : pool_.connections_) {
        if (connection.backend == command_.target.backend) {
          connection.seats = std::clamp<std::size_t>(seats_at_start_ / 2, 1, connection.seats);
        }
      }
    }
    leave();
    const auto listener = listener_;
    listener->on_exit(std::move(exit));
  }

  void leave() {
    if (auto* const connection = std::exchange(connection_, nullptr)) {
      std::erase(connection->sessions, this);
      pool_.review(*connection);
    }
  }

  SshPool& pool_;
  Command command_;
  std::shared_ptr<const ProcessListener> listener_;
  /// Null once the command has ended.
  Connection* connection_;
  std::size_t seats_at_start_;
  Time started_ = EventLoop::now();
  bool heard_ = false;
  std::optional<Child> ssh_;
  std::unique_ptr<Alarm> report_failure_;
};

SshPool::SshPool(Reaper& reaper) : reaper_(reaper) {}

SshPool::~SshPool() = default;

std::unique_ptr<Process> SshPool::start(Command command, ProcessListener listener) {
  return std::make_unique<Session>(*this, std::move(command), std::move(listener));
}

SshPool::Connection& SshPool::connection_with_room(const BackendAddress& backend) {
  std::size_t seats = limits::sessions_per_connection;
  for (auto& connection : connections_) {
    if (connection.backend == backend) {
      if (connection.trusted && connection.sessions.size() < connection.seats) {
        return connection;
      }
      seats = connection.seats;
    }
  }
  auto& added = connections_.emplace_back(Connection{.backend = backend, .seats = seats});
  added.close = reaper_.loop().make_alarm([this, &added] { remove(added); });
  added.master =
      std::make_unique<SshMaster>(reaper_, backend, [this, &added] { state_changed(added); });
  return added;
}

void SshPool::state_changed(Connection& connection) {
  connection.trusted = connection.trusted && connection.is(SshMaster::State::ready);
  for (auto* const session : connection.sessions) {
    session->proceed();
  }
  review(connection);
}

// The others to that machine share its network, and finding out one by one costs a stall each.
void SshPool::distrust(Connection& connection) {
  if (!connection.trusted) {
    return;
  }
  for (auto& other : connections_) {
    if (other.backend == connection.backend) {
      other.trusted = false;
      review(other);
    }
  }
}

void SshPool::review(Connection& connection) {
  if (connection.sessions.empty()) {
    connection.trusted = connection.trusted && connection.is(SshMaster::State::ready);
    connection.close->set(connection.trusted ? EventLoop::now() + limits::idle_link : at_once);
  }
}

void SshPool::remove(const Connection& connection) {
  connections_.remove_if([&](const Connection& other) { return &other == &connection; });
}

} // namespace holdfast
