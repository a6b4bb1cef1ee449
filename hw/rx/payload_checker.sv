// Compares each frame's payload with the pattern for its QP and PSN.
// One beat a cycle. wrong_o pulses three cycles after a frame's last beat, and means nothing unless the
// frame turns out to be RoCE.
module payload_checker import layout_pkg::*, wire_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic        enable_i,

  input  logic        valid_i,
  input  word_t       data_i,
  input  logic        last_i,
  input  logic [6:0]  payload_at_i,
  input  logic [16:0] payload_end_i,
  input  pattern_t    pattern_i,

  output logic        wrong_o
);
  beat_index_t index_q;
  logic valid1_q, valid2_q, last1_q, last2_q, wrong_q;
  word_t data1_q;
  fill_t header1_q, payload1_q;
  pattern_t pattern1_q;
  logic [9:0] word1_q;
  keep_t differs2_q, counts2_q;

  always_ff @(posedge clk_i) begin
    wrong_o <= 1'b0;
    if (valid2_q) begin
      automatic logic wrong = wrong_q || (differs2_q & counts2_q) != '0;
      {wrong_o, wrong_q} <= {wrong && last2_q, wrong && !last2_q};
    end
    if (valid1_q) begin
      automatic word_t difference = data1_q ^ pattern_beat(pattern1_q, word1_q);
      differs2_q <= '0;
      if (difference != '0) for (int i = 0; i < 64; i++) differs2_q[i] <= difference[8*i+:8] != '0;
      {last2_q, counts2_q} <= {last1_q, keep_of(payload1_q) & ~keep_of(header1_q)};
    end
    if (valid_i && enable_i) begin
      data1_q <= data_i;
      {last1_q, pattern1_q, word1_q} <= {last_i, pattern_i, {index_q[5:0], 4'd0} + ~10'(payload_at_i[6:2])};
      {header1_q, payload1_q} <= {fill_of(17'(payload_at_i), index_q), fill_of(payload_end_i, index_q)};
    end
    if (valid_i) index_q <= last_i ? '0 : index_q + 1'b1;
    {valid2_q, valid1_q} <= {valid1_q, valid_i && enable_i};
    if (!enable_i) wrong_q <= 1'b0;
    if (rst_i) {valid2_q, valid1_q, wrong_q, index_q} <= '0;
  end
endmodule
