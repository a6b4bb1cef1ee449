// The tester: one or two 100G ports on 512-bit AXI-Stream, controlled through AXI-Lite registers and
// rings in card memory. layout_pkg defines the interface to the host.
//
// Each port runs on its MAC's clock, and the AXI side on its own. Only commands, records, queries,
// forwarded frames and the time cross between clocks. A reset, by rst_i or RegOpen, must last for
// eight cycles of every clock.
module rocelab_engine import layout_pkg::*, wire_pkg::*, engine_pkg::*; #(
  parameter int unsigned Ports = 2,
  // On a card the MACs have no clock until the host brings them up, so the host opens the ports later.
  parameter bit OpenAtReset = 1'b1,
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

  // For the logic that brings the MACs up.
  output logic [Ports-1:0] open_o,  // RegOpen: a port whose bit is 0 is closed, and held in reset
  output link_control_t link_control_o[Ports],
  input  link_status_t link_status_i[Ports],

  // High while a ring holds records that the host has not read.
  output logic         interrupt_o,

  input  logic [Ports-1:0] port_clk_i,
  input  logic [Ports-1:0] port_rst_i,  // in addition to the reset by RegOpen
  output logic         tx_valid_o[Ports],
  output logic [511:0] tx_data_o[Ports],
  output logic [63:0]  tx_keep_o[Ports],
  output logic         tx_last_o[Ports],
  input  logic         tx_ready_i[Ports],
  input  logic         rx_valid_i[Ports],
  input  logic [511:0] rx_data_i[Ports],
  input  logic [63:0]  rx_keep_i[Ports],
  input  logic         rx_last_i[Ports],
  input  logic         rx_bad_i[Ports],  // the frame has a bad FCS

  // While idle_o is high and no input is valid, only the time changes before cycle wake_o. A
  // simulator may then jump ahead: the next clock edge advances the time by skip_i extra cycles.
  // A port in reset is idle.
  output logic         idle_o,
  output logic [47:0]  wake_o,
  input  logic [47:0]  skip_i
);
  if (Ports < 1 || Ports > 2) begin : gen_bad_parameters
    $error("there are one or two ports");
  end

  logic enable, bus_error_q;
  logic closed_q;  // no port is open, which resets the logic that the ports share
  stamp_t skip;

  assign skip = IdleSkipping ? skip_i : '0;

  always_ff @(posedge clk_i) begin
    if ((m_bvalid_i && m_bresp_i != '0) || (m_rvalid_i && m_rresp_i != '0)) bus_error_q <= 1'b1;
    if (closed_q) bus_error_q <= 1'b0;
    closed_q <= rst_i || open_o == '0;
  end

  ring_t command_rings[Ports], record_rings[Ports];
  logic [31:0] commands_read[Ports], records_written[Ports], coarse_times[Ports];
  logic command_room[Ports], command_valid[Ports], record_room[Ports], record_valid[Ports], query_valid[Ports];
  word_t records[Ports];
  query_t query;
  reply_t replies[Ports];
  logic [2:0] host_busy;  // the registers (bit 0), the ring reader and the ring writer
  logic [Ports-1:0] ready, has_unread_records;

  registers #(.Ports(Ports), .OpenAtReset(OpenAtReset)) u_registers (
    .clk_i, .rst_i,
    .awvalid_i(s_awvalid_i), .awaddr_i(s_awaddr_i), .wvalid_i(s_wvalid_i), .wdata_i(s_wdata_i),
    .write_ready_o(s_awready_o), .bvalid_o(s_bvalid_o), .bready_i(s_bready_i),
    .arvalid_i(s_arvalid_i), .araddr_i(s_araddr_i), .arready_o(s_arready_o),
    .rvalid_o(s_rvalid_o), .rdata_o(s_rdata_o), .rready_i(s_rready_i),
    .skip_i(skip), .ready_i(ready), .bus_error_i(bus_error_q), .quiet_i(host_busy[2:1] == '0 && !m_bready_o),
    .enable_o(enable), .open_o, .time_i(coarse_times), .link_control_o, .link_status_i,
    .command_ring_o(command_rings), .commands_read_i(commands_read),
    .record_ring_o(record_rings), .records_written_i(records_written),
    .query_valid_o(query_valid), .query_o(query), .reply_i(replies), .busy_o(host_busy[0])
  );

  assign s_wready_o = s_awready_o;

  ring_reader #(.Ports(Ports)) u_reader (
    .clk_i, .rst_i(closed_q), .enable_i(enable), .ring_i(command_rings), .read_o(commands_read),
    .arvalid_o(m_arvalid_o), .araddr_o(m_araddr_o), .arlen_o(m_arlen_o), .arready_i(m_arready_i),
    .rvalid_i(m_rvalid_i), .rlast_i(m_rlast_i),
    .room_i(command_room), .valid_o(command_valid), .busy_o(host_busy[1])
  );

  ring_writer #(.Ports(Ports)) u_writer (
    .clk_i, .rst_i(closed_q), .enable_i(enable), .ring_i(record_rings), .written_o(records_written),
    .room_o(record_room), .valid_i(record_valid), .word_i(records),
    .awvalid_o(m_awvalid_o), .awaddr_o(m_awaddr_o), .awlen_o(m_awlen_o), .awready_i(m_awready_i),
    .wvalid_o(m_wvalid_o), .wdata_o(m_wdata_o), .wlast_o(m_wlast_o), .wready_i(m_wready_i),
    .bvalid_i(m_bvalid_i), .bready_o(m_bready_o), .busy_o(host_busy[2])
  );

  // These arrays are indexed by port.
  logic forward_valid_out[Ports], forward_room[Ports], forward_valid_in[Ports], congested[Ports], peer_congested[Ports];
  forward_word_t forward_word_out[Ports], forward_word_in[Ports];
  logic [Ports-1:0] bridge_busy, crossing_busy, port_rst;
  logic [7:0] phases[Ports];  // the low bits of each port's time; port 1 follows port 0
  activity_t activities[Ports];

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    // On a card with one port, Other is the port itself.
    localparam int unsigned Other = Ports - 1 - port;

    logic clk, rst, host_rst_q, closed, other_open, odd;
    stamp_t now;
    logic [31:0] coarse_time;
    logic port_enable, port_ready, port_command_valid, port_command_taken;
    logic port_record_room, port_record_valid, port_query_valid, port_query_taken;
    word_t command, record;
    query_t port_query;
    reply_t reply;

    assign clk = port_clk_i[port];
    assign rst = port_rst_i[port] || closed;
    assign port_rst[port] = rst;

    always_ff @(posedge clk_i) host_rst_q <= rst_i || !open_o[port];

    synchroniser #(.Bits(2)) u_open (
      .clk_i(clk), .async_i({host_rst_q, open_o[Other]}),
      .level_o({closed, other_open})
    );

    time_base u_time (
      .clk_i(clk), .rst_i(rst), .skip_i(skip), .follows_i(port > 0 && other_open),
      .leader_i(phases[0]),
      .now_o(now), .odd_o(odd), .phase_o(phases[port]), .coarse_o(coarse_time)
    );

    synchroniser #(.Bits(32)) u_coarse_time (
      .clk_i, .async_i(coarse_time),
      .level_o(coarse_times[port])
    );

    port_bridge u_bridge (
      .host_clk_i(clk_i), .host_rst_i(host_rst_q), .enable_i(enable), .ready_o(ready[port]),
      .command_room_o(command_room[port]), .command_push_i(command_valid[port]), .command_i(m_rdata_i),
      .record_room_i(record_room[port]), .record_valid_o(record_valid[port]), .record_o(records[port]),
      .query_push_i(query_valid[port]), .query_i(query), .reply_o(replies[port]),
      .port_clk_i(clk), .port_rst_i(rst), .enable_o(port_enable), .ready_i(port_ready),
      .command_valid_o(port_command_valid), .command_o(command),
      .command_taken_i(port_command_taken),
      .record_room_o(port_record_room), .record_push_i(port_record_valid), .record_i(record),
      .query_valid_o(port_query_valid), .query_o(port_query),
      .query_taken_i(port_query_taken), .reply_i(reply),
      .busy_o(bridge_busy[port])
    );

    port_engine #(.IdleSkipping(IdleSkipping)) u_port (
      .clk_i(clk), .rst_i(rst), .now_i(now), .odd_i(odd), .enable_i(port_enable), .ready_o(port_ready),
      .command_valid_i(port_command_valid), .command_i(command),
      .command_taken_o(port_command_taken),
      .record_room_i(port_record_room), .record_valid_o(port_record_valid), .record_o(record),
      .query_valid_i(port_query_valid), .query_i(port_query),
      .query_taken_o(port_query_taken), .reply_o(reply),
      .forward_room_i(forward_room[port]), .forward_valid_o(forward_valid_out[port]), .forward_word_o(forward_word_out[port]),
      .peer_congested_i(peer_congested[port]),
      .forward_valid_i(forward_valid_in[port]), .forward_word_i(forward_word_in[port]), .congested_o(congested[port]),
      .tx_valid_o(tx_valid_o[port]), .tx_beat_o({tx_last_o[port], tx_keep_o[port], tx_data_o[port]}),
      .tx_ready_i(tx_ready_i[port]),
      .rx_valid_i(rx_valid_i[port]), .rx_beat_i({rx_last_i[port], rx_keep_i[port], rx_data_i[port]}), .rx_bad_fcs_i(rx_bad_i[port]),
      .activity_o(activities[port])
    );

    // Forwarded frames from the other port. A closed port may have no clock, and so cannot reset its
    // end of the FIFO; the read side is therefore held in reset unless both ports are open.
    crossing_fifo #(.T(forward_word_t), .Depth(32), .Slack(4)) u_across (
      .write_clk_i(port_clk_i[Other]), .write_rst_i(port_rst[Other]), .room_o(forward_room[Other]),
      .push_i(forward_valid_out[Other]), .data_i(forward_word_out[Other]), .read_clk_i(clk),
      .read_rst_i(rst || !other_open),
      .valid_o(forward_valid_in[port]), .data_o(forward_word_in[port]), .pop_i(forward_valid_in[port]), .busy_o(crossing_busy[port])
    );

    synchroniser u_congested (.clk_i(clk), .async_i(congested[Other]), .level_o(peer_congested[port]));

    assign has_unread_records[port] = records_written[port] != record_rings[port].host_index;
  end

  assign interrupt_o = has_unread_records != '0;

  // Registered flags, such as a FIFO's room or a ring's fill, settle this long after the last work.
  localparam int unsigned SettlingCycles = 6;

  activity_t activity;
  logic [SettlingCycles-1:0] was_busy_q;

  always_comb begin
    // Closed ports are ignored, and so is the crossing between the ports unless both are open.
    activity = busy_if(host_busy != '0 || (bridge_busy & open_o) != '0 || (open_o == '1 && crossing_busy != '0));
    for (int port = 0; port < Ports; port++) if (open_o[port]) activity = merge_activity(activity, activities[port]);
  end

  always_ff @(posedge clk_i) was_busy_q <=
      {was_busy_q[SettlingCycles-2:0], activity.busy || m_bvalid_i};

  assign idle_o = IdleSkipping && !activity.busy && was_busy_q == '0;
  assign wake_o = IdleSkipping ? activity.wake : '0;
endmodule
