// A port's time, in cycles of its clock. Each MAC has a clock of its own, so one port follows the
// other: it gains or loses one cycle whenever it has differed for Patience in a row. That holds the two
// within two cycles, for clocks up to 1% apart that leave reset within a hundred cycles.
module time_base import layout_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  stamp_t      skip_i,

  input  logic        follows_i,
  input  logic [7:0]  leader_i,  // the phase_o of another clock

  output stamp_t      now_o,
  output logic        odd_o,  // in every other cycle, whatever the time does
  // Both are Gray codes of the last cycle's time: its low bits, and those of RegTime.
  output logic [7:0]  phase_o,
  output logic [31:0] coarse_o
);
  // From the leader's time to leader_q.
  localparam logic [7:0] Crossing = 4;
  localparam int unsigned Patience = 16;

  logic [7:0] leader, leader_q, lead_q;
  logic [$clog2(Patience)-1:0] differed_q;
  logic [1:0] step_q;

  synchroniser #(.Bits(8)) u_leader (.clk_i, .foreign_i(leader_i), .level_o(leader));

  always_ff @(posedge clk_i) begin
    automatic logic [31:0] coarse = now_o[TimeShift+:32];
    step_q <= 1;
    if (follows_i) begin
      // A simulator's skip reaches the two ports' times at once, and the crossing later.
      differed_q <= lead_q == '0 || skip_i != '0 ? '0 : differed_q + 1'b1;
      if (differed_q == '1 && lead_q != '0) step_q <= lead_q[7] ? 0 : 2;
      lead_q <= leader_q + Crossing - now_o[7:0];
      for (int i = 0; i < 8; i++) leader_q[i] <= ^(leader >> i);
    end
    {phase_o, coarse_o} <= {now_o[7:0] ^ (now_o[7:0] >> 1), coarse ^ (coarse >> 1)};
    {now_o, odd_o} <= {now_o + stamp_t'(step_q) + skip_i, odd_o == skip_i[0]};
    if (rst_i) {now_o, odd_o, differed_q, step_q} <= 1;
  end
endmodule
