#include "faults/rigs/tcp_proxy.hpp"

#include "actors/real/io/streams.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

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

template <class Value> void set_option(const Fd& socket, int level, int name, Value value) {
  ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

Fd tcp_socket() {
  Fd socket(checked(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)));
  // Without it, small messages wait 40 ms. Accepted sockets inherit it.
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

} // namespace

std::uint16_t free_port() {
  Loopback place(0);
  checked(::getsockname(bound_socket(0).get(), place.get(), &place.size));
  return ntohs(place.address.sin_port);
}

// A socket that was bound to a port by number keeps that port while it is not listening.
TcpProxy::TcpProxy(std::uint16_t target_port)
    : target_port_(target_port), port_(free_port()), listener_(bound_socket(port_)),
      wake_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) {
  heal();
  thread_ = std::thread([this] { serve(); });
}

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
  for (const auto& link : links_) {
    set_option(link.client.source, SOL_SOCKET, SO_LINGER, linger{1, 0});
    set_option(link.server.source, SOL_SOCKET, SO_LINGER, linger{1, 0});
  }
  links_.clear();
  wake();
}

void TcpProxy::refuse() {
  {
    const std::lock_guard lock(mutex_);
    refusing_ = true;
    ::shutdown(listener_.get(), SHUT_RD);
  }
  reset();
}

void TcpProxy::stall() {
  const std::lock_guard lock(mutex_);
  stalled_ = true;
  hold(true, true);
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
  const std::lock_guard lock(mutex_);
  refusing_ = false;
  stalled_ = false;
  checked(::listen(listener_.get(), SOMAXCONN));
  hold(false, false);
}

std::size_t TcpProxy::open_connections() const {
  const std::lock_guard lock(mutex_);
  return links_.size();
}

std::size_t TcpProxy::connections_ever() const {
  const std::lock_guard lock(mutex_);
  return accepted_;
}

void TcpProxy::serve() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    accept();
    links_.remove_if([](Link& link) {
      return !forward(link.client, link.server.source) || !forward(link.server, link.client.source);
    });
    wait_for_traffic(lock);
  }
}

void TcpProxy::wait_for_traffic(std::unique_lock<std::mutex>& lock) {
  std::vector<pollfd> waits{{wake_.get(), POLLIN}, {refusing_ ? -1 : listener_.get(), POLLIN}};
  const auto add = [&](const Flow& flow, const Fd& sink) {
    if (!flow.held) {
      waits.push_back(flow.unsent.empty() ? pollfd{flow.source.get(), POLLIN}
                                          : pollfd{sink.get(), POLLOUT});
    }
  };
  for (const auto& link : links_) {
    add(link.client, link.server.source);
    add(link.server, link.client.source);
  }
  lock.unlock();
  ::poll(waits.data(), waits.size(), -1);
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
  auto server = tcp_socket();
  Loopback target(target_port_);
  if (::connect(server.get(), target.get(), target.size) == 0 || errno == EINPROGRESS) {
    links_.push_back({{.source = std::move(client), .held = stalled_},
                      {.source = std::move(server), .held = stalled_}});
  }
}

/// False once either end has closed.
bool TcpProxy::forward(Flow& flow, const Fd& sink) {
  if (flow.held) {
    return true;
  }
  if (flow.unsent.empty()) {
    const auto bytes = read_some(flow.source.get());
    if (!bytes || bytes->empty()) {
      return bytes.has_value();
    }
    flow.unsent = *bytes;
  }
  const auto sent = ::send(sink.get(), flow.unsent.data(), flow.unsent.size(), MSG_NOSIGNAL);
  if (sent < 0) {
    return errno == EAGAIN;
  }
  flow.unsent.erase(0, static_cast<std::size_t>(sent));
  return true;
}

void TcpProxy::hold(bool requests, bool replies) {
  for (auto& link : links_) {
    link.client.held = requests;
    link.server.held = replies;
  }
  wake();
}

void TcpProxy::wake() const {
  ::eventfd_write(wake_.get(), 1);
}

} // namespace holdfast::rigs
