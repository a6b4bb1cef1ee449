// Judges a queue's depth: whether the next frame is to be marked, and whether its sender is to pause.
// The chance of a mark rises from none at kmin to pmax at kmax, and is one above. So each frame draws a
// threshold, uniform from kmin to kmin + spread, and is marked if the depth is past that or kmax.
// Both outputs lag the depth by one cycle.
module queue_marker import layout_pkg::*; (
  input  logic   clk_i,
  input  logic   rst_i,
  input  queue_t queue_i,
  input  depth_t depth_i,

  // Pulses when marks_o has been used.
  input  logic   draw_i,
  output logic   marks_o,
  output logic   congested_o
);
  logic [31:0] random_q;
  logic [29:0] above_q;
  logic [30:0] threshold_q;

  // Marsaglia's xorshift.
  function automatic logic [31:0] next_of(logic [31:0] state);
    logic [31:0] bits = state ^ (state << 13);
    bits ^= bits >> 17;
    return bits ^ (bits << 5);
  endfunction

  always_ff @(posedge clk_i) begin
    marks_o <= 31'(depth_i) > threshold_q || depth_i > queue_i.kmax;
    threshold_q <= 31'(queue_i.kmin) + 31'(above_q);
    above_q <= 30'((42'(random_q[31:16]) * 42'(queue_i.spread)) >> 12);
    if (draw_i) random_q <= next_of(random_q);
    congested_o <= congested_o ? depth_i > queue_i.xon : depth_i >= queue_i.xoff;
    if (rst_i) {random_q, congested_o} <= {32'h9e3779b9, 1'b0};
  end
endmodule
