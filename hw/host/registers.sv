// The AXI-Lite registers of layout_pkg. One access at a time in each direction, of three cycles.
// Writes take all four bytes. Unmapped addresses read as zero and ignore writes.
module registers import layout_pkg::*, engine_pkg::*; #(
  parameter int unsigned Ports = 2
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

  input  stamp_t      now_i,
  input  status_t     status_i,
  output logic        enable_o,
  output ring_t       command_ring_o[Ports],
  input  logic [31:0] commands_read_i[Ports],
  output ring_t       record_ring_o[Ports],
  input  logic [31:0] records_written_i[Ports],
  input  counters_t   counters_i[Ports],
  output logic        busy_o
);
  typedef logic [7:0] offset_t;

  if (PortStride != 1 << $bits(offset_t) || Ports > 15) begin : gen_bad_parameters
    $error("the ports' registers must fit the address");
  end

  logic [11:0] write_address_q, read_address_q;
  logic [31:0] write_data_q;
  logic [15:0] high_half_q;
  count_t value_q;
  logic fetched_q, wide_q;

  always_ff @(posedge clk_i) begin
    if (write_ready_o) begin
      if (write_address_q == 12'(RegEnable)) enable_o <= write_data_q[0];
      for (int port = 0; port < Ports; port++) begin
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
            default: ;
          endcase
        end
      end
    end
    {write_address_q, write_data_q} <= {awaddr_i, wdata_i};
    bvalid_o <= write_ready_o || (bvalid_o && !bready_i);
    write_ready_o <= awvalid_i && wvalid_i && !write_ready_o && !bvalid_o;
    if (rst_i) begin
      {enable_o, write_ready_o, bvalid_o} <= '0;
      for (int port = 0; port < Ports; port++) begin
        command_ring_o[port] <= '0;
        record_ring_o[port] <= '0;
      end
    end
  end

  task automatic fetch();
    {wide_q, value_q} <= '0;
    case (read_address_q)
      12'(RegIdentity): value_q <= count_t'(Identity);
      12'(RegVersion): value_q <= count_t'(LayoutVersion);
      12'(RegPorts): value_q <= count_t'(Ports);
      12'(RegStatus): value_q <= count_t'(status_i);
      12'(RegEnable): value_q <= count_t'(enable_o);
      12'(RegNow): {wide_q, value_q} <= {1'b1, now_i};
      12'(RegHighHalf): value_q <= count_t'(high_half_q);
      default: ;
    endcase
    for (int port = 0; port < Ports; port++) begin
      automatic logic [11:0] base = 12'((port + 1) * PortStride);
      if (read_address_q == base + 12'(RegCommandsRead)) value_q <= count_t'(commands_read_i[port]);
      if (read_address_q == base + 12'(RegRecordsWritten)) value_q <= count_t'(records_written_i[port]);
      for (int counter = 0; counter < CounterCount; counter++) begin
        if (read_address_q == base + 12'(RegCounters + 4 * counter)) {wide_q, value_q} <= {1'b1, counters_i[port][counter]};
      end
    end
  endtask

  assign rdata_o = value_q[31:0];

  always_ff @(posedge clk_i) begin
    if (fetched_q && wide_q) high_half_q <= value_q[47:32];
    if (arready_o) fetch();
    read_address_q <= araddr_i;
    fetched_q <= arready_o;
    rvalid_o <= arready_o || (rvalid_o && !rready_i);
    arready_o <= arvalid_i && !arready_o && !rvalid_o;
    if (rst_i) {arready_o, rvalid_o} <= '0;
  end

  assign busy_o = write_ready_o || bvalid_o || arready_o || rvalid_o;
endmodule
