#pragma once

#include <deque>
#include <map>

#include "testbed/real/launch.hpp"
#include "wire/cm.hpp"

namespace rocelab {

/// The tester's side of RDMA CM with one host on one service port. Other hosts are ignored.
class ConnectionManager : private boost::noncopyable {
 public:
  /// The parameters negotiated for one connection.
  struct Parameters {
    Qpn peer_qp{};
    Psn own_first_psn;
    Psn peer_first_psn;
    std::uint32_t mtu = 0;
  };
  using Prepare = std::function<void(const Parameters&)>;

  /// The workload supplies the traffic class and the tester's requested parameters. If
  /// `is_active_side`, the tester connects to the host; otherwise it listens.
  ConnectionManager(Port& port, const Route& route, const Workload& workload, bool is_active_side);

  /// The service port. It is random, so that an earlier run is unlikely to have left it in use.
  std::uint16_t port_number() const { return port_number_; }

  /// Connects the tester's QP `own`, and waits for the host's `tool` to do its part. `reads` is the
  /// limit on outstanding READs and atomics to offer. `prepare` is called before the host may send.
  Parameters establish(Launch& tool, Qpn own, std::uint8_t reads, const Prepare& prepare = {});
  /// Disconnects the connections that the host has not already ended.
  void disconnect();
  /// Whether the first connection has ended.
  bool first_ended() const {
    return first_connection_id_ && connections_.at(*first_connection_id_).ended;
  }

 private:
  /// The CM state of one connection.
  struct CmConnection {
    /// The host's REQ or REP.
    std::optional<CmMessage> received;
    /// The tester's answer to `received`.
    std::optional<CmMessage> answer;
    /// Whether the host has sent a REJ.
    bool rejected = false;
    /// Whether the host has sent an RTU.
    bool ready = false;
    /// Whether the host has sent a DREQ or a DREP.
    bool ended = false;
  };

  Parameters connect(Launch& tool, CmMessage request, const Prepare& prepare);
  Parameters listen(Launch& tool, CmMessage reply, const Prepare& prepare);
  void on_message(const CmMessage& message);
  void send(const CmMessage& message);

  Port& port_;
  Route route_;
  Workload workload_;
  bool is_active_side_;
  /// The tester's next communication ID. It starts at a random value.
  std::uint32_t next_id_;
  std::uint64_t guid_;
  std::uint16_t port_number_;
  /// Keyed by the tester's communication ID.
  std::map<std::uint32_t, CmConnection> connections_;
  std::optional<std::uint32_t> first_connection_id_;
  /// The connections whose REQ has arrived, and has not been answered with a REP yet.
  std::deque<std::uint32_t> unanswered_ids_;
  Subscription subscription_;
};

}  // namespace rocelab
