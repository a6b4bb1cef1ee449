// The AXI-Lite registers that layout_pkg defines. Each direction handles one access at a time, in three
// or four cycles. Writes ignore byte strobes. Unmapped addresses read as zero and ignore writes.
module registers import layout_pkg::*, engine_pkg::*; #(
  parameter int unsigned Ports = 2,
  parameter bit OpenAtReset = 1'b1  // the ports run after reset, without a write to RegOpen
) (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic        awvalid_i,
  input  logic [11:0] awaddr_i,
  input  logic        wvalid_i,
  input  logic [31:0] wdata_i,
  output logic        write_ready_o,  // for both channels
  output logic        bvalid_o,
  input  logic        bready_i,
  input  logic        arvalid_i,
  input  logic [11:0] araddr_i,
  output logic        arready_o,
  output logic        rvalid_o,
  output logic [31:0] rdata_o,
  input  logic        rready_i,

  input  logic [47:0] skip_i,  // idle cycles that a simulation skips in this one
  input  logic [Ports-1:0] ready_i,  // each port's tables have been cleared
  input  logic        bus_error_i,
  input  logic        quiet_i,  // no burst to card memory is under way
  output logic        enable_o,
  output logic [Ports-1:0] open_o,  // a port whose bit is 0 is held in reset
  input  logic [31:0] time_i[Ports],  // in Gray code, as RegTime describes
  output link_control_t link_control_o[Ports],
  input  link_status_t link_status_i[Ports],
  output ring_t       command_ring_o[Ports],
  input  logic [31:0] commands_read_i[Ports],  // ring indices count words
  output ring_t       record_ring_o[Ports],
  input  logic [31:0] records_written_i[Ports],
  output logic        query_valid_o[Ports],
  output query_t      query_o,
  input  reply_t      reply_i[Ports],
  output logic        busy_o
);
  typedef logic [7:0] offset_t;

  if (PortStride != 1 << $bits(offset_t) || Ports > 15) begin : gen_bad_parameters
    $error("the ports' registers must fit the address");
  end

  logic [11:0] write_address_q, read_address_q;
  logic [31:0] write_data_q;
  // The global registers and each port's registers decode a read separately. Each group gives zero
  // for an address that is not its own, so the results can be ORed.
  logic [31:0] global_read_q, port_read_q[Ports];
  logic read_fetched_q, watchdog_expired_q;
  logic [31:0] watchdog_left_q;  // in cycles; 0 if the watchdog is off

  always_ff @(posedge clk_i) begin
    if (watchdog_left_q != '0) begin
      // Each clock edge counts as one cycle, plus those that a simulation skips.
      automatic logic expires = 48'(watchdog_left_q) <= skip_i + 1'b1;
      watchdog_left_q <= expires ? '0 : watchdog_left_q - 32'(skip_i) - 1'b1;
      if (expires) {enable_o, watchdog_expired_q} <= 2'b01;
    end
    if (write_ready_o) begin
      if (write_address_q == 12'(RegEnable)) enable_o <= write_data_q[0];
      if (write_address_q == 12'(RegOpen)) open_o <= write_data_q[Ports-1:0];
      if (write_address_q == 12'(RegWatchdog)) watchdog_left_q <= write_data_q;
      for (int port = 0; port < Ports; port++) begin
        // The first 256 bytes are the global registers, and each port has the next 256.
        if (write_address_q[11:8] == 4'(port + 1)) begin
          case (write_address_q[7:0])
            offset_t'(RegCommandBaseLow): command_ring_o[port].base[31:0] <= write_data_q;
            offset_t'(RegCommandBaseHigh): command_ring_o[port].base[63:32] <= write_data_q;
            offset_t'(RegCommandMask): command_ring_o[port].mask <= write_data_q;
            offset_t'(RegCommandsWritten): command_ring_o[port].host_index <= write_data_q;
            offset_t'(RegRecordBaseLow): record_ring_o[port].base[31:0] <= write_data_q;
            offset_t'(RegRecordBaseHigh): record_ring_o[port].base[63:32] <= write_data_q;
            offset_t'(RegRecordMask): record_ring_o[port].mask <= write_data_q;
            offset_t'(RegRecordsRead): record_ring_o[port].host_index <= write_data_q;
            offset_t'(RegLinkControl): link_control_o[port] <= write_data_q[$bits(link_control_t)-1:0];
            default: ;
          endcase
        end
      end
    end
    {write_address_q, write_data_q} <= {awaddr_i, wdata_i};
    bvalid_o <= write_ready_o || (bvalid_o && !bready_i);
    write_ready_o <= awvalid_i && wvalid_i && !write_ready_o && !bvalid_o;
    if (rst_i || open_o == '0) begin
      {enable_o, watchdog_expired_q, watchdog_left_q} <= '0;
      for (int port = 0; port < Ports; port++) begin
        command_ring_o[port] <= '0;
        record_ring_o[port] <= '0;
      end
    end
    if (rst_i) begin
      {open_o, write_ready_o, bvalid_o} <= {{Ports{OpenAtReset}}, 2'b00};
      for (int port = 0; port < Ports; port++) link_control_o[port] <= '0;
    end
  end

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    assign query_valid_o[port] = write_ready_o && write_address_q == 12'((port + 1) * PortStride + RegQuery);

    always_ff @(posedge clk_i) begin
      if (arready_o) begin
        unique case (read_address_q)
          12'((port + 1) * PortStride + RegCommandsRead): port_read_q[port] <= commands_read_i[port];
          12'((port + 1) * PortStride + RegRecordsWritten): port_read_q[port] <= records_written_i[port];
          12'((port + 1) * PortStride + RegReplyLow): port_read_q[port] <= reply_i[port][31:0];
          12'((port + 1) * PortStride + RegReplyHigh): port_read_q[port] <= reply_i[port][63:32];
          12'((port + 1) * PortStride + RegTime): port_read_q[port] <= time_i[port];
          12'((port + 1) * PortStride + RegLinkControl): port_read_q[port] <= 32'(link_control_o[port]);
          12'((port + 1) * PortStride + RegLinkStatus): port_read_q[port] <= 32'(link_status_i[port]);
          default: port_read_q[port] <= '0;
        endcase
      end
    end
  end

  assign query_o = write_data_q[$bits(query_t)-1:0];

  always_ff @(posedge clk_i) begin
    if (read_fetched_q) begin
      automatic logic [31:0] value = global_read_q;
      for (int port = 0; port < Ports; port++) value |= port_read_q[port];
      rdata_o <= value;
    end
    if (arready_o) begin
      unique case (read_address_q)
        12'(RegIdentity): global_read_q <= Identity;
        12'(RegVersion): global_read_q <= LayoutVersion;
        12'(RegPorts): global_read_q <= Ports;
        12'(RegStatus): global_read_q <=
            32'(status_t'{quiet: quiet_i, expired: watchdog_expired_q, ready: 15'(ready_i),
            bus_error: bus_error_i});
        12'(RegEnable): global_read_q <= 32'(enable_o);
        default: global_read_q <= '0;
      endcase
    end
    read_address_q <= araddr_i;
    {read_fetched_q, arready_o} <=
        {arready_o, arvalid_i && !arready_o && !read_fetched_q && !rvalid_o};
    rvalid_o <= read_fetched_q || (rvalid_o && !rready_i);
    if (rst_i) {arready_o, read_fetched_q, rvalid_o} <= '0;
  end

  assign busy_o = write_ready_o || bvalid_o || arready_o || read_fetched_q || rvalid_o;
endmodule
