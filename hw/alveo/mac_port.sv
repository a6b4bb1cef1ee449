// One CMAC, with its bring-up and its state. Both streams are on its transmit clock, and go straight
// to the engine, so that nothing but the MAC lies between a stamp and the wire.
module mac_port import layout_pkg::*, wire_pkg::*; #(
  // Each of a card's CMACs is an IP of its own, which bitstreams/cmac.tcl makes.
  parameter int unsigned Index = 0
) (
  input  logic          host_clk_i,
  input  logic          open_i,
  input  link_control_t control_i,
  output link_status_t  status_o,

  input  logic          init_clk_i,
  input  logic          refclk_p_i,
  input  logic          refclk_n_i,
  input  logic [3:0]    rx_p_i,
  input  logic [3:0]    rx_n_i,
  output logic [3:0]    tx_p_o,
  output logic [3:0]    tx_n_o,

  output logic          clk_o,
  input  logic          tx_valid_i,
  input  beat_t         tx_beat_i,
  output logic          tx_ready_o,
  output logic          rx_valid_o,
  output beat_t         rx_beat_o,
  output logic          rx_bad_o
);
  localparam logic [2:0] NearEndPma = 3'b010;

  // The MAC takes these with no regard to its clock. They change only while it is in reset.
  logic mac_reset_q, mac_rs_fec_q;
  logic [2:0] mac_loopback_q;

  always_ff @(posedge host_clk_i) begin
    {mac_reset_q, mac_rs_fec_q, mac_loopback_q} <= {!control_i.on, control_i.rs_fec, control_i.loopback ? NearEndPma : 3'b000};
  end

  // ------------------------------------------------ on the MAC's clock

  logic open, tx_reset, rx_reset, aligned, remote_fault, underflow;
  logic aligned_q, remote_fault_q, flapped_q, underflowed_q;
  logic [2:0] heartbeat_q = '0;

  synchroniser u_open (.clk_i(clk_o), .foreign_i(open_i), .level_o(open));

  always_ff @(posedge clk_o) begin
    {aligned_q, remote_fault_q} <= {aligned && !rx_reset && !tx_reset, remote_fault};
    flapped_q <= open && (flapped_q || !aligned_q || remote_fault_q);
    underflowed_q <= open && (underflowed_q || underflow);
    heartbeat_q <= heartbeat_q + 1'b1;
  end

  // Until it hears the peer, the MAC sends remote faults and no frames.
  `define CMAC(ip) \
    ip u_cmac ( \
      .init_clk(init_clk_i), .gt_ref_clk_p(refclk_p_i), .gt_ref_clk_n(refclk_n_i), \
      .gt_rxp_in(rx_p_i), .gt_rxn_in(rx_n_i), .gt_txp_out(tx_p_o), .gt_txn_out(tx_n_o), \
      .gt_txusrclk2(clk_o), .rx_clk(clk_o), .gt_loopback_in({4{mac_loopback_q}}), \
      .sys_reset(mac_reset_q), .core_rx_reset(1'b0), .core_tx_reset(1'b0), .core_drp_reset(1'b0), \
      .gtwiz_reset_tx_datapath(1'b0), .gtwiz_reset_rx_datapath(1'b0), .usr_rx_reset(rx_reset), .usr_tx_reset(tx_reset), \
      .ctl_rx_enable(1'b1), .ctl_rx_force_resync(1'b0), .ctl_rx_test_pattern(1'b0), \
      .ctl_tx_enable(aligned_q), .ctl_tx_send_rfi(!aligned_q), .ctl_tx_send_lfi(1'b0), .ctl_tx_send_idle(1'b0), \
      .ctl_tx_test_pattern(1'b0), .ctl_tx_rsfec_enable(mac_rs_fec_q), .ctl_rx_rsfec_enable(mac_rs_fec_q), \
      .ctl_rx_rsfec_enable_correction(1'b1), .ctl_rx_rsfec_enable_indication(1'b1), \
      .ctl_rsfec_ieee_error_indication_mode(1'b1), .stat_rx_aligned(aligned), .stat_rx_remote_fault(remote_fault), \
      .tx_axis_tvalid(tx_valid_i), .tx_axis_tdata(tx_beat_i.data), .tx_axis_tkeep(tx_beat_i.keep), \
      .tx_axis_tlast(tx_beat_i.last), .tx_axis_tuser(1'b0), .tx_axis_tready(tx_ready_o), .tx_preamblein(56'd0), \
      .tx_unfout(underflow), .rx_axis_tvalid(rx_valid_o), .rx_axis_tdata(rx_beat_o.data), .rx_axis_tkeep(rx_beat_o.keep), \
      .rx_axis_tlast(rx_beat_o.last), .rx_axis_tuser(rx_bad_o), \
      .drp_clk(1'b0), .drp_addr(10'd0), .drp_di(16'd0), .drp_en(1'b0), .drp_we(1'b0) \
    );

  if (Index == 0) begin : gen_mac
    `CMAC(cmac_usplus_0)
  end else begin : gen_mac
    `CMAC(cmac_usplus_1)
  end

  `undef CMAC

  // ------------------------------------------------ on the host's

  // A MAC in reset has no clock, so its registers would go on saying that the link is up.
  logic [3:0] state;
  logic beat, last_beat_q;
  logic [4:0] alive_q;

  synchroniser #(.Bits(5)) u_state (
    .clk_i(host_clk_i), .foreign_i({heartbeat_q[2], underflowed_q, flapped_q, remote_fault_q, aligned_q}), .level_o({beat, state})
  );

  always_ff @(posedge host_clk_i) begin
    alive_q <= mac_reset_q ? '0 : beat != last_beat_q ? '1 : alive_q - 5'(alive_q != '0);
    last_beat_q <= beat;
  end

  assign status_o = alive_q != '0 ? {state, 1'b1} : '0;
endmodule
