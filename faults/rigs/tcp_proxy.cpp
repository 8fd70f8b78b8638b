#include "faults/rigs/tcp_proxy.hpp"

#include "protocol/base/limits.hpp"

#include <array>
#include <cerrno>
#include <vector>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace holdfast::rigs {
namespace {

struct Loopback {
  explicit Loopback(std::uint16_t port)
      : address{
            .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}} {}
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&address); }

  sockaddr_in address;
  socklen_t size = sizeof address;
};

struct UnixAddress {
  explicit UnixAddress(const std::filesystem::path& path) {
    path.native().copy(std::data(address.sun_path), sizeof address.sun_path - 1);
  }
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX};
  socklen_t size = sizeof address;
};

template <class Value> void set_option(const Fd& socket, int level, int name, Value value) {
  ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

Fd tcp_socket() {
  Fd socket(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)));
  // Without TCP_NODELAY, small messages wait 40 ms. Accepted sockets inherit the option.
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  return socket;
}

Fd bound_socket(std::uint16_t port) {
  auto socket = tcp_socket();
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  Loopback place(port);
  checked(::bind(socket.get(), place.get(), place.size));
  return socket;
}

Fd unix_socket() {
  return Fd(checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)));
}

template <class Address> Fd connected(Fd socket, Address target) {
  const bool begun =
      ::connect(socket.get(), target.get(), target.size) == 0 || errno == EINPROGRESS;
  return begun ? std::move(socket) : Fd();
}

} // namespace

Fd unix_listener(const std::filesystem::path& path) {
  auto socket = unix_socket();
  UnixAddress place(path);
  checked(::bind(socket.get(), place.get(), place.size));
  checked(::listen(socket.get(), SOMAXCONN));
  return socket;
}

ReservedPort::ReservedPort() : socket_(bound_socket(0)) {
  Loopback place(0);
  checked(::getsockname(socket_.get(), place.get(), &place.size));
  number_ = ntohs(place.address.sin_port);
}

// A socket that was bound to a port by number keeps that port while it is not listening.
TcpProxy::TcpProxy(std::uint16_t target_port)
    : target_port_(target_port), port_(ReservedPort().number()), listener_(bound_socket(port_)),
      wake_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) {
  checked(::listen(listener_.get(), SOMAXCONN));
  thread_ = std::thread([this] { serve(); });
}

TcpProxy::TcpProxy(std::filesystem::path socket, std::filesystem::path target_socket)
    : socket_(std::move(socket)), target_socket_(std::move(target_socket)),
      listener_(unix_listener(socket_)), wake_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))),
      thread_([this] { serve(); }) {}

TcpProxy::~TcpProxy() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake();
  thread_.join();
}

void TcpProxy::reset() {
  const std::lock_guard lock(mutex_);
  for (const auto& connection : connections_) {
    set_option(connection.client.source, SOL_SOCKET, SO_LINGER, linger{1, 0});
    set_option(connection.server.source, SOL_SOCKET, SO_LINGER, linger{1, 0});
  }
  connections_.clear();
  wake();
}

void TcpProxy::refuse() {
  {
    const std::lock_guard lock(mutex_);
    listen(false);
  }
  reset();
}

void TcpProxy::stall_open_connections() {
  const std::lock_guard lock(mutex_);
  hold(true, true);
}

void TcpProxy::hold_replies() {
  const std::lock_guard lock(mutex_);
  hold(false, true);
}

void TcpProxy::heal() {
  set(false, false);
}

void TcpProxy::set(bool refusing, bool stalled) {
  const std::lock_guard lock(mutex_);
  stalled_ = stalled;
  listen(!refusing);
  hold(stalled, stalled);
}

void TcpProxy::forget_open_connections() {
  const std::lock_guard lock(mutex_);
  for (auto& connection : connections_) {
    connection.forgotten = true;
  }
  hold(true, true);
}

void TcpProxy::throttle(std::size_t rate) {
  const std::lock_guard lock(mutex_);
  limiter_.set_rate(rate);
  wake();
}

void TcpProxy::delay(Duration one_way) {
  const std::lock_guard lock(mutex_);
  limiter_.set_delay(one_way);
}

