#include "common/error.hpp"
#include "engine/fpga/alveo_device.hpp"

namespace rocelab {

unsigned AlveoDevice::count() {
  throw RunError(
      "this build has no xrt engine; install libxrt-dev, or source XRT's setup.sh, and build "
      "again");
}

std::unique_ptr<AlveoDevice> AlveoDevice::open(const std::string& /*card*/,
                                               const std::string& /*image*/,
                                               const StepCallback& /*on_step*/) {
  count();
  return nullptr;
}

}  // namespace rocelab
