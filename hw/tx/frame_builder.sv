// Turns plans into beats: headers, a payload and zeros for the ICRC; or a whole frame from the store
// or the queue. It owns the store.
// One beat a cycle, with no gap between frames; three cycles of latency. A silent frame has no beats.
module frame_builder import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic        store_write_i,
  input  address_t    store_address_i,
  input  word_t       store_word_i,
  output logic        released_o,  // one word of the raw ring

  input  logic        plan_valid_i,
  input  plan_t       plan_i,
  output logic        plan_taken_o,
  output logic [7:0]  beats_left_o,

  input  logic        queued_valid_i,
  input  word_t       queued_i,
  output logic        queued_taken_o,

  input  logic        room_i,
  output logic        valid_o,
  output beat_t       beat_o,
  output icrc_place_t place_o,
  output logic        busy_o
);
  logic active_q, last_q, queued_q, step;
  plan_t plan_q;
  beat_index_t index_q;
  logic [9:0] word_q;
  address_t address_q;
  bytes_t flip_at_q;

  logic valid1_q, last1_q, patterned1_q, stored1_q, flips1_q;
  logic [5:0] flip1_q;
  word_t given1_q, stored1;
  fill_t header1_q, payload1_q, fill1_q;
  pattern_t pattern1_q;
  logic [9:0] word1_q;
  icrc_place_t place1_q;

  assign step = active_q && room_i && (!queued_q || queued_valid_i);
  assign plan_taken_o = plan_valid_i && (!active_q || (step && last_q));
  assign queued_taken_o = step && queued_q;
  assign busy_o = active_q || valid1_q || valid_o;

  table_ram #(.T(word_t), .Depth(StoreWords)) u_store (
    .clk_i, .write_i(store_write_i), .write_index_i(store_address_i), .data_i(store_word_i),
    .read_i(step && plan_q.source inside {FromPayload, FromStore}), .read_index_i(address_q), .data_o(stored1)
  );

  function automatic word_t marked(word_t first_word, patch_t patch);
    word_t patched = first_word;
    for (int tag = 0; tag <= 4; tag += 4) begin
      if (patch.has_vlan == (tag != 0) && patch.ipv6) patched[8*(15+tag)+4+:2] = '1;
      if (patch.has_vlan == (tag != 0) && !patch.ipv6) begin
        patched[8*(15+tag)+:2] = '1;
        patched[8*(24+tag)+:16] = {patch.checksum[7:0], patch.checksum[15:8]};
      end
    end
    return patched;
  endfunction

  always_ff @(posedge clk_i) begin
    if (valid1_q) begin
      automatic word_t data = given1_q;
      if (patterned1_q) data |= pattern_beat(pattern1_q, word1_q) & mask_of(keep_of(payload1_q) & ~keep_of(header1_q));
      if (stored1_q) data |= stored1;
      if (flips1_q) for (int i = 0; i < 64; i++) data[8*i] ^= flip1_q == 6'(i);
      beat_o <= '{last: last1_q, keep: keep_of(fill1_q), data: data};
      place_o <= place1_q;
    end

    released_o <= step && plan_q.releases;
    if (step) begin
      if (queued_q) given1_q <= index_q == 0 && plan_q.record.marked ? marked(queued_i, plan_q.patch) : queued_i;
      else if (plan_q.record.roce && index_q == 0) given1_q <= plan_q.header[511:0];
      else if (plan_q.record.roce && index_q == 1) given1_q <= word_t'(plan_q.header[895:512]);
      else given1_q <= '0;
      header1_q <= fill_of(17'(plan_q.payload_at), index_q);
      payload1_q <= fill_of(17'(plan_q.payload_end), index_q);
      fill1_q <= fill_of(17'(plan_q.record.length), index_q);
      place1_q <= '{first: index_q == 0, second: index_q == 1, has_vlan: plan_q.patch.has_vlan, ipv6: plan_q.patch.ipv6,
                    covered: fill_of(17'(plan_q.icrc_at), index_q)};
      {last1_q, pattern1_q, word1_q} <= {last_q, plan_q.pattern, word_q};
      {patterned1_q, stored1_q} <= {plan_q.source == FromPattern, plan_q.source inside {FromPayload, FromStore}};
      {flips1_q, flip1_q} <= {plan_q.record.corrupted && index_q[7:0] == flip_at_q[13:6], flip_at_q[5:0]};

      index_q <= index_q + 1'b1;
      word_q <= word_q + 16;
      address_q <= address_q == address_t'(Waiting - 1) ? '0 : address_q + 1'b1;
      last_q <= beats_left_o == 1;
      if (last_q) active_q <= 1'b0;
      else beats_left_o <= beats_left_o - 1'b1;
    end

    if (plan_taken_o) begin
      plan_q <= plan_i;
      index_q <= '0;
      word_q <= ~10'(plan_i.payload_at[6:2]);
      address_q <= plan_i.address;
      // The ICRC's second byte, or its last if the frame is padded.
      flip_at_q <= bytes_t'(plan_i.record.length) - 3;
      beats_left_o <= plan_i.silent ? '0 : later_beats(bytes_t'(plan_i.record.length));
      last_q <= plan_i.record.length <= 64;
      queued_q <= plan_i.source == FromQueue;
      active_q <= !plan_i.silent;
    end

    {valid_o, valid1_q} <= {valid1_q, step};
    if (rst_i) {valid_o, valid1_q, active_q, beats_left_o} <= '0;
  end
endmodule
