// Decides from a queue's depth whether to ECN-mark the next frame, and whether to pause the sender.
//
// The marking probability rises from 0 at kmin to pmax at kmax, and is 1 above kmax. To avoid a
// division, the host supplies spread = (kmax - kmin) / pmax. Each frame draws a threshold uniformly
// from kmin to kmin + spread, and is marked if the depth exceeds that threshold or kmax. Both
// outputs lag the depth by one cycle.
module queue_marker import layout_pkg::*; (
  input  logic   clk_i,
  input  logic   rst_i,
  input  queue_t queue_i,
  input  depth_t depth_i,

  // This pulses when marks_o has been used, and draws the next random threshold.
  input  logic   draw_i,
  output logic   marks_o,  // mark the next frame
  output logic   congested_o  // set at XOFF, and cleared at XON
);
  logic [31:0] random_q;
  logic [29:0] above_kmin_q;
  logic [30:0] threshold_q;

  // Marsaglia's xorshift.
  function automatic logic [31:0] next_random(logic [31:0] state);
    logic [31:0] bits = state ^ (state << 13);
    bits ^= bits >> 17;
    return bits ^ (bits << 5);
  endfunction

  always_ff @(posedge clk_i) begin
    marks_o <= 31'(depth_i) > threshold_q || depth_i > queue_i.kmax;
    threshold_q <= 31'(queue_i.kmin) + 31'(above_kmin_q);
    // Draw how far the threshold lies above kmin, in bytes: spread times a random 16-bit fraction.
    // The fraction needs a right shift of 16, and queue_i.spread counts units of 16 bytes, which
    // needs a left shift of 4. Together they make the 12.
    above_kmin_q <= 30'((42'(random_q[31:16]) * 42'(queue_i.spread)) >> 12);
    if (draw_i) random_q <= next_random(random_q);
    congested_o <= congested_o ? depth_i > queue_i.xon : depth_i >= queue_i.xoff;
    if (rst_i) {random_q, congested_o} <= {32'h9e3779b9, 1'b0};
  end
endmodule
