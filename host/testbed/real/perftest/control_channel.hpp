#pragma once

#include <cstdint>
#include <memory>

#include <boost/core/noncopyable.hpp>

#include "testbed/real/channel.hpp"
#include "testbed/real/io.hpp"
#include "wire/address.hpp"

namespace rocelab {

/// perftest's TCP control connection. It listens on a free port, and accepts one connection.
class ControlChannel final : public Channel, private boost::noncopyable {
 public:
  /// Throws RunError if this machine does not have the address.
  ControlChannel(Io& io, const IpAddress& address);
  ~ControlChannel() override;

  std::uint16_t port() const;
  bool connected() const;
  /// Half-closes the connection. `closed` still shows when the peer has closed its own end.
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
