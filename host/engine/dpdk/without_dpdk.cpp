#include "common/error.hpp"
#include "engine/dpdk/nic.hpp"

namespace rocelab {

std::vector<Nic*> open_nics(const std::vector<DeviceName>& /*devices*/) {
  throw RunError("this build has no dpdk engine; install libdpdk-dev, and build again");
}

std::shared_ptr<void> register_thread() { return {}; }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps them
std::unique_ptr<RingEnd> open_ring(NicFacts /*facts*/, std::function<Time()> /*now*/) {
  open_nics({});
  return nullptr;
}

}  // namespace rocelab
