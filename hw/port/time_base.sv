// A port's time, in cycles of its clock. Each MAC has its own clock, so one port follows the other
// (the leader): it gains or loses a cycle whenever the two times have differed for Threshold cycles
// in a row. That keeps them within two cycles, for clocks up to 1% apart that leave reset within a
// hundred cycles of each other.
module time_base import layout_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  stamp_t      skip_i,  // idle cycles that a simulator jumps over

  input  logic        follows_i,  // this port follows the leader
  input  logic [7:0]  leader_i,  // the leader's phase_o, in its own clock domain

  output stamp_t      now_o,
  output logic        odd_o,  // toggles in every cycle, even when the time is adjusted
  // Gray codes of the previous cycle's time: its low bits, and the bits that RegTime shows.
  output logic [7:0]  phase_o,
  output logic [31:0] coarse_o
);
  // The latency from the leader's time to leader_q.
  localparam logic [7:0] LeaderLatency = 4;
  localparam int unsigned Threshold = 16;

  logic [7:0] leader_gray, leader_q;  // the leader's low time bits, in Gray code and in binary
  logic [7:0] skew_q;  // signed: how far the leader is ahead
  logic [$clog2(Threshold)-1:0] skewed_cycles_q;
  logic [1:0] step_q;  // added to the time: 1, or 0 or 2 to correct the skew

  synchroniser #(.Bits(8)) u_leader (.clk_i, .async_i(leader_i), .level_o(leader_gray));

  always_ff @(posedge clk_i) begin
    automatic logic [31:0] coarse = now_o[TimeShift+:32];
    step_q <= 1;
    if (follows_i) begin
      // A skip changes both ports' times at once, but the leader's takes some cycles to cross the
      // synchroniser. The count restarts, so that this false skew is not corrected.
      skewed_cycles_q <= skew_q == '0 || skip_i != '0 ? '0 : skewed_cycles_q + 1'b1;
      // Lose a cycle if this port is ahead (negative skew), or gain one if it is behind.
      if (skewed_cycles_q == '1 && skew_q != '0) step_q <= skew_q[7] ? 0 : 2;
      skew_q <= leader_q + LeaderLatency - now_o[7:0];
      for (int i = 0; i < 8; i++) leader_q[i] <= ^(leader_gray >> i);  // Gray code to binary
    end
    {phase_o, coarse_o} <= {now_o[7:0] ^ (now_o[7:0] >> 1), coarse ^ (coarse >> 1)};
    // odd_o toggles once for this cycle, and once more for each skipped cycle.
    {now_o, odd_o} <= {now_o + stamp_t'(step_q) + skip_i, odd_o == skip_i[0]};
    if (rst_i) {now_o, odd_o, skewed_cycles_q, step_q} <= 1;  // step_q to 1, and the rest to 0
  end
endmodule
