#pragma once

#include <cstdint>
#include <memory>

#include "connect/channel.hpp"
#include "connect/io.hpp"
#include "wire/address.hpp"

namespace rocelab {

/// Listens on a free TCP port for one connection.
class ControlChannel final : public Channel {
 public:
  /// Throws RunError if this machine does not have the address.
  ControlChannel(Io& io, const IpAddress& address);
  ControlChannel(const ControlChannel&) = delete;
  ControlChannel& operator=(const ControlChannel&) = delete;
  ~ControlChannel() override;

  std::uint16_t port() const;
  bool connected() const;
  /// The peer reads an end of file, and `closed` goes on to show when it has closed its own end.
  void stop_sending();
  bool closed() const override;
  std::size_t available() const override;
  std::string take(std::size_t size) override;
  void send(std::string_view message) override;

 private:
  struct Socket;
  std::shared_ptr<Socket> socket_;
};

}  // namespace rocelab
