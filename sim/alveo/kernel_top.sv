// Wraps the Alveo kernel in ports named like rocelab_engine's, so that one simulation harness can drive
// either. The streams are those on the line side of each CMAC model.
module kernel_top #(
  parameter int Ports = 2
) (
  input  logic         clk_i,
  input  logic         rst_i,
  input  logic         s_awvalid_i,
  input  logic [11:0]  s_awaddr_i,
  output logic         s_awready_o,
  input  logic         s_wvalid_i,
  input  logic [31:0]  s_wdata_i,
  output logic         s_wready_o,
  output logic         s_bvalid_o,
  input  logic         s_bready_i,
  input  logic         s_arvalid_i,
  input  logic [11:0]  s_araddr_i,
  output logic         s_arready_o,
  output logic         s_rvalid_o,
  output logic [31:0]  s_rdata_o,
  input  logic         s_rready_i,
  output logic         m_awvalid_o,
  output logic [63:0]  m_awaddr_o,
  output logic [7:0]   m_awlen_o,
  input  logic         m_awready_i,
  output logic         m_wvalid_o,
  output logic [511:0] m_wdata_o,
  output logic         m_wlast_o,
  input  logic         m_wready_i,
  input  logic         m_bvalid_i,
  input  logic [1:0]   m_bresp_i,
  output logic         m_bready_o,
  output logic         m_arvalid_o,
  output logic [63:0]  m_araddr_o,
  output logic [7:0]   m_arlen_o,
  input  logic         m_arready_i,
  input  logic         m_rvalid_i,
  input  logic [511:0] m_rdata_i,
  input  logic [1:0]   m_rresp_i,
  input  logic         m_rlast_i,
  output logic         interrupt_o,

  input  logic [1:0]   port_clk_i,
  input  logic [1:0]   port_rst_i,  // unused: the kernel has no such reset
  output logic         tx_valid_o[2],
  output logic [511:0] tx_data_o[2],
  output logic [63:0]  tx_keep_o[2],
  output logic         tx_last_o[2],
  input  logic         tx_ready_i[2],
  input  logic         rx_valid_i[2],
  input  logic [511:0] rx_data_i[2],
  input  logic [63:0]  rx_keep_i[2],
  input  logic         rx_last_i[2],
  input  logic         rx_bad_i[2],

  // For each port, whether a far end is there.
  input  logic [1:0]   present_i,
  // Whether the far ends use RS-FEC.
  input  logic         rs_fec_i,
  // For each port, whether it is in loopback.
  output logic [1:0]   looped_o,
  // For each port, whether its time is running.
  output logic [1:0]   counting_o,

  output logic         idle_o,
  output logic [47:0]  wake_o,
  input  logic [47:0]  skip_i
);
  logic [63:0] strobes;
  logic [9:0] sizes_and_types;
  logic read_ready;
  // A MAC is leaving reset or aligning, so no cycle may be skipped.
  logic [1:0] link_settling;

  rocelab_kernel #(.Ports(Ports), .IdleSkipping(1)) u_kernel (
    .ap_clk(clk_i), .ap_rst_n(!rst_i),
    .s_axi_control_awvalid(s_awvalid_i), .s_axi_control_awaddr(s_awaddr_i), .s_axi_control_awready(s_awready_o),
    .s_axi_control_wvalid(s_wvalid_i), .s_axi_control_wdata(s_wdata_i), .s_axi_control_wready(s_wready_o),
    .s_axi_control_bvalid(s_bvalid_o), .s_axi_control_bready(s_bready_i), .s_axi_control_arvalid(s_arvalid_i),
    .s_axi_control_araddr(s_araddr_i), .s_axi_control_arready(s_arready_o), .s_axi_control_rvalid(s_rvalid_o),
    .s_axi_control_rdata(s_rdata_o), .s_axi_control_rready(s_rready_i), .m_axi_awvalid(m_awvalid_o),
    .m_axi_awaddr(m_awaddr_o), .m_axi_awlen(m_awlen_o), .m_axi_awready(m_awready_i),
    .m_axi_wvalid(m_wvalid_o), .m_axi_wdata(m_wdata_o), .m_axi_wlast(m_wlast_o),
    .m_axi_wready(m_wready_i), .m_axi_bvalid(m_bvalid_i), .m_axi_bresp(m_bresp_i),
    .m_axi_bready(m_bready_o), .m_axi_arvalid(m_arvalid_o), .m_axi_araddr(m_araddr_o),
    .m_axi_arlen(m_arlen_o), .m_axi_arready(m_arready_i), .m_axi_rvalid(m_rvalid_i),
    .m_axi_rdata(m_rdata_i), .m_axi_rresp(m_rresp_i), .m_axi_rlast(m_rlast_i),
    .s_axi_control_wstrb('1), .s_axi_control_bresp(), .s_axi_control_rresp(), .m_axi_wstrb(strobes), .m_axi_rready(read_ready),
    .m_axi_awsize(sizes_and_types[9:7]), .m_axi_awburst(sizes_and_types[6:5]),
    .m_axi_arsize(sizes_and_types[4:2]), .m_axi_arburst(sizes_and_types[1:0]),
    .init_clk(1'b0), .gt_refclk0_p(port_clk_i[0]), .gt_refclk0_n(1'b0), .gt_refclk1_p(port_clk_i[1]), .gt_refclk1_n(1'b0),
    .gt_port0_rxp('0), .gt_port0_rxn('0), .gt_port0_txp(), .gt_port0_txn(),
    .gt_port1_rxp('0), .gt_port1_rxn('0), .gt_port1_txp(), .gt_port1_txn()
  );

  always_ff @(posedge clk_i) begin
    // 5'b11001 is AxSIZE 6 (64 bytes) and AxBURST 1 (incrementing).
    assert (strobes == '1 && read_ready && sizes_and_types == {2{5'b11001}})
        else $error("the memory model takes only incrementing bursts of whole words");
  end

  assign {interrupt_o, idle_o, wake_o} =
      {u_kernel.interrupt, u_kernel.idle && link_settling == '0, u_kernel.wake};
  assign u_kernel.skip = skip_i;

  `define MAC u_kernel.gen_port[port].u_mac.gen_mac.u_cmac

  for (genvar port = 0; port < 2; port++) begin : gen_line
    if (port < Ports) begin : gen_present
      assign `MAC.line_present = present_i[port];
      assign `MAC.line_rs_fec = rs_fec_i;
      assign `MAC.line_ready = tx_ready_i[port];
      assign `MAC.line_valid = rx_valid_i[port];
      assign `MAC.line_data = rx_data_i[port];
      assign `MAC.line_keep = rx_keep_i[port];
      assign `MAC.line_last = rx_last_i[port];
      assign `MAC.line_bad = rx_bad_i[port];
      assign tx_valid_o[port] = `MAC.line_sends;
      assign tx_data_o[port] = `MAC.tx_axis_tdata;
      assign tx_keep_o[port] = `MAC.tx_axis_tkeep;
      assign tx_last_o[port] = `MAC.tx_axis_tlast;
      assign looped_o[port] = `MAC.line_looped;
      assign counting_o[port] = !`MAC.in_reset_q && !u_kernel.u_engine.port_rst[port];
      assign link_settling[port] =
          !`MAC.in_reset_q && (`MAC.usr_tx_reset || `MAC.hears != `MAC.stat_rx_aligned);
    end else begin : gen_absent
      assign {tx_valid_o[port], tx_data_o[port], tx_keep_o[port], tx_last_o[port]} = '0;
      assign {looped_o[port], counting_o[port], link_settling[port]} = '0;
    end
  end
endmodule
