#pragma once

#include <vector>

#include "connect/testbed.hpp"

namespace rocelab {

/// The connection from `port`, known as `own`, to the QP `peer` behind `peer_mac`.
Connection connection_to(const QpKey& peer, Mac peer_mac, const QpKey& own, const Port& port,
                         const Workload& workload);

/// A workload's messages on one QP, from `own` to `peer`.
Train train_of(const Workload& workload, const QpKey& own, const QpKey& peer, Time start);

/// A workload on a Rig's host, connected to QPs on the tester's first port. No reflex is switched
/// on. Stop the trains on its QPs before destroying it.
class Session {
 public:
  struct Qp {
    Qpn local{};
    /// Of the first request, whichever end sends it.
    Psn first_psn;
    QpKey peer;
  };

  Session(Rig& rig, const Workload& workload);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const std::vector<Qp>& qps() const { return qps_; }
  Job& job() const { return *job_; }

  /// The workload's messages, from the tester to the host.
  Train train(const Qp& qp, Time start) const;

 private:
  Port& port_;
  Workload workload_;
  std::vector<Qp> qps_;
  std::unique_ptr<Job> job_;
};

}  // namespace rocelab
