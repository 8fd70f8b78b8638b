#pragma once

#include "actors/real/io/fd.hpp"

#include <cstdint>
#include <filesystem>
#include <list>
#include <mutex>
#include <thread>

namespace holdfast::rigs {

/// A loopback port that nothing listens on just now.
std::uint16_t free_port();

/// A non-blocking Unix socket that listens at `path`.
Fd unix_listener(const std::filesystem::path& path);

/// Forwards a loopback port to another on a thread of its own, and plays a bad network on request.
class TcpProxy {
public:
  explicit TcpProxy(std::uint16_t target_port);
  /// The same between Unix sockets, for a service that other users must not reach through it.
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
  /// Ends all of the above. Bytes that were held back are delivered.
  void heal();
  /// Whether new connections are refused, and whether all stand still. Resets nothing.
  void set(bool refusing, bool stalled);
  /// No byte moves again on the connections that are open now, even after `heal`.
  void forget_open_connections();

  [[nodiscard]] std::size_t open_connections() const;
  [[nodiscard]] std::size_t connections_ever() const;

private:
  /// One direction of a connection, named after the socket that it reads.
  struct Flow {
    Fd source;
    std::string unsent;
    bool held = false;
    /// The socket that it reads has nothing more to say.
    bool ended = false;
  };
  struct Link {
    Flow client;
    Flow server;
    bool forgotten = false;
  };

  void listen(bool listening);
  void serve();
  void wait_for_traffic(std::unique_lock<std::mutex>& lock);
  void accept();
  static bool forward(Flow& flow, const Fd& sink);
  void hold(bool requests, bool replies);
  void wake() const;

  std::uint16_t target_port_ = 0;
  std::uint16_t port_ = 0;
  std::filesystem::path socket_;
  std::filesystem::path target_socket_;
  Fd listener_;
  Fd wake_;
  mutable std::mutex mutex_;
  std::list<Link> links_;
  std::size_t accepted_ = 0;
  bool refusing_ = false;
  bool stalled_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

} // namespace holdfast::rigs
