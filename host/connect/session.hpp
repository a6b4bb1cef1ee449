#pragma once

#include <vector>

#include "connect/testbed.hpp"

namespace rocelab {

/// A workload on a Rig's host, connected to QPs on the tester's first port. No reflex is switched
/// on. The workload is put on the Rig's network. Stop the trains on its QPs before destroying it.
class Session {
 public:
  struct Qp {
    Qpn local{};
    /// Of the first request, whichever end sends it.
    Psn first_psn;
    QpKey peer;
  };

  /// `addresses` says which of the tester's each QP has. Those that it leaves out have the first.
  Session(Rig& rig, const Workload& workload, const std::vector<std::size_t>& addresses = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const std::vector<Qp>& qps() const { return qps_; }
  Job& job() const { return *job_; }

  /// The workload's messages, from the tester to the host.
  Train train(const Qp& qp, Time start) const;
  /// A packet of the QP for the Port to send as a raw frame. It gets its destination, and its
  /// traffic class unless it has one.
  Frame frame(const Qp& qp, Packet packet) const;
  void acknowledge(const Qp& qp, Psn psn, Time at) const;

 private:
  Port& port_;
  Workload workload_;
  std::vector<Qp> qps_;
  std::unique_ptr<Job> job_;
};

}  // namespace rocelab
