#include "sim/card/register_bus.hpp"

#include "Vrocelab_engine.h"

namespace rocelab::sim {

void RegisterBus::drive(Cycle cycle) {
  design_.s_awvalid_i = design_.s_wvalid_i = design_.s_arvalid_i = 0;
  design_.s_bready_i = design_.s_rready_i = 1;
  if (next_work() > cycle) return;
  const Access& access = accesses_.front();

  if (accepted_) {
    if ((access.value ? design_.s_bvalid_o : design_.s_rvalid_o) == 0) return;
    if (!access.value) last_read_ = design_.s_rdata_o;
    accepted_ = false;
    accesses_.pop_front();
  } else if (access.value) {
    design_.s_awvalid_i = design_.s_wvalid_i = 1;
    design_.s_awaddr_i = static_cast<std::uint16_t>(access.offset);
    design_.s_wdata_i = *access.value;
    accepted_ = design_.s_awready_o != 0 && design_.s_wready_o != 0;
  } else {
    design_.s_arvalid_i = 1;
    design_.s_araddr_i = static_cast<std::uint16_t>(access.offset);
    accepted_ = design_.s_arready_o != 0;
  }
}

}  // namespace rocelab::sim
