// A two-flop synchroniser for a level or a Gray code from another clock. Two cycles of latency.
module synchroniser #(
  parameter int unsigned Bits = 1
) (
  input  logic            clk_i,
  input  logic [Bits-1:0] async_i,
  output logic [Bits-1:0] level_o
);
  (* async_reg = "true" *) logic [Bits-1:0] caught_q, settled_q;

  always_ff @(posedge clk_i) {settled_q, caught_q} <= {caught_q, async_i};

  assign level_o = settled_q;
endmodule
