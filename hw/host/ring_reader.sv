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
  input  word_t       rdata_i,
  input  logic        rlast_i,

  output logic        valid_o[Ports],
  output word_t       word_o[Ports],
  input  logic        taken_i[Ports],
  output logic        busy_o
);
  localparam int unsigned Longest = 16;

  logic [63:0] base[Ports];
  logic [31:0] mask[Ports], asked[Ports], available_q[Ports];
  logic [(Ports > 1 ? $clog2(Ports) : 1)-1:0] current;
  logic moving, bursts_busy;
  logic [Ports-1:0] filling;

  ring_bursts #(.Ports(Ports), .Longest(Longest)) u_bursts (
    .clk_i, .rst_i, .base_i(base), .mask_i(mask), .index_o(asked), .available_i(available_q),
    .address_valid_o(arvalid_o), .address_o(araddr_o), .length_o(arlen_o), .address_ready_i(arready_i),
    .moving_o(moving), .port_o(current), .last_word_i(rvalid_i && rlast_i), .busy_o(bursts_busy)
  );

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    logic room, push;

    assign base[port] = ring_i[port].base;
    assign mask[port] = ring_i[port].mask;
    assign push = rvalid_i && moving && current == port;

    // A burst is asked for only when all of it fits, so read data is always accepted.
    fifo #(.T(word_t), .Depth(2 * Longest), .Slack(Longest)) u_words (
      .clk_i, .rst_i, .room_o(room), .push_i(push), .data_i(rdata_i),
      .valid_o(valid_o[port]), .data_o(word_o[port]), .pop_i(taken_i[port]), .busy_o(filling[port])
    );

    always_ff @(posedge clk_i) begin
      available_q[port] <= enable_i && room ? ring_i[port].host_index - asked[port] : '0;
      if (push) read_o[port] <= read_o[port] + 1'b1;
      if (rst_i) read_o[port] <= '0;
    end
  end

  assign busy_o = bursts_busy || filling != '0;
endmodule
