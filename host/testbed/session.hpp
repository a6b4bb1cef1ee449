#pragma once

#include <vector>

#include "testbed/testbed.hpp"

namespace rocelab {

/// Starts a workload on a Rig's first host, and connects it to new QPs on the tester's first port.
/// The workload takes the IP version, VLAN and DSCP that the bench requires, and the nearest MTU
/// that the device has.
///
/// No reflex is enabled, so the tester sends only what the caller asks for. Stop any trains on
/// these QPs before destroying the Session.
class Session : private boost::noncopyable {
 public:
  struct Qp {
    Qpn local{};
    /// The PSN of the first request, whichever end sends it.
    Psn first_psn;
    QpKey peer;
  };

  /// QP `i` uses the tester's IP address number `addresses[i]`. QPs past the end of that list use
  /// the tester's first address.
  Session(Rig& rig, const Workload& workload, const std::vector<std::size_t>& addresses = {});
  ~Session();

  const std::vector<Qp>& qps() const { return qps_; }
  const Workload& workload() const { return workload_; }
  Job& job() const { return *job_; }

  /// Returns a train that sends the workload's messages from the tester to the host.
  Train train(const Qp& qp, Time start) const;
  /// Builds a raw frame for `Port::send`. The packet gets the QP's destination, and also the QP's
  /// traffic class if its own is 0.
  Frame frame(const Qp& qp, Packet packet) const;
  /// Sends an ACK for `psn` at the time `at`.
  void acknowledge(const Qp& qp, Psn psn, Time at) const;

 private:
  void check_mtu(const Record& record);

  Rig& rig_;
  Port& port_;
  Workload workload_;
  std::vector<Qp> qps_;
  std::unique_ptr<Job> job_;
  Subscription records_;
};

}  // namespace rocelab
