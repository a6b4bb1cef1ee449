#include "sim/card/register_bus.hpp"

namespace rocelab::sim {

void RegisterBus::drive(Cycle cycle) {
  pins_.awvalid = pins_.wvalid = pins_.arvalid = 0;
  pins_.bready = pins_.rready = 1;
  if (next_work() > cycle) return;
  const Access& access = accesses_.front();

  if (accepted_) {
    if ((access.value ? pins_.bvalid : pins_.rvalid) == 0) return;
    if (!access.value) last_read_ = pins_.rdata;
    accepted_ = false;
    accesses_.pop_front();
  } else if (access.value) {
    pins_.awvalid = pins_.wvalid = 1;
    pins_.awaddr = static_cast<std::uint16_t>(access.offset);
    pins_.wdata = *access.value;
    accepted_ = pins_.awready != 0 && pins_.wready != 0;
  } else {
    pins_.arvalid = 1;
    pins_.araddr = static_cast<std::uint16_t>(access.offset);
    accepted_ = pins_.arready != 0;
  }
}

}  // namespace rocelab::sim
