#pragma once

#include <deque>
#include <map>

#include "engine/port.hpp"
#include "testbed/workload.hpp"

namespace rocelab {

/// Stops a real sender by sending it NAKs. perftest does not read its TCP connection while sending,
/// but a fatal NAK fails its QP and makes it exit. A NAK must name an unacknowledged packet, so
/// this class remembers the sender's latest requests.
class RequestRefuser {
 public:
  /// `route` leads to the host. Its QP `host_keys[i]` is connected to `peers[i]`.
  RequestRefuser(Port& port, const Route& route, std::uint8_t traffic_class,
                 const std::vector<QpKey>& host_keys, const std::vector<QpKey>& peers);

  /// Answers each of the latest requests with a NAK for a remote operational error.
  void refuse();

 private:
  /// What a NAK needs: its destination QP, and its source address.
  struct Ends {
    Qpn host_qp{};
    IpAddress peer_address;
  };

  void on_record(const Record& record);

  Port& port_;
  Route route_;
  std::uint8_t traffic_class_;
  /// Keyed by the peer's QP, which is a request's destination.
  std::map<Qpn, Ends> ends_;
  std::deque<std::pair<const Ends*, Psn>> recent_requests_;
  Subscription subscription_;
};

}  // namespace rocelab
