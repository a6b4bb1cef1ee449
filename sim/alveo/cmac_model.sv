// A simulation model of AMD's cmac_usplus, with only the ports that the kernel connects. It models the
// bring-up sequence: no clock in reset, then a clock, then alignment if a far end is present with the
// same FEC. The simulator does the wire's timing, through the signals named `line_*`.
`define CMAC_MODEL(name) \
module name ( \
  input  logic init_clk, gt_ref_clk_p, gt_ref_clk_n, rx_clk, \
  input  logic [3:0] gt_rxp_in, gt_rxn_in, \
  output logic [3:0] gt_txp_out, gt_txn_out, \
  output logic gt_txusrclk2, usr_rx_reset, usr_tx_reset, \
  input  logic [11:0] gt_loopback_in, \
  input  logic sys_reset, core_rx_reset, core_tx_reset, core_drp_reset, gtwiz_reset_tx_datapath, gtwiz_reset_rx_datapath, \
  input  logic ctl_rx_enable, ctl_rx_force_resync, ctl_rx_test_pattern, \
  input  logic ctl_tx_enable, ctl_tx_send_rfi, ctl_tx_send_lfi, ctl_tx_send_idle, ctl_tx_test_pattern, \
  input  logic ctl_tx_rsfec_enable, ctl_rx_rsfec_enable, ctl_rx_rsfec_enable_correction, ctl_rx_rsfec_enable_indication, \
  input  logic ctl_rsfec_ieee_error_indication_mode, \
  output logic stat_rx_aligned, stat_rx_remote_fault, \
  input  logic tx_axis_tvalid, tx_axis_tlast, tx_axis_tuser, \
  input  logic [511:0] tx_axis_tdata, \
  input  logic [63:0] tx_axis_tkeep, \
  input  logic [55:0] tx_preamblein, \
  output logic tx_axis_tready, tx_unfout, rx_axis_tvalid, rx_axis_tlast, rx_axis_tuser, \
  output logic [511:0] rx_axis_tdata, \
  output logic [63:0] rx_axis_tkeep, \
  input  logic drp_clk, drp_en, drp_we, \
  input  logic [9:0] drp_addr, \
  input  logic [15:0] drp_di \
); \
`ifndef SYNTHESIS \
  localparam logic [7:0] ResetCycles = 20; \
  localparam logic [7:0] AlignmentCycles = 200; \
  logic line_present, line_rs_fec, line_looped, line_sends, line_ready, line_valid, line_last, line_bad; \
  logic [511:0] line_data; \
  logic [63:0] line_keep; \
  /* hears: the receiver has a usable signal. drops: the frame being sent is discarded. */ \
  logic in_reset_q, rs_fec_q, hears, in_frame_q, dropping_q, drops; \
  /* Saturating counts of the cycles since reset ended, and since `hears` rose. */ \
  logic [7:0] running_q, hearing_q; \
  /* The simulator drives the reference clock at the MAC's own frequency. */ \
  always_ff @(negedge gt_ref_clk_p) in_reset_q <= sys_reset; \
  assign gt_txusrclk2 = gt_ref_clk_p && !in_reset_q; \
  assign hears = ctl_rx_enable && running_q == ResetCycles && (line_looped || (line_present && line_rs_fec == rs_fec_q)); \
  always_ff @(posedge gt_ref_clk_p) begin \
    running_q <= in_reset_q ? '0 : running_q + 8'(running_q != ResetCycles); \
    hearing_q <= !hears ? '0 : hearing_q + 8'(hearing_q != AlignmentCycles); \
    /* As in the real core, these take effect at a reset. */ \
    if (running_q == 1) {rs_fec_q, line_looped} <= {ctl_rx_rsfec_enable && ctl_tx_rsfec_enable, gt_loopback_in == {4{3'b010}}}; \
    if (tx_axis_tvalid && tx_axis_tready) {in_frame_q, dropping_q} <= {!tx_axis_tlast, drops}; \
    stat_rx_remote_fault <= stat_rx_aligned && line_looped && ctl_tx_send_rfi; \
  end \
  assign {usr_rx_reset, usr_tx_reset} = {2{running_q != ResetCycles}}; \
  assign stat_rx_aligned = hearing_q == AlignmentCycles; \
  assign drops = in_frame_q ? dropping_q : !ctl_tx_enable || ctl_tx_send_rfi; \
  assign line_sends = tx_axis_tvalid && !drops; \
  assign {tx_axis_tready, tx_unfout, gt_txp_out, gt_txn_out} = {line_ready || drops, 9'd0}; \
  assign {rx_axis_tvalid, rx_axis_tlast, rx_axis_tuser} = {line_valid && stat_rx_aligned, line_last, line_bad}; \
  assign rx_axis_tdata = line_data; \
  assign rx_axis_tkeep = line_keep; \
`endif \
endmodule

`CMAC_MODEL(cmac_usplus_0)
`CMAC_MODEL(cmac_usplus_1)
