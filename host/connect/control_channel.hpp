#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "connect/io.hpp"
#include "wire/address.hpp"

namespace rocelab {

/// Listens on a free TCP port for one connection, and gathers what it sends while the Loop runs.
class ControlChannel {
 public:
  /// Throws RunError if this machine does not have the address.
  ControlChannel(Io& io, const IpAddress& address);
  ControlChannel(const ControlChannel&) = delete;
  ControlChannel& operator=(const ControlChannel&) = delete;
  ~ControlChannel();

  std::uint16_t port() const;
  bool connected() const;
  bool closed() const;
  std::size_t available() const;

  /// Takes this many of the bytes available.
  std::string take(std::size_t size);
  /// In one write, as perftest needs. A failure shows as `closed`.
  void send(std::string_view message);

 private:
  struct Socket;
  std::shared_ptr<Socket> socket_;
};

}  // namespace rocelab
