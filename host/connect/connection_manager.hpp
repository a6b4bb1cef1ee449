#pragma once

#include <deque>
#include <map>

#include "connect/launch.hpp"
#include "wire/cm.hpp"

namespace rocelab {

/// RDMA CM with one host, on one of its port numbers. It hears nobody else.
class ConnectionManager {
 public:
  /// What is settled for one connection.
  struct Terms {
    Qpn peer_qp{};
    Psn own_first_psn;
    Psn peer_first_psn;
    std::uint32_t mtu = 0;
    std::uint8_t peer_reads = 0;
  };

  /// The workload gives the traffic class, and what the tester asks for. With `calls` the tester
  /// connects to the host, and otherwise it listens.
  ConnectionManager(Port& port, const Route& route, const Workload& workload, bool calls);
  ConnectionManager(const ConnectionManager&) = delete;
  ConnectionManager& operator=(const ConnectionManager&) = delete;

  /// One that an earlier run is unlikely to have left in use.
  std::uint16_t port_number() const { return port_number_; }

  /// Connects a QP of the tester. `prepare` is called before the host may send on it.
  Terms establish(Launch& tool, Qpn own, std::uint8_t reads,
                  const std::function<void(const Terms&)>& prepare = {});
  /// Ends the connections that the host has not.
  void disconnect();
  /// Whether the first connection has ended.
  bool first_ended() const { return first_ && links_.at(*first_).ended; }

 private:
  struct Link {
    /// The host's request or reply, and our answer to it.
    std::optional<CmMessage> heard;
    std::optional<CmMessage> answer;
    bool rejected = false;
    bool ready = false;
    bool ended = false;
  };

  Terms call(Launch& tool, CmMessage request, const std::function<void(const Terms&)>& prepare);
  Terms listen(Launch& tool, CmMessage reply, const std::function<void(const Terms&)>& prepare);
  void on_message(const CmMessage& message);
  void send(const CmMessage& message);

  Port& port_;
  Route route_;
  Workload workload_;
  bool calls_;
  std::uint32_t next_id_;
  std::uint64_t guid_;
  std::uint16_t port_number_;
  /// By the tester's id.
  std::map<std::uint32_t, Link> links_;
  std::optional<std::uint32_t> first_;
  std::deque<std::uint32_t> unanswered_;
  Subscription records_;
};

}  // namespace rocelab
