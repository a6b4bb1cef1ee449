#pragma once

#include <map>

#include "connect/host.hpp"
#include "sim/vendor_design.hpp"

namespace rocelab::sim {

/// A user's design as a sender or a receiver, with the addresses of simulated host `number`.
class DesignHost final : public Host {
 public:
  DesignHost(Cable::End& end, const DesignLibrary& library, std::uint16_t number);

  Mac mac() override;
  /// Throws Unreachable for a workload that the design declines.
  std::unique_ptr<Job> start(const Workload& workload) override;
  Subscription watch(std::function<void(const Record&)> listener) override {
    return watchers_.add(std::move(listener));
  }
  Duration rping(const Workload& workload) override;

 private:
  class Work;

  void show(bool sent, const Transit& transit, Time first_bit);

  Cable::End& end_;
  VendorDesign design_;
  std::uint16_t number_;
  std::uint32_t opened_ = 0;
  /// Of each connected QP: its peer, by its own number.
  std::map<Qpn, std::pair<IpAddress, Qpn>> peers_;
  Listeners<const Record&> watchers_;
};

}  // namespace rocelab::sim
