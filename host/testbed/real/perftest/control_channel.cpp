#include "testbed/real/perftest/control_channel.hpp"

#include <array>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <fcntl.h>

#include "common/error.hpp"

namespace rocelab {

using boost::asio::ip::tcp;
using boost::system::error_code;

/// Shared with pending Asio handlers, which may run after the channel has been destroyed.
struct ControlChannel::Socket : std::enable_shared_from_this<Socket> {
  explicit Socket(Io& io) : acceptor(io), socket(io) {}

  void accept() {
    acceptor.async_accept(socket, [self = shared_from_this()](error_code error) {
      if (error || self->closed) return;
      self->connected = true;
      ::fcntl(self->socket.native_handle(), F_SETFD, FD_CLOEXEC);
      self->socket.set_option(tcp::no_delay(true), error);
      self->acceptor.close(error);
      self->read();
    });
  }

  void read() {
    constexpr std::size_t max_unread = std::size_t{1} << 16;
    socket.async_read_some(boost::asio::buffer(chunk),
                           [self = shared_from_this()](error_code error, std::size_t size) {
                             self->received.append(self->chunk.data(), size);
                             self->closed = error || self->received.size() > max_unread;
                             if (!self->closed) self->read();
                           });
  }

  tcp::acceptor acceptor;
  tcp::socket socket;
  std::uint16_t port = 0;
  bool connected = false;
  bool closed = false;
  std::array<char, 512> chunk{};
  std::string received;
};

ControlChannel::ControlChannel(Io& io, const IpAddress& address)
    : socket_(std::make_shared<Socket>(io)) {
  try {
    const tcp::endpoint any_port(boost::asio::ip::make_address(to_text(address)), 0);
    socket_->acceptor = tcp::acceptor(io, any_port);
    socket_->port = socket_->acceptor.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    throw RunError(
        "cannot listen on {}: {}; set tester.control to an address of this machine that the host "
        "can reach",
        to_text(address), error.code().message());
  }
  ::fcntl(socket_->acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
  socket_->accept();
}

ControlChannel::~ControlChannel() {
  error_code ignored;
  socket_->closed = true;
  socket_->acceptor.close(ignored);
  socket_->socket.close(ignored);
}

std::uint16_t ControlChannel::port() const { return socket_->port; }
bool ControlChannel::connected() const { return socket_->connected; }
bool ControlChannel::closed() const { return socket_->closed; }
std::size_t ControlChannel::available() const { return socket_->received.size(); }

void ControlChannel::stop_sending() {
  error_code ignored;
  socket_->socket.shutdown(tcp::socket::shutdown_send, ignored);
}

std::string ControlChannel::take(std::size_t size) {
  std::string taken = socket_->received.substr(0, size);
  socket_->received.erase(0, size);
  return taken;
}

void ControlChannel::send(std::string_view message) {
  error_code error;
  boost::asio::write(socket_->socket, boost::asio::buffer(message.data(), message.size()), error);
  if (error) socket_->closed = true;
}

}  // namespace rocelab
