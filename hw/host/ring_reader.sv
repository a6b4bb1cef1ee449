// Fetches each port's commands from its ring in card memory, one burst of up to 16 words at a time.
module ring_reader import engine_pkg::*; #(
  parameter int unsigned Ports = 2
) (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic        enable_i,

  input  ring_t       ring_i[Ports],
  // The host may reuse the ring up to here.
  output logic [31:0] read_o[Ports],

  output logic        arvalid_o,
  output logic [63:0] araddr_o,
  output logic [7:0]  arlen_o,
  input  logic        arready_i,
  input  logic        rvalid_i,
  input  logic        rlast_i,

  // A burst is asked for only when a port has room for 16 words, so read data is always accepted.
  input  logic        room_i[Ports],
  output logic        valid_o[Ports],  // the AXI read data is a command word for this port
  output logic        busy_o
);
  localparam int unsigned LongestBurst = 16;

  logic [63:0] base[Ports];
  logic [31:0] mask[Ports], requested[Ports], available_q[Ports];
  logic [(Ports > 1 ? $clog2(Ports) : 1)-1:0] burst_port;
  logic in_burst;

  ring_bursts #(.Ports(Ports), .Longest(LongestBurst)) u_bursts (
    .clk_i, .rst_i, .base_i(base), .mask_i(mask), .index_o(requested), .available_i(available_q),
    .address_valid_o(arvalid_o), .address_o(araddr_o), .length_o(arlen_o), .address_ready_i(arready_i),
    .moving_o(in_burst), .port_o(burst_port), .last_word_i(rvalid_i && rlast_i), .busy_o
  );

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    assign base[port] = ring_i[port].base;
    assign mask[port] = ring_i[port].mask;
    assign valid_o[port] = rvalid_i && in_burst && burst_port == port;

    always_ff @(posedge clk_i) begin
      available_q[port] <=
          enable_i && room_i[port] ? ring_i[port].host_index - requested[port] : '0;
      if (valid_o[port]) read_o[port] <= read_o[port] + 1'b1;
      if (rst_i) read_o[port] <= '0;
    end
  end
endmodule
