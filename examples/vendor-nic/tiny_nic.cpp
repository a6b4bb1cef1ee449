// All that rocelab needs to know of the design: its signals, its clock, and its driver.

#include <Vtiny_nic.h>
#include <rocelab/design.hpp>

namespace {

using namespace rocelab::design;

class TinyNic final : public Design {
 public:
  TinyNic() {
    rtl_.rst_i = 1;
    tick();
    rtl_.rst_i = 0;
  }

  std::uint32_t clock_period_ps() const override { return 3103; }

  std::vector<Port> ports() override {
    return {
        {{rtl_.rx_tvalid_i, rtl_.rx_tdata_i, rtl_.rx_tkeep_i, rtl_.rx_tlast_i, rtl_.rx_tuser_i},
         {rtl_.tx_tvalid_o, rtl_.tx_tready_i, rtl_.tx_tdata_o, rtl_.tx_tkeep_o, rtl_.tx_tlast_o}}};
  }

  void tick() override {
    rtl_.clk_i = 0;
    rtl_.eval();
    rtl_.clk_i = 1;
    rtl_.eval();
  }

  /// It has no timer.
  std::uint64_t idle_cycles() const override { return rtl_.idle_o != 0 ? UINT64_MAX : 0; }

  bool open(Qp& qp) override {
    return !qp.is_requester && qp.verb == Verb::write && !qp.is_ipv6 && qp.vlan < 0;
  }
  void connect(const Qp& qp) override { configure(qp, true); }
  void close(const Qp& qp) override { configure(qp, false); }

 private:
  void configure(const Qp& qp, bool is_open) {
    rtl_.set_qp_i = qp.own.number;
    rtl_.set_open_i = is_open ? 1 : 0;
    rtl_.set_peer_i = qp.peer.number;
    rtl_.set_psn_i = qp.peer.first_psn;
    rtl_.set_rkey_i = qp.own.rkey;
    rtl_.set_valid_i = 1;
    tick();
    rtl_.set_valid_i = 0;
  }

  VerilatedContext context_;
  Vtiny_nic rtl_{&context_};
};

}  // namespace

ROCELAB_DESIGN(TinyNic)
