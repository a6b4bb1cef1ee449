// The tester: Ports 100G ports on 512-bit AXI-Stream, controlled through AXI-Lite registers and
// rings in card memory. layout_pkg is the host's view of it. All of it runs on the MAC's clock.
module rocelab_engine import layout_pkg::*, engine_pkg::*; #(
  parameter int unsigned Ports = 2,
  // Lets a simulator jump over cycles in which nothing happens. Synthesis turns it off.
  parameter bit IdleSkipping = 1'b1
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

  // Incrementing bursts of whole words, with one ID. Read data is always accepted.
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

  // High while a ring holds records that the host has not read.
  output logic         interrupt_o,

  output logic         tx_valid_o[Ports],
  output logic [511:0] tx_data_o[Ports],
  output logic [63:0]  tx_keep_o[Ports],
  output logic         tx_last_o[Ports],
  input  logic         tx_ready_i[Ports],
  input  logic         rx_valid_i[Ports],
  input  logic [511:0] rx_data_i[Ports],
  input  logic [63:0]  rx_keep_i[Ports],
  input  logic         rx_last_i[Ports],
  input  logic         rx_bad_i[Ports],

  // While idle_o is high and no input is valid, no cycle before wake_o changes anything but the
  // time, and skip_i may add cycles to the next.
  output logic         idle_o,
  output logic [47:0]  wake_o,
  input  logic [47:0]  skip_i
);
  stamp_t now_q;
  sweep_t sweep_q;
  logic enable, bus_error_q;

  always_ff @(posedge clk_i) begin
    now_q <= now_q + 1'b1 + (IdleSkipping ? skip_i : '0);
    if (sweep_q.active) sweep_q <= '{active: sweep_q.index != '1, index: sweep_q.index + 1'b1};
    if ((m_bvalid_i && m_bresp_i != '0) || (m_rvalid_i && m_rresp_i != '0)) bus_error_q <= 1'b1;
    if (rst_i) begin
      {now_q, bus_error_q} <= '0;
      sweep_q <= '{active: 1'b1, index: '0};
    end
  end

  ring_t command_rings[Ports], record_rings[Ports];
  logic [31:0] commands_read[Ports], records_written[Ports];
  counters_t counters[Ports];
  logic command_valid[Ports], command_taken[Ports], record_room[Ports], record_valid[Ports];
  word_t commands[Ports], records[Ports];
  logic [2:0] host_busy;
  activity_t activities[Ports];
  logic [Ports-1:0] unread;

  registers #(.Ports(Ports)) u_registers (
    .clk_i, .rst_i,
    .awvalid_i(s_awvalid_i), .awaddr_i(s_awaddr_i), .wvalid_i(s_wvalid_i), .wdata_i(s_wdata_i),
    .write_ready_o(s_awready_o), .bvalid_o(s_bvalid_o), .bready_i(s_bready_i),
    .arvalid_i(s_arvalid_i), .araddr_i(s_araddr_i), .arready_o(s_arready_o),
    .rvalid_o(s_rvalid_o), .rdata_o(s_rdata_o), .rready_i(s_rready_i),
    .now_i(now_q), .status_i({bus_error_q, !sweep_q.active}), .enable_o(enable),
    .command_ring_o(command_rings), .commands_read_i(commands_read),
    .record_ring_o(record_rings), .records_written_i(records_written),
    .counters_i(counters), .busy_o(host_busy[0])
  );

  assign s_wready_o = s_awready_o;

  ring_reader #(.Ports(Ports)) u_reader (
    .clk_i, .rst_i, .enable_i(enable && !sweep_q.active), .ring_i(command_rings), .read_o(commands_read),
    .arvalid_o(m_arvalid_o), .araddr_o(m_araddr_o), .arlen_o(m_arlen_o), .arready_i(m_arready_i),
    .rvalid_i(m_rvalid_i), .rdata_i(m_rdata_i), .rlast_i(m_rlast_i),
    .valid_o(command_valid), .word_o(commands), .taken_i(command_taken), .busy_o(host_busy[1])
  );

  ring_writer #(.Ports(Ports)) u_writer (
    .clk_i, .rst_i, .enable_i(enable), .ring_i(record_rings), .written_o(records_written),
    .room_o(record_room), .valid_i(record_valid), .word_i(records),
    .awvalid_o(m_awvalid_o), .awaddr_o(m_awaddr_o), .awlen_o(m_awlen_o), .awready_i(m_awready_i),
    .wvalid_o(m_wvalid_o), .wdata_o(m_wdata_o), .wlast_o(m_wlast_o), .wready_i(m_wready_i),
    .bvalid_i(m_bvalid_i), .bready_o(m_bready_o), .busy_o(host_busy[2])
  );

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    port_engine u_port (
      .clk_i, .rst_i, .now_i(now_q), .sweep_i(sweep_q), .enable_i(enable),
      .command_valid_i(command_valid[port]), .command_i(commands[port]), .command_taken_o(command_taken[port]),
      .record_room_i(record_room[port]), .record_valid_o(record_valid[port]), .record_o(records[port]),
      .tx_valid_o(tx_valid_o[port]), .tx_beat_o({tx_last_o[port], tx_keep_o[port], tx_data_o[port]}),
      .tx_ready_i(tx_ready_i[port]),
      .rx_valid_i(rx_valid_i[port]), .rx_beat_i({rx_last_i[port], rx_keep_i[port], rx_data_i[port]}),
      .rx_bad_fcs_i(rx_bad_i[port]),
      .counters_o(counters[port]), .activity_o(activities[port])
    );

    assign unread[port] = records_written[port] != record_rings[port].host_index;
  end

  assign interrupt_o = unread != '0;

  // Registered flags, such as a FIFO's room or a ring's fill, settle this long after the last work.
  localparam int unsigned Settling = 5;

  activity_t activity;
  logic [Settling-1:0] was_busy_q;

  always_comb begin
    activity = busy_if(host_busy != '0 || sweep_q.active);
    for (int port = 0; port < Ports; port++) activity = either(activity, activities[port]);
  end

  always_ff @(posedge clk_i) was_busy_q <= {was_busy_q[Settling-2:0], activity.busy || m_bvalid_i};

  assign idle_o = IdleSkipping && !activity.busy && was_busy_q == '0;
  assign wake_o = IdleSkipping ? activity.wake : '0;
endmodule
