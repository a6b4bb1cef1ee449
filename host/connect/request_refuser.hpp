#pragma once

#include <deque>
#include <map>

#include "connect/workload.hpp"
#include "port/port.hpp"

namespace rocelab {

/// Ends a real sender from the wire. While perftest sends, it reads nothing from its TCP
/// connection, but a fatal NAK fails its QP and makes it exit. A NAK must name a packet that is
/// still unacknowledged, so this remembers the sender's latest requests.
class RequestRefuser {
 public:
  /// `route` leads to the host. Its QP `own[i]` is connected to `peers[i]`.
  RequestRefuser(Port& port, const Route& route, std::uint8_t traffic_class,
                 const std::vector<QpKey>& own, const std::vector<QpKey>& peers);

  /// Answers each of the latest requests with a NAK for a remote operational error.
  void refuse();

 private:
  struct Ends {
    Qpn host_qp{};
    IpAddress peer_address;
  };

  void on_record(const Record& record);

  Port& port_;
  Route route_;
  std::uint8_t traffic_class_;
  /// By the peer's QP, which is what a request names.
  std::map<Qpn, Ends> ends_;
  std::deque<std::pair<const Ends*, Psn>> latest_;
  Subscription records_;
};

}  // namespace rocelab
