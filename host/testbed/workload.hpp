#pragma once

#include <optional>

#include "engine/train.hpp"
#include "traits/trait.hpp"
#include "wire/qp_key.hpp"
#include "wire/transport.hpp"

namespace rocelab {

/// The traffic that a host is asked to send or receive. Most fields match a flag of perftest.
struct Workload {
  /// perftest's Q_Key.
  static constexpr std::uint32_t qkey = 0x1111'1111;

  /// The host's role.
  Role role = Role::receiver;
  Verb verb = Verb::write;
  Service service = Service::rc;
  std::uint32_t qps = 1;
  /// The number of messages on each QP.
  std::uint64_t messages = 5;
  Bytes message_size{8};
  /// The maximum number of unacknowledged messages. Only the tester can run with no limit.
  std::optional<std::uint32_t> depth = 128;
  std::uint32_t mtu = 1024;
  std::uint8_t traffic_class = default_traffic_class;
  /// The local ACK timeout, which is 4.096 us times 2 to this power.
  unsigned timeout_code = standard_timeout_code;
  IpVersion ip = IpVersion::v4;
  std::optional<std::uint16_t> vlan;
  /// A latency test sends one message at a time. The receiver echoes each SEND or WRITE.
  bool latency = false;
  /// Whether the QPs are connected through RDMA CM.
  bool cm = false;

  /// A real host cannot be given this field or those below, so no probe uses them. For READs, the
  /// pace applies to the responses.
  Pace pace;
  std::optional<Psn> first_psn;
  /// The maximum number of unacknowledged packets. It replaces `depth`.
  std::optional<std::uint32_t> window;
  /// Sets AckReq on each packet whose PSN is a multiple of this, as well as on a message's last.
  std::optional<std::uint32_t> ack_every;
  /// The delay from the start of one QP to the start of the next.
  Duration stagger{};
  /// `rkey` replaces the peer's R_Key, and `offset` is added to the address of the peer's buffer.
  std::optional<std::uint32_t> rkey;
  Bytes offset;

  /// Whether the receiver answers each message with one of its own.
  bool ping_pong() const { return latency && !needs_response(verb); }
  std::uint32_t packets_per_message() const {
    return is_atomic(verb) ? 1 : packets_in(message_size, mtu);
  }
  /// Returns the sizes and spacing of the frames that carry the payload, on a link of this rate.
  TrainShape payload_shape(Rate line_rate) const;
};

/// Returns the connection details of the tester's QP number `index`. The tester has no memory
/// behind its QPs, so the buffer address and R_Key are arbitrary.
QpKey tester_key(Qpn qp, std::size_t index, const Workload& workload, const IpAddress& ip, Mac mac);

/// Returns the settings of the connection from the QP `own` to `peer`.
Connection connection_to(const QpKey& peer, const QpKey& own, const Workload& workload);

/// Returns a train that sends the workload's messages from `own` to `peer`. It sets no window.
Train train_of(const Workload& workload, const QpKey& own, const QpKey& peer, Time start);

}  // namespace rocelab
