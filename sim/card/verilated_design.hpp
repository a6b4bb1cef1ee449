#pragma once

#include <stdexcept>

#include <verilated.h>

#include "sim/card/design.hpp"

namespace rocelab::sim {

/// A Verilator context in which a failed assertion sets `gotError` instead of aborting. In a
/// coverage build, `finish` writes the counts into the folder ROCELAB_COVERAGE_DIR.
class Context : public VerilatedContext {
 public:
  Context();

  void check() const {
    if (gotError()) throw std::logic_error("an assertion in the design failed");
  }
  void finish();
};

/// Implements Design for a model class that Verilator has generated.
template <typename Model>
class VerilatedDesign : public Design {
 public:
  VerilatedDesign() = default;
  VerilatedDesign(const VerilatedDesign&) = delete;
  VerilatedDesign& operator=(const VerilatedDesign&) = delete;
  ~VerilatedDesign() override {
    top.final();
    context.finish();
  }

  ControlPins control() override {
    return {top.clk_i,       top.rst_i,  top.port_clk_i, top.port_rst_i,
            top.interrupt_o, top.idle_o, top.wake_o,     top.skip_i};
  }

  RegisterPins registers() override {
    return {top.s_awvalid_i, top.s_awready_o, top.s_wvalid_i,  top.s_wready_o, top.s_bvalid_o,
            top.s_bready_i,  top.s_arvalid_i, top.s_arready_o, top.s_rvalid_o, top.s_rready_i,
            top.s_awaddr_i,  top.s_araddr_i,  top.s_wdata_i,   top.s_rdata_o};
  }

  MemoryPins memory() override {
    return {top.m_awvalid_o, top.m_awready_i,      top.m_awlen_o,       top.m_wvalid_o,
            top.m_wready_i,  top.m_wlast_o,        top.m_bvalid_i,      top.m_bready_o,
            top.m_bresp_i,   top.m_arvalid_o,      top.m_arready_i,     top.m_arlen_o,
            top.m_rvalid_i,  top.m_rresp_i,        top.m_rlast_i,       top.m_awaddr_o,
            top.m_araddr_o,  top.m_wdata_o.data(), top.m_rdata_i.data()};
  }

  MacPins mac(std::size_t port) override {
    return {top.tx_valid_o[port],
            top.tx_ready_i[port],
            top.tx_last_o[port],
            top.rx_valid_i[port],
            top.rx_last_i[port],
            top.rx_bad_i[port],
            std::as_writable_bytes(std::span(&top.tx_keep_o[port], 1)),
            std::as_writable_bytes(std::span(&top.rx_keep_i[port], 1)),
            top.tx_data_o[port].data(),
            top.rx_data_i[port].data()};
  }

  void evaluate(Time /*time*/) override {
    top.eval();
    context.check();
  }

  Context context;
  Model top{&context};
};

}  // namespace rocelab::sim