void TcpProxy::listen(bool listening) {
  // Don't shut the listener down twice, or every socket that it accepts later is shut down too.
  if (std::exchange(refusing_, !listening) == !listening) {
    return;
  }
  if (!socket_.empty()) {
    // A Unix socket that was shut down can't listen again, so it is moved out of the way.
    const auto aside = socket_.native() + ".aside";
    if (listening) {
      ::rename(aside.c_str(), socket_.c_str());
    } else {
      ::rename(socket_.c_str(), aside.c_str());
    }
  } else if (listening) {
    checked(::listen(listener_.get(), SOMAXCONN));
  } else {
    ::shutdown(listener_.get(), SHUT_RD);
  }
}

std::size_t TcpProxy::open_connections() const {
  const std::lock_guard lock(mutex_);
  return connections_.size();
}

std::size_t TcpProxy::connections_ever() const {
  const std::lock_guard lock(mutex_);
  return accepted_;
}

void TcpProxy::serve() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    accept();
    connections_.remove_if([this](Connection& connection) {
      // `docker exec` ends its input by closing one direction, and then waits for the output.
      if (!forward(connection.client, connection.server.source)) {
        connection.client.ended = true;
        ::shutdown(connection.server.source.get(), SHUT_WR);
      }
      return !forward(connection.server, connection.client.source);
    });
    wait_for_traffic(lock);
  }
}

void TcpProxy::wait_for_traffic(std::unique_lock<std::mutex>& lock) {
  std::vector<pollfd> waits{{wake_.get(), POLLIN}, {refusing_ ? -1 : listener_.get(), POLLIN}};
  Duration longest = std::chrono::hours{1};
  const auto add = [&](const Flow& flow, const Fd& sink) {
    if (flow.held || flow.ended) {
      return;
    }
    if (!flow.unsent.empty()) {
      waits.push_back({sink.get(), POLLOUT});
      return;
    }
    if (!flow.drained && limiter_.room(flow.queued) > 0) {
      waits.push_back({flow.source.get(), POLLIN});
    }
    longest = std::min(longest, limiter_.time_to_next(flow.queued).value_or(longest));
  };
  for (const auto& connection : connections_) {
    add(connection.client, connection.server.source);
    add(connection.server, connection.client.source);
  }
  lock.unlock();
  ::poll(waits.data(), waits.size(),
         static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(longest).count()));
  eventfd_t wakes = 0;
  ::eventfd_read(wake_.get(), &wakes);
  lock.lock();
}

void TcpProxy::accept() {
  Fd client(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!client) {
    return;
  }
  ++accepted_;
  if (Fd server = socket_.empty() ? connected(tcp_socket(), Loopback(target_port_))
                                  : connected(unix_socket(), UnixAddress(target_socket_))) {
    connections_.push_back({{.source = std::move(client), .held = stalled_},
                            {.source = std::move(server), .held = stalled_}});
  }
}

/// Moves what it can from the flow to `sink`. Returns false once either end has closed.
bool TcpProxy::forward(Flow& flow, const Fd& sink) {
  if (flow.held || flow.ended) {
    return true;
  }
  if (flow.unsent.empty()) {
    if (const std::size_t room = limiter_.room(flow.queued); room > 0 && !flow.drained) {
      std::array<char, limits::read_bytes> bytes; // NOLINT(*-member-init): `read` fills it.
      const auto got = ::read(flow.source.get(), bytes.data(), std::min(room, bytes.size()));
      if (got > 0) {
        limiter_.send(flow.queued, {bytes.data(), static_cast<std::size_t>(got)});
      }
      flow.drained = got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR);
    }
    flow.unsent = limiter_.take_arrived(flow.queued);
  }
  if (!flow.unsent.empty()) {
    const auto sent = ::send(sink.get(), flow.unsent.data(), flow.unsent.size(), MSG_NOSIGNAL);
    if (sent < 0) {
      return errno == EAGAIN;
    }
    flow.unsent.erase(0, static_cast<std::size_t>(sent));
  }
  return !flow.drained || !flow.queued.empty() || !flow.unsent.empty();
}

void TcpProxy::hold(bool requests, bool replies) {
  for (auto& connection : connections_) {
    connection.client.held = requests || connection.forgotten;
    connection.server.held = replies || connection.forgotten;
  }
  wake();
}

void TcpProxy::wake() const {
  ::eventfd_write(wake_.get(), 1);
}

} // namespace holdfast::rigs
