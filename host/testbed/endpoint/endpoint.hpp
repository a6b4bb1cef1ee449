#pragma once

#include "mechanisms/models.hpp"
#include "testbed/host.hpp"
#include "transport/requester.hpp"
#include "transport/responder.hpp"

namespace rocelab {

struct EndpointOptions {
  Personality personality;
  /// Whether the engine's reflexes or the host software answer requests. If it is empty, reflexes
  /// answer wherever they can.
  std::optional<Answering> answering;
  /// The rate limit on the payload that each QP sends as a receiver: READ responses, and a
  /// ping-pong's echoes.
  std::optional<Rate> reply_limit;
  /// Returns the engine's current timestamp error. It is passed on to the Requester.
  std::function<Duration()> lag;
  /// Set for a simulated device, which has random PSNs, R_Keys and addresses, and `jitter` on its
  /// delays.
  std::optional<Random> random;
  Duration jitter{};
};

/// An RDMA NIC, made of a Requester and a Responder on one Port. It is either the tester as a
/// sender or receiver, or a simulated device. It must outlive its jobs.
class Endpoint {
 public:
  /// Throws RunError if the personality has a delay that is shorter than the Port can achieve.
  Endpoint(Port& port, EndpointOptions options);

  /// Opens the workload's QPs, at the local IP address `address`.
  std::unique_ptr<Job> start(const Workload& workload, const IpAddress& address);
  Responder& responder() { return responder_; }

  /// Whether the host software must answer this workload's requests, because reflexes cannot.
  static bool needs_host(const Workload& workload, const EndpointOptions& options);

 private:
  class EndpointJob;

  Jitter fork_jitter();

  Port& port_;
  EndpointOptions options_;
  NicBehaviour behaviour_;
  Requester requester_;
  Responder responder_;
  /// Counted over all jobs, so that each QP gets its own R_Key and buffer address.
  std::size_t qps_opened_ = 0;
};

}  // namespace rocelab
