#pragma once

#include "testbed/real/cm/connection_manager.hpp"
#include "transport/requester.hpp"
#include "transport/responder.hpp"

namespace rocelab {

/// A QP of the tester that carries real data, and whose SENDs form a Channel.
class MessageQp final : public Channel, private boost::noncopyable {
 public:
  MessageQp(const Attachment& attachment, ConnectionManager& manager, const Route& route,
            std::uint8_t traffic_class, Access access);
  ~MessageQp() override;

  /// Connects through RDMA CM. `reads` is the limit on outstanding READs and atomics to offer.
  void connect(Launch& tool, std::uint8_t reads);
  /// Whether the Port records whole frames, as it does at first. If not, received data reads as
  /// zeros.
  void keep_bytes(bool keep);

  bool closed() const override;
  std::size_t available() const override { return inbox_.empty() ? 0 : inbox_.front().size(); }
  /// Takes `size` bytes of the oldest unread SEND. It discards the rest of that SEND, because later
  /// versions of perftest send longer keys.
  std::string take(std::size_t size) override;
  void send(std::string_view message) override;

  /// Posts any request, filling in its connection, PSN and start time.
  void post(Train train);
  bool idle() const { return requester_.active() == 0; }
  /// Takes the data that READs have returned so far.
  Frame take_read_data() { return std::exchange(read_data_, {}); }

 private:
  Port& port_;
  ConnectionManager& manager_;
  Connection connection_;
  Access access_;
  std::optional<Rate> rate_limit_;
  Qpn qp_;
  Psn first_psn_;
  Requester requester_;
  Responder responder_;
  /// The payloads of the SENDs that have been received and not yet taken.
  std::deque<std::string> inbox_;
  Frame read_data_;
  Subscription on_message_;
  Subscription on_response_;
};

}  // namespace rocelab
