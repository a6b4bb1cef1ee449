// Match-action rules for the packets of one direction, with data of type T carried alongside.
// One packet a cycle; three cycles of latency. Every rule counts its own matches, and the actions of
// all that fire are combined.
module rule_table import layout_pkg::*; #(
  parameter type T = logic [7:0]
) (
  input  logic                     clk_i,
  input  logic                     rst_i,

  input  logic                     clear_i,
  input  logic                     write_i,
  input  logic [$clog2(Rules)-1:0] index_i,
  input  rule_t                    rule_i,

  input  logic                     valid_i,
  input  T                         data_i,
  // No rule is for PacketOther.
  input  packet_e                  packet_i,
  input  connection_t              connection_i,
  input  psn_t                     psn_i,

  output logic                     valid_o,
  output T                         data_o,
  output logic                     drop_o,
  output logic                     mark_o,
  output logic                     busy_o
);
  rule_t rules_q[Rules];
  logic [Rules-1:0] armed_q, matched_q, drops_q, marks_q;
  logic [Rules-1:0][23:0] left_q;

  delay_line #(.T(T), .Cycles(3)) u_data (.*);

  always_ff @(posedge clk_i) begin
    drop_o <= drops_q != '0;
    mark_o <= marks_q != '0;

    {drops_q, marks_q} <= '0;
    if (matched_q != '0) begin
      for (int i = 0; i < Rules; i++) begin
        if (matched_q[i] && armed_q[i] && left_q[i] == 1) begin
          drops_q[i] <= rules_q[i].drop;
          marks_q[i] <= rules_q[i].mark;
          armed_q[i] <= rules_q[i].repeats;
          left_q[i] <= rules_q[i].nth;
        end else if (matched_q[i]) begin
          left_q[i] <= left_q[i] - 1'b1;
        end
      end
    end

    matched_q <= '0;
    if (valid_i) begin
      for (int i = 0; i < Rules; i++) begin
        if (armed_q[i]) begin
          matched_q[i] <= rules_q[i].packet == packet_i &&
              (rules_q[i].any_connection || rules_q[i].connection == connection_i) &&
              (rules_q[i].any_psn || rules_q[i].psn == psn_i);
        end
      end
    end

    if (write_i) begin
      rules_q[index_i] <= rule_i;
      for (int i = 0; i < Rules; i++) begin
        if (index_i == $bits(index_i)'(i)) {armed_q[i], left_q[i]} <= {1'b1, rule_i.nth};
      end
    end
    if (rst_i || clear_i) armed_q <= '0;
  end
endmodule
