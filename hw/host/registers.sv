// The AXI-Lite registers of layout_pkg. One access at a time in each direction, of three or four cycles.
// Writes take all four bytes. Unmapped addresses read as zero and ignore writes.
module registers import layout_pkg::*, engine_pkg::*; #(
  parameter int unsigned Ports = 2,
  parameter bit OpenAtReset = 1'b1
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

  input  logic [47:0] skip_i,
  input  logic [Ports-1:0] ready_i,
  input  logic        bus_error_i,
  input  logic        quiet_i,
  output logic        enable_o,
  output logic [Ports-1:0] open_o,
  input  logic [31:0] time_i[Ports],
  output link_control_t link_control_o[Ports],
  input  link_status_t link_status_i[Ports],
  output ring_t       command_ring_o[Ports],
  input  logic [31:0] commands_read_i[Ports],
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
  logic [31:0] own_q, of_port_q[Ports];
  logic fetched_q, expired_q;
  logic [31:0] patience_q;

  always_ff @(posedge clk_i) begin
    if (patience_q != '0) begin
      automatic logic ends = 48'(patience_q) <= skip_i + 1'b1;
      patience_q <= ends ? '0 : patience_q - 32'(skip_i) - 1'b1;
      if (ends) {enable_o, expired_q} <= 2'b01;
    end
    if (write_ready_o) begin
      if (write_address_q == 12'(RegEnable)) enable_o <= write_data_q[0];
      if (write_address_q == 12'(RegOpen)) open_o <= write_data_q[Ports-1:0];
      if (write_address_q == 12'(RegWatchdog)) patience_q <= write_data_q;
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
      {enable_o, expired_q, patience_q} <= '0;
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
          12'((port + 1) * PortStride + RegCommandsRead): of_port_q[port] <= commands_read_i[port];
          12'((port + 1) * PortStride + RegRecordsWritten): of_port_q[port] <= records_written_i[port];
          12'((port + 1) * PortStride + RegReplyLow): of_port_q[port] <= reply_i[port][31:0];
          12'((port + 1) * PortStride + RegReplyHigh): of_port_q[port] <= reply_i[port][63:32];
          12'((port + 1) * PortStride + RegTime): of_port_q[port] <= time_i[port];
          12'((port + 1) * PortStride + RegLinkControl): of_port_q[port] <= 32'(link_control_o[port]);
          12'((port + 1) * PortStride + RegLinkStatus): of_port_q[port] <= 32'(link_status_i[port]);
          default: of_port_q[port] <= '0;
        endcase
      end
    end
  end

  assign query_o = write_data_q[$bits(query_t)-1:0];

  always_ff @(posedge clk_i) begin
    if (fetched_q) begin
      automatic logic [31:0] value = own_q;
      for (int port = 0; port < Ports; port++) value |= of_port_q[port];
      rdata_o <= value;
    end
    if (arready_o) begin
      unique case (read_address_q)
        12'(RegIdentity): own_q <= Identity;
        12'(RegVersion): own_q <= LayoutVersion;
        12'(RegPorts): own_q <= Ports;
        12'(RegStatus): own_q <= 32'(status_t'{quiet: quiet_i, expired: expired_q, ready: 15'(ready_i), bus_error: bus_error_i});
        12'(RegEnable): own_q <= 32'(enable_o);
        default: own_q <= '0;
      endcase
    end
    read_address_q <= araddr_i;
    {fetched_q, arready_o} <= {arready_o, arvalid_i && !arready_o && !fetched_q && !rvalid_o};
    rvalid_o <= fetched_q || (rvalid_o && !rready_i);
    if (rst_i) {arready_o, fetched_q, rvalid_o} <= '0;
  end

  assign busy_o = write_ready_o || bvalid_o || arready_o || fetched_q || rvalid_o;
endmodule
