// A table of match-action rules. A rule fires on its nth match, or at random. The drop, mark and
// corrupt flags of all the rules that fire are ORed, and come out after three cycles. A follow-up
// is a delay, a duplicate or an answer frame. That of the first firing rule that has one comes out
// after four cycles. A rule whose nth is zero is disabled. It takes one packet a cycle.
module rule_table import layout_pkg::*, wire_pkg::*; #(
  parameter int unsigned QpBits = 24
) (
  input  logic                     clk_i,
  input  logic                     rst_i,

  input  logic                     clear_i,
  input  logic                     write_i,
  input  logic [$clog2(Rules)-1:0] index_i,
  input  rule_t                    rule_i,
  input  follow_up_t               follow_up_i,

  input  logic                     valid_i,
  input  packet_e                  packet_i,
  input  logic                     forwarded_i,
  input  logic [QpBits-1:0]        qp_i,
  input  psn_t                     psn_i,

  output logic                     drop_o,
  output logic                     mark_o,
  output logic                     corrupt_o,
  output follow_up_t               follow_up_o
);
  typedef logic [Rules-1:0] rules_t;

  (* ram_style = "registers" *) rule_t rules_q[Rules];
  logic [$bits(follow_up_t)-1:0] follow_ups_q[Rules];
  logic [Rules-1:0][23:0] countdown_q;  // each rule fires on the match that finds this at 1
  rules_t armed_q;  // the rules that can still fire
  rules_t matched_q, fired_q, follow_ups_fired_q;
  rules_t drops_q, marks_q, corrupts_q;  // the rules that have each action
  logic [RandomRules-1:0][31:0] prng_q;
  logic has_follow_up_q;
  logic [$clog2(Rules)-1:0] follow_up_rule_q;

  // Marsaglia's xorshift. The host runs the same generator, so it knows which frames are picked.
  function automatic logic [31:0] next_prng(logic [31:0] prng);
    logic [31:0] first = prng ^ (prng << 13);
    logic [31:0] second = first ^ (first >> 17);
    return second ^ (second << 5);
  endfunction

  always_ff @(posedge clk_i) begin
    follow_up_o.effect <= EffectNone;
    if (has_follow_up_q) follow_up_o <= follow_ups_q[follow_up_rule_q];

    {drop_o, mark_o, corrupt_o} <= {(fired_q & drops_q) != '0, (fired_q & marks_q) != '0, (fired_q & corrupts_q) != '0};
    has_follow_up_q <= follow_ups_fired_q != '0;
    // Choose the lowest-numbered rule: x & -x keeps only the lowest set bit of x.
    if (follow_ups_fired_q != '0) follow_up_rule_q <=
        index_of_bit(follow_ups_fired_q & -follow_ups_fired_q);

    {fired_q, follow_ups_fired_q} <= '0;
    if (matched_q != '0 || write_i) begin
      automatic logic [Rules-1:0][23:0] countdown = countdown_q;
      automatic logic [RandomRules-1:0][31:0] prng = prng_q;
      automatic rules_t picked = '0, is_random = '0;
      for (int i = 0; i < RandomRules; i++) begin
        // For a random rule, nth is the probability of firing, in units of 2^-24.
        {is_random[i], picked[i]} = {rules_q[i].is_random, prng[i][31:8] < rules_q[i].nth};
        if (matched_q[i]) prng[i] = next_prng(prng[i]);
        // A random rule's psn is its seed. The low byte keeps the state from being zero.
        if (write_i && index_i == $bits(index_i)'(i)) prng[i] = {rule_i.psn, 8'h01};
      end
      prng_q <= prng;
      for (int i = 0; i < Rules; i++) begin
        if (matched_q[i] && armed_q[i] && (is_random[i] ? picked[i] : countdown[i] == 1)) begin
          {fired_q[i], follow_ups_fired_q[i]} <= {1'b1, rules_q[i].has_effect};
          armed_q[i] <= rules_q[i].repeats;
          countdown[i] = rules_q[i].nth;
        end else if (matched_q[i]) begin
          countdown[i] -= 1'b1;
        end
        if (write_i && index_i == $bits(index_i)'(i)) countdown[i] = rule_i.nth;
      end
      countdown_q <= countdown;
    end

    matched_q <= '0;
    if (valid_i && armed_q != '0) begin
      for (int i = 0; i < Rules; i++) begin
        if (armed_q[i]) begin
          matched_q[i] <= rules_q[i].packet == packet_i && rules_q[i].forwarded == forwarded_i &&
              (rules_q[i].any_qp || rules_q[i].qp[QpBits-1:0] == qp_i) && (rules_q[i].any_psn || rules_q[i].psn == psn_i);
        end
      end
    end

    if (write_i) begin
      rules_q[index_i] <= rule_i;
      follow_ups_q[index_i] <= follow_up_i;
      for (int i = 0; i < Rules; i++) begin
        if (index_i == $bits(index_i)'(i)) begin
          armed_q[i] <= rule_i.nth != '0;
          {drops_q[i], marks_q[i], corrupts_q[i]} <= {rule_i.drop, rule_i.mark, rule_i.corrupt};
        end
      end
    end
    if (rst_i || clear_i) armed_q <= '0;
  end
endmodule
