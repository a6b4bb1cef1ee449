// Compares each frame's payload with the test pattern for its QP and PSN. One beat a cycle. wrong_o
// pulses three cycles after a frame's last beat, and is meaningful only for a RoCE frame.
module payload_checker import layout_pkg::*, wire_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic        enable_i,

  input  logic        valid_i,
  input  word_t       data_i,
  input  logic        last_i,
  input  logic [6:0]  payload_at_i,  // byte offsets from the frame's start
  input  logic [16:0] payload_end_i,
  input  pattern_t    pattern_i,

  output logic        wrong_o
);
  beat_index_t beat_index_q;
  // Registers are numbered by their stage.
  logic valid1_q, valid2_q, last1_q, last2_q, wrong_so_far_q;
  word_t data1_q;
  fill_t header_bytes1_q, payload_end1_q;  // in bytes from the beat's start
  pattern_t pattern1_q;
  logic [9:0] first_word1_q;  // the 32-bit payload word that ends in the beat's lowest lane
  keep_t differs2_q, is_payload2_q;  // a bit for each byte of the beat

  always_ff @(posedge clk_i) begin
    wrong_o <= 1'b0;
    if (valid2_q) begin
      automatic logic wrong = wrong_so_far_q || (differs2_q & is_payload2_q) != '0;
      {wrong_o, wrong_so_far_q} <= {wrong && last2_q, wrong && !last2_q};
    end
    if (valid1_q) begin
      automatic word_t difference = data1_q ^ pattern_beat(pattern1_q, first_word1_q);
      differs2_q <= '0;
      if (difference != '0) for (int i = 0; i < 64; i++) differs2_q[i] <= difference[8*i+:8] != '0;
      {last2_q, is_payload2_q} <= {last1_q, keep_of(payload_end1_q) & ~keep_of(header_bytes1_q)};
    end
    if (valid_i && enable_i) begin
      data1_q <= data_i;
      // first_word1_q is 16 * beat - payload_at / 4 - 1, since ~x is -x - 1.
      {last1_q, pattern1_q, first_word1_q} <=
          {last_i, pattern_i, {beat_index_q[5:0], 4'd0} + ~10'(payload_at_i[6:2])};
      {header_bytes1_q, payload_end1_q} <=
          {fill_of(17'(payload_at_i), beat_index_q), fill_of(payload_end_i, beat_index_q)};
    end
    if (valid_i) beat_index_q <= last_i ? '0 : beat_index_q + 1'b1;
    {valid2_q, valid1_q} <= {valid1_q, valid_i && enable_i};
    if (!enable_i) wrong_so_far_q <= 1'b0;
    if (rst_i) {valid2_q, valid1_q, wrong_so_far_q, beat_index_q} <= '0;
  end
endmodule
