#pragma once

#include "actors/platform/io/fd.hpp"
#include "faults/rigs/rate_limiter.hpp"

#include <cstdint>
#include <filesystem>
#include <list>
#include <mutex>
#include <thread>

namespace holdfast::rigs {

/// A loopback port that nothing listens on. While this lives, the system gives the port to nobody
/// else, but a server that sets `SO_REUSEADDR` can bind it by its number.
class ReservedPort {
public:
  ReservedPort();
  [[nodiscard]] std::uint16_t number() const { return number_; }

private:
  Fd socket_;
  std::uint16_t number_ = 0;
};

/// A non-blocking Unix socket that listens at `path`.
Fd unix_listener(const std::filesystem::path& path);

/// Forwards a loopback port to another on a thread of its own, and plays a bad network on request.
class TcpProxy {
public:
  explicit TcpProxy(std::uint16_t target_port);
  /// Forwards between Unix sockets, for a service that other users must not reach through the
  /// proxy.
  TcpProxy(std::filesystem::path socket, std::filesystem::path target_socket);
  TcpProxy(const TcpProxy&) = delete;
  TcpProxy& operator=(const TcpProxy&) = delete;
  ~TcpProxy();

  [[nodiscard]] std::uint16_t port() const { return port_; }

  /// Resets the open connections. New ones are accepted as before.
  void reset();
  /// Resets the open connections, and refuses new ones until `heal`.
  void refuse();
  /// No byte moves on the connections that are open now, and neither end is told. New ones work.
  void stall_open_connections();
  /// On the connections that are open now, requests arrive and answers don't.
  void hold_replies();
  /// Ends any refusal, stall or hold. Bytes that were held back are delivered.
  void heal();
  /// Sets whether new connections are refused, and whether all connections stall. Resets none.
  void set(bool refusing, bool stalled);
  /// No byte moves again on the connections that are open now, even after `heal`.
  void forget_open_connections();
  /// All connections share this many bytes a second, in both directions, and queue for them. Zero
  /// ends that; `heal` does not.
  void throttle(std::size_t rate);
  /// Bytes take this long to cross, in each direction. Connecting takes no longer than before.
  void delay(Duration one_way);

  [[nodiscard]] std::size_t open_connections() const;
  [[nodiscard]] std::size_t connections_ever() const;

private:
  /// One direction of a connection, named after the socket that it reads.
  struct Flow {
    Fd source;
    /// Bytes that have been read: `queued` wait in the rate limiter, and `unsent` wait for the
    /// sink.
    RateLimiter::Queue queued;
    std::string unsent;
    /// The source has ended, which the sink learns after the last byte.
    bool drained = false;
    bool held = false;
    /// The end has been passed on to the sink, so this direction is finished.
    bool ended = false;
  };
  struct Connection {
    Flow client;
    Flow server;
    bool forgotten = false;
  };

  void listen(bool listening);
  void serve();
  void wait_for_traffic(std::unique_lock<std::mutex>& lock);
  void accept();
  bool forward(Flow& flow, const Fd& sink);
  void hold(bool requests, bool replies);
  void wake() const;

  std::uint16_t target_port_ = 0;
  std::uint16_t port_ = 0;
  std::filesystem::path socket_;
  std::filesystem::path target_socket_;
  Fd listener_;
  Fd wake_;
  mutable std::mutex mutex_;
  std::list<Connection> connections_;
  RateLimiter limiter_;
  std::size_t accepted_ = 0;
  bool refusing_ = false;
  bool stalled_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

} // namespace holdfast::rigs
