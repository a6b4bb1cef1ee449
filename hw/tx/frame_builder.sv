// Turns plans into beats: headers, the payload pattern and zeros for the ICRC, or a raw frame's bytes.
// One beat a cycle, with no gap between frames; three cycles of latency. A dropped frame has no beats.
//
// Payload word i is {pattern, i}, big-endian. A payload always starts two bytes into a 32-bit lane,
// so every lane holds the end of one word and the start of the next.
module frame_builder import layout_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic        plan_valid_i,
  input  plan_t       plan_i,
  output logic        plan_taken_o,

  // All of a raw frame's words are there before its plan is.
  input  word_t       raw_i,
  output logic        raw_taken_o,

  input  logic        room_i,
  output logic        valid_o,
  output beat_t       beat_o,
  output icrc_place_t place_o,
  output logic        busy_o
);
  logic active_q, last_q, step;
  plan_t plan_q;
  beat_index_t index_q;
  logic [9:0] word_q;

  logic valid1_q, last1_q;
  word_t given1_q;
  fill_t header1_q, payload1_q, fill1_q;
  logic [21:0] pattern1_q;
  logic [9:0] word1_q;
  icrc_place_t place1_q;

  assign step = active_q && room_i;
  assign plan_taken_o = plan_valid_i && (!active_q || (step && last_q));
  assign raw_taken_o = step && !plan_q.record.roce;
  assign busy_o = active_q || valid1_q || valid_o;

  function automatic word_t pattern_beat(logic [21:0] pattern, logic [9:0] first_word);
    word_t beat;
    for (int lane = 0; lane < 16; lane++) begin
      logic [9:0] word = first_word + 10'(lane);
      beat[32*lane+:32] = {pattern[13:6], pattern[21:14], word[7:0], pattern[5:0], word[9:8]};
    end
    return beat;
  endfunction

  always_ff @(posedge clk_i) begin
    if (valid1_q) begin
      beat_o.data <= given1_q | (pattern_beat(pattern1_q, word1_q) & mask_of(keep_of(payload1_q) & ~keep_of(header1_q)));
      {beat_o.last, beat_o.keep} <= {last1_q, keep_of(fill1_q)};
      place_o <= place1_q;
    end

    if (step) begin
      if (!plan_q.record.roce) given1_q <= raw_i;
      else if (index_q == 0) given1_q <= plan_q.header[511:0];
      else if (index_q == 1) given1_q <= word_t'(plan_q.header[767:512]);
      else given1_q <= '0;
      header1_q <= fill_of(17'(plan_q.payload_at), index_q);
      payload1_q <= fill_of(17'(plan_q.payload_end), index_q);
      fill1_q <= fill_of(17'(plan_q.record.length), index_q);
      place1_q <= '{first: index_q == 0, second: index_q == 1, has_vlan: plan_q.has_vlan, ipv6: plan_q.ipv6,
                    covered: fill_of(17'(plan_q.icrc_at), index_q)};
      {last1_q, pattern1_q, word1_q} <= {last_q, plan_q.pattern, word_q};

      index_q <= index_q + 1'b1;
      word_q <= word_q + 16;
      last_q <= plan_q.record.length <= {1'b0, index_q + 9'd2, 6'd0};
      if (last_q) active_q <= 1'b0;
    end

    if (plan_taken_o) begin
      plan_q <= plan_i;
      index_q <= '0;
      word_q <= ~10'(plan_i.payload_at[6:2]);
      last_q <= plan_i.record.length <= 64;
      active_q <= !plan_i.record.dropped;
    end

    {valid_o, valid1_q} <= {valid1_q, step};
    if (rst_i) {valid_o, valid1_q, active_q} <= '0;
  end
endmodule
