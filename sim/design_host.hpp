#pragma once

#include <map>

#include "sim/vendor_design.hpp"
#include "testbed/host.hpp"

namespace rocelab::sim {

/// A user's RTL design as a sender or a receiver. It has the addresses of simulated host `number`.
class DesignHost final : public Host {
 public:
  DesignHost(Cable::End& end, const DesignLibrary& library, std::uint16_t number,
             std::uint64_t seed);

  Mac mac() override;
  /// Throws Unreachable for a workload that the design declines.
  std::unique_ptr<Job> start(const Workload& workload) override;
  Subscription watch(std::function<void(const Record&)> listener) override {
    return watchers_.add(std::move(listener));
  }
  /// Throws std::logic_error, since a design has no RDMA CM.
  Duration rping(const Workload& workload) override;

 private:
  class DesignJob;

  void report(bool sent, const WireFrame& frame, Time first_bit);

  Cable::End& end_;
  VendorDesign design_;
  std::uint16_t host_number_;
  std::uint32_t qps_opened_ = 0;
  /// Maps each connected QP's number to the address and QP number of its peer.
  std::map<Qpn, std::pair<IpAddress, Qpn>> peers_;
  Listeners<const Record&> watchers_;
};

}  // namespace rocelab::sim
