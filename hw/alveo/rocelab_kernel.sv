// The Vitis kernel: the engine and its CMACs. The ports have the names and the plain types from which
// Vivado infers their interfaces. With one port, the second's pins are not used.
module rocelab_kernel #(
  parameter integer Ports = 2,
  parameter integer IdleSkipping = 0  // 1 only in simulation, which may skip idle cycles
) (
  input  wire         ap_clk,
  input  wire         ap_rst_n,

  input  wire         s_axi_control_awvalid,
  input  wire [11:0]  s_axi_control_awaddr,
  output wire         s_axi_control_awready,
  input  wire         s_axi_control_wvalid,
  input  wire [31:0]  s_axi_control_wdata,
  input  wire [3:0]   s_axi_control_wstrb,
  output wire         s_axi_control_wready,
  output wire         s_axi_control_bvalid,
  output wire [1:0]   s_axi_control_bresp,
  input  wire         s_axi_control_bready,
  input  wire         s_axi_control_arvalid,
  input  wire [11:0]  s_axi_control_araddr,
  output wire         s_axi_control_arready,
  output wire         s_axi_control_rvalid,
  output wire [31:0]  s_axi_control_rdata,
  output wire [1:0]   s_axi_control_rresp,
  input  wire         s_axi_control_rready,

  output wire         m_axi_awvalid,
  output wire [63:0]  m_axi_awaddr,
  output wire [7:0]   m_axi_awlen,
  output wire [2:0]   m_axi_awsize,
  output wire [1:0]   m_axi_awburst,
  input  wire         m_axi_awready,
  output wire         m_axi_wvalid,
  output wire [511:0] m_axi_wdata,
  output wire [63:0]  m_axi_wstrb,
  output wire         m_axi_wlast,
  input  wire         m_axi_wready,
  input  wire         m_axi_bvalid,
  input  wire [1:0]   m_axi_bresp,
  output wire         m_axi_bready,
  output wire         m_axi_arvalid,
  output wire [63:0]  m_axi_araddr,
  output wire [7:0]   m_axi_arlen,
  output wire [2:0]   m_axi_arsize,
  output wire [1:0]   m_axi_arburst,
  input  wire         m_axi_arready,
  input  wire         m_axi_rvalid,
  input  wire [511:0] m_axi_rdata,
  input  wire [1:0]   m_axi_rresp,
  input  wire         m_axi_rlast,
  output wire         m_axi_rready,

  input  wire         init_clk,
  input  wire         gt_refclk0_p,
  input  wire         gt_refclk0_n,
  input  wire [3:0]   gt_port0_rxp,
  input  wire [3:0]   gt_port0_rxn,
  output wire [3:0]   gt_port0_txp,
  output wire [3:0]   gt_port0_txn,
  input  wire         gt_refclk1_p,
  input  wire         gt_refclk1_n,
  input  wire [3:0]   gt_port1_rxp,
  input  wire [3:0]   gt_port1_rxn,
  output wire [3:0]   gt_port1_txp,
  output wire [3:0]   gt_port1_txn
);
  import layout_pkg::*;

  localparam logic [2:0] SixtyFourBytes = 6;  // AxSIZE
  localparam logic [1:0] Incrementing = 2'b01;  // AxBURST

  assign {s_axi_control_bresp, s_axi_control_rresp} = '0;
  assign {m_axi_awsize, m_axi_awburst, m_axi_arsize, m_axi_arburst} = {2{SixtyFourBytes, Incrementing}};
  assign {m_axi_wstrb, m_axi_rready} = '1;

  logic rst_q;

  always_ff @(posedge ap_clk) rst_q <= !ap_rst_n;

  // The simulation's top module accesses these hierarchically.
  logic idle, interrupt;
  stamp_t wake, skip;

  if (IdleSkipping == 0) begin : gen_no_skipping
    assign skip = '0;
  end

  logic [Ports-1:0] port_clk, open;
  link_control_t link_control[Ports];
  link_status_t link_status[Ports];
  logic tx_valid[Ports], tx_last[Ports], tx_ready[Ports], rx_valid[Ports], rx_last[Ports], rx_bad[Ports];
  logic [511:0] tx_data[Ports], rx_data[Ports];
  logic [63:0] tx_keep[Ports], rx_keep[Ports];

  rocelab_engine #(.Ports(Ports), .OpenAtReset(1'b0), .IdleSkipping(IdleSkipping != 0)) u_engine (
    .clk_i(ap_clk), .rst_i(rst_q),
    .s_awvalid_i(s_axi_control_awvalid), .s_awaddr_i(s_axi_control_awaddr), .s_awready_o(s_axi_control_awready),
    .s_wvalid_i(s_axi_control_wvalid), .s_wdata_i(s_axi_control_wdata), .s_wready_o(s_axi_control_wready),
    .s_bvalid_o(s_axi_control_bvalid), .s_bready_i(s_axi_control_bready),
    .s_arvalid_i(s_axi_control_arvalid), .s_araddr_i(s_axi_control_araddr), .s_arready_o(s_axi_control_arready),
    .s_rvalid_o(s_axi_control_rvalid), .s_rdata_o(s_axi_control_rdata), .s_rready_i(s_axi_control_rready),
    .m_awvalid_o(m_axi_awvalid), .m_awaddr_o(m_axi_awaddr), .m_awlen_o(m_axi_awlen), .m_awready_i(m_axi_awready),
    .m_wvalid_o(m_axi_wvalid), .m_wdata_o(m_axi_wdata), .m_wlast_o(m_axi_wlast), .m_wready_i(m_axi_wready),
    .m_bvalid_i(m_axi_bvalid), .m_bresp_i(m_axi_bresp), .m_bready_o(m_axi_bready),
    .m_arvalid_o(m_axi_arvalid), .m_araddr_o(m_axi_araddr), .m_arlen_o(m_axi_arlen), .m_arready_i(m_axi_arready),
    .m_rvalid_i(m_axi_rvalid), .m_rdata_i(m_axi_rdata), .m_rresp_i(m_axi_rresp), .m_rlast_i(m_axi_rlast),
    .open_o(open), .link_control_o(link_control), .link_status_i(link_status), .interrupt_o(interrupt),
    .port_clk_i(port_clk), .port_rst_i('0),
    .tx_valid_o(tx_valid), .tx_data_o(tx_data), .tx_keep_o(tx_keep), .tx_last_o(tx_last), .tx_ready_i(tx_ready),
    .rx_valid_i(rx_valid), .rx_data_i(rx_data), .rx_keep_i(rx_keep), .rx_last_i(rx_last), .rx_bad_i(rx_bad),
    .idle_o(idle), .wake_o(wake), .skip_i(skip)
  );

  wire [1:0] refclk_p = {gt_refclk1_p, gt_refclk0_p};
  wire [1:0] refclk_n = {gt_refclk1_n, gt_refclk0_n};
  wire [1:0][3:0] rx_p = {gt_port1_rxp, gt_port0_rxp};
  wire [1:0][3:0] rx_n = {gt_port1_rxn, gt_port0_rxn};
  wire [1:0][3:0] tx_p, tx_n;

  assign {gt_port1_txp, gt_port0_txp, gt_port1_txn, gt_port0_txn} = {tx_p, tx_n};

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    mac_port #(.Index(port)) u_mac (
      .host_clk_i(ap_clk), .open_i(open[port]), .control_i(link_control[port]), .status_o(link_status[port]),
      .init_clk_i(init_clk), .refclk_p_i(refclk_p[port]), .refclk_n_i(refclk_n[port]),
      .rx_p_i(rx_p[port]), .rx_n_i(rx_n[port]), .tx_p_o(tx_p[port]), .tx_n_o(tx_n[port]),
      .clk_o(port_clk[port]),
      .tx_valid_i(tx_valid[port]), .tx_beat_i({tx_last[port], tx_keep[port], tx_data[port]}), .tx_ready_o(tx_ready[port]),
      .rx_valid_o(rx_valid[port]), .rx_beat_o({rx_last[port], rx_keep[port], rx_data[port]}), .rx_bad_o(rx_bad[port])
    );
  end

  if (Ports == 1) begin : gen_no_second_port
    assign {tx_p[1], tx_n[1]} = '0;
  end
endmodule
