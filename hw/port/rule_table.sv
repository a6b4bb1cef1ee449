// Match-action rules. Every rule counts its own matches. The drops, marks and corruptions of all that
// fire are combined, and come out after three cycles; the sequel is that of the first that has one,
// and comes out after four. A rule whose nth is zero is none. One packet a cycle.
module rule_table import layout_pkg::*, wire_pkg::*; #(
  parameter int unsigned QpBits = 24
) (
  input  logic                     clk_i,
  input  logic                     rst_i,

  input  logic                     clear_i,
  input  logic                     write_i,
  input  logic [$clog2(Rules)-1:0] index_i,
  input  rule_t                    rule_i,
  input  sequel_t                  sequel_i,

  input  logic                     valid_i,
  input  packet_e                  packet_i,
  input  logic                     forwarded_i,
  input  logic [QpBits-1:0]        qp_i,
  input  psn_t                     psn_i,

  output logic                     drop_o,
  output logic                     mark_o,
  output logic                     corrupt_o,
  output sequel_t                  sequel_o
);
  typedef logic [Rules-1:0] rules_t;

  (* ram_style = "registers" *) rule_t rules_q[Rules];
  logic [$bits(sequel_t)-1:0] sequels_q[Rules];
  logic [Rules-1:0][23:0] left_q;
  rules_t armed_q, matched_q, fired_q, drops_q, marks_q, corrupts_q, sequels_fired_q;
  logic [ChanceRules-1:0][31:0] luck_q;
  logic has_sequel_q;
  logic [$clog2(Rules)-1:0] first_q;

  // Marsaglia's xorshift, which the host repeats to know what was drawn.
  function automatic logic [31:0] next_luck(logic [31:0] luck);
    logic [31:0] first = luck ^ (luck << 13);
    logic [31:0] second = first ^ (first >> 17);
    return second ^ (second << 5);
  endfunction

  always_ff @(posedge clk_i) begin
    sequel_o.effect <= EffectNone;
    if (has_sequel_q) sequel_o <= sequels_q[first_q];

    {drop_o, mark_o, corrupt_o} <= {(fired_q & drops_q) != '0, (fired_q & marks_q) != '0, (fired_q & corrupts_q) != '0};
    has_sequel_q <= sequels_fired_q != '0;
    if (sequels_fired_q != '0) first_q <= place_of_bit(sequels_fired_q & -sequels_fired_q);

    {fired_q, sequels_fired_q} <= '0;
    if (matched_q != '0 || write_i) begin
      automatic logic [Rules-1:0][23:0] left = left_q;
      automatic logic [ChanceRules-1:0][31:0] luck = luck_q;
      automatic rules_t lucky = '0, by_chance = '0;
      for (int i = 0; i < ChanceRules; i++) begin
        {by_chance[i], lucky[i]} = {rules_q[i].by_chance, luck[i][31:8] < rules_q[i].nth};
        if (matched_q[i]) luck[i] = next_luck(luck[i]);
        if (write_i && index_i == $bits(index_i)'(i)) luck[i] = {rule_i.psn, 8'h01};
      end
      luck_q <= luck;
      for (int i = 0; i < Rules; i++) begin
        if (matched_q[i] && armed_q[i] && (by_chance[i] ? lucky[i] : left[i] == 1)) begin
          {fired_q[i], sequels_fired_q[i]} <= {1'b1, rules_q[i].has_effect};
          armed_q[i] <= rules_q[i].repeats;
          left[i] = rules_q[i].nth;
        end else if (matched_q[i]) begin
          left[i] -= 1'b1;
        end
        if (write_i && index_i == $bits(index_i)'(i)) left[i] = rule_i.nth;
      end
      left_q <= left;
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
      sequels_q[index_i] <= sequel_i;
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
