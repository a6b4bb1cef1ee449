#pragma once

#include "connect/host.hpp"
#include "roles/responder.hpp"

namespace rocelab {

struct EndpointOptions {
  Personality personality;
  /// Empty is by reflex wherever that will do.
  std::optional<Answering> answering;
  /// For the payload that each QP sends as receiver: READ responses, and a ping-pong's echoes.
  std::optional<Rate> reply_limit;
  /// As Requester's.
  std::function<Duration()> lag;
  /// A simulated device has random keys, and noise on its delays.
  std::optional<Random> random;
  Duration jitter{};
};

/// A NIC made of the roles on a Port: the tester as sender or receiver, or a simulated device. It
/// must outlive its jobs.
class Endpoint {
 public:
  /// Throws RunError if the Port cannot be as quick as the personality.
  Endpoint(Port& port, EndpointOptions options);

  std::unique_ptr<Job> start(const Workload& workload, const IpAddress& address);
  Responder& responder() { return responder_; }

  /// Whether the host must answer for the receiver of this workload.
  static bool needs_host(const Workload& workload, const EndpointOptions& options);

 private:
  class Work;

  Jitter fork_jitter();

  Port& port_;
  EndpointOptions options_;
  Requester requester_;
  Responder responder_;
  std::size_t opened_ = 0;
};

}  // namespace rocelab
