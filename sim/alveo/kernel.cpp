#include "sim/alveo/kernel.hpp"

#include "Vkernel_1.h"
#include "Vkernel_2.h"
#include "sim/card/verilated_design.hpp"

namespace rocelab::sim {
namespace {

template <typename Model>
Kernel kernel_of_model() {
  auto design = std::make_unique<VerilatedDesign<Model>>();
  Model& top = design->top;
  reset(*design, 0);
  return {std::move(design), {top.present_i, top.rs_fec_i, top.looped_o, top.counting_o}};
}

}  // namespace

Kernel make_kernel(std::size_t ports) {
  return ports == 1 ? kernel_of_model<Vkernel_1>() : kernel_of_model<Vkernel_2>();
}

}  // namespace rocelab::sim
