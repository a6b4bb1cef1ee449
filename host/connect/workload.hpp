#pragma once

#include <optional>

#include "port/train.hpp"
#include "roles/requester.hpp"

namespace rocelab {

/// What an operator can ask of a host: perftest's flags.
struct Workload {
  /// perftest's Q_Key.
  static constexpr std::uint32_t qkey = 0x1111'1111;

  /// The host's role.
  Role role = Role::receiver;
  Verb verb = Verb::write;
  Service service = Service::rc;
  std::uint32_t qps = 1;
  /// For each QP.
  std::uint64_t messages = 5;
  Bytes message_size{8};
  /// The most messages left unacknowledged. Only the tester can do without.
  std::optional<std::uint32_t> depth = 128;
  std::uint32_t mtu = 1024;
  std::uint8_t traffic_class = default_traffic_class;
  unsigned timeout_code = standard_timeout_code;
  IpVersion ip = IpVersion::v4;
  std::optional<std::uint16_t> vlan;
  /// One message at a time. The receiver of a SEND or a WRITE sends each one back.
  bool latency = false;
  /// Connected through RDMA CM.
  bool cm = false;

  /// A real host cannot be told the rest, so no probe uses them. A READ's pace is its responses'.
  Pace pace;
  std::optional<Psn> first_psn;
  /// Instead of a depth: the most packets left unacknowledged.
  std::optional<std::uint32_t> window;
  /// Besides a message's last packet, each whose PSN is a multiple of this asks for an ACK.
  std::optional<std::uint32_t> ack_every;
  /// Between the starts of its QPs.
  Duration stagger{};
  /// Instead of the peer's key, and past the start of its buffer.
  std::optional<std::uint32_t> rkey;
  Bytes offset;

  bool ping_pong() const { return latency && !needs_response(verb); }
  std::uint32_t packets_per_message() const {
    return is_atomic(verb) ? 1 : packets_in(message_size, mtu);
  }
  /// Of the frames that carry its payload, on a link of this rate.
  TrainShape payload_shape(Rate line_rate) const;
};

/// What one end of a connection tells the other.
struct QpKey {
  Qpn qp{};
  /// Of the first request that this end will send.
  Psn first_psn;
  std::uint32_t rkey = 0;
  std::uint64_t address = 0;
  IpAddress ip;
  /// How many READs and atomics it takes at once.
  std::uint32_t reads = 16;
  /// Where frames for it are sent.
  Mac mac{};
  /// Under RDMA CM, each end dictates the other's first PSN.
  std::optional<Psn> expects;

  friend bool operator==(const QpKey&, const QpKey&) = default;
};

/// The tester's key for its `index`th QP. It keeps no memory, so any address and key will do.
QpKey tester_key(Qpn qp, std::size_t index, const Workload& workload, const IpAddress& ip, Mac mac);

/// The connection from the QP `own` to `peer`.
Connection connection_to(const QpKey& peer, const QpKey& own, const Workload& workload);

/// A workload's messages on one QP, from `own` to `peer`, with no window.
Train train_of(const Workload& workload, const QpKey& own, const QpKey& peer, Time start);

}  // namespace rocelab
