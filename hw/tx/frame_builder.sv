// Turns each frame's layout (its plan) into 64-byte beats: either headers, a payload and zeros for
// the ICRC, or a whole frame from the store or the forwarding queue. It owns the store, which is
// the RAM for the payloads and raw frames that the host supplies.
//
// One beat a cycle, with no gap between frames; three cycles of latency. A frame that a rule has
// dropped or delayed (withheld) has no beats.
module frame_builder import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,

  input  logic        store_write_i,
  input  address_t    store_address_i,
  input  word_t       store_word_i,
  output logic        released_o,  // a word of the store's ring of raw frames has become free

  input  logic        plan_valid_i,
  input  plan_t       plan_i,
  output logic        plan_taken_o,
  output logic [7:0]  beats_left_o,  // in the current frame, after the beat being built

  // The words of forwarded frames, from the forwarding queue.
  input  logic        queued_valid_i,
  input  word_t       queued_i,
  output logic        queued_taken_o,

  input  logic        room_i,
  output logic        valid_o,
  output beat_t       beat_o,
  output icrc_place_t place_o,
  output logic        busy_o
);
  // Stage 0: the frame in progress, and its next beat.
  logic active_q, last_q, forwarded_q, builds_beat;
  plan_t plan_q;
  beat_index_t index_q;
  logic [9:0] pattern_word_q;  // the payload word that ends in lane 0; negative in the headers
  address_t address_q;  // in the store
  bytes_t flip_at_q;  // the byte to damage if the frame is to be corrupted

  // Stage 1: the parts of one beat, which are ORed together.
  logic valid1_q, last1_q, patterned1_q, from_store1_q, flips1_q;
  logic [5:0] flip_byte1_q;
  word_t base1_q;  // headers, a forwarded word, or zeros
  word_t store_word1;
  // Where the headers, the payload and the frame end in this beat, in bytes.
  fill_t header_end1_q, payload_end1_q, fill1_q;
  pattern_t pattern1_q;
  logic [9:0] pattern_word1_q;
  icrc_place_t place1_q;

  assign builds_beat = active_q && room_i && (!forwarded_q || queued_valid_i);
  assign plan_taken_o = plan_valid_i && (!active_q || (builds_beat && last_q));
  assign queued_taken_o = builds_beat && forwarded_q;
  assign busy_o = active_q || valid1_q || valid_o;

  table_ram #(.T(word_t), .Depth(StoreWords)) u_store (
    .clk_i, .write_i(store_write_i), .write_index_i(store_address_i), .data_i(store_word_i),
    .read_i(builds_beat && plan_q.source inside {FromPayload, FromStore}), .read_index_i(address_q),
    .data_o(store_word1)
  );

  // Sets ECN to CE. Without a VLAN tag, the ECN bits are in byte 15 of the frame, and the IPv4
  // checksum is in bytes 24 and 25.
  function automatic word_t with_ce_mark(word_t first_word, patch_t patch);
    word_t patched = first_word;
    for (int vlan_bytes = 0; vlan_bytes <= 4; vlan_bytes += 4) begin
      if (patch.has_vlan == (vlan_bytes != 0) && patch.ipv6) patched[8*(15+vlan_bytes)+4+:2] = '1;
      if (patch.has_vlan == (vlan_bytes != 0) && !patch.ipv6) begin
        patched[8*(15+vlan_bytes)+:2] = '1;
        patched[8*(24+vlan_bytes)+:16] = {patch.checksum[7:0], patch.checksum[15:8]};
      end
    end
    return patched;
  endfunction

  always_ff @(posedge clk_i) begin
    if (valid1_q) begin
      automatic word_t data = base1_q;
      if (patterned1_q) data |= pattern_beat(pattern1_q, pattern_word1_q) &
          mask_of(keep_of(payload_end1_q) & ~keep_of(header_end1_q));
      if (from_store1_q) data |= store_word1;
      if (flips1_q) for (int i = 0; i < 64; i++) data[8*i] ^= flip_byte1_q == 6'(i);
      beat_o <= '{last: last1_q, keep: keep_of(fill1_q), data: data};
      place_o <= place1_q;
    end

    released_o <= builds_beat && plan_q.frees_raw_words;
    if (builds_beat) begin
      if (forwarded_q) base1_q <= index_q == 0 && plan_q.record.marked ?
          with_ce_mark(queued_i, plan_q.patch) : queued_i;
      else if (plan_q.record.roce && index_q == 0) base1_q <= plan_q.header[511:0];
      else if (plan_q.record.roce && index_q == 1) base1_q <= word_t'(plan_q.header[895:512]);
      else base1_q <= '0;
      header_end1_q <= fill_of(17'(plan_q.payload_at), index_q);
      payload_end1_q <= fill_of(17'(plan_q.payload_end), index_q);
      fill1_q <= fill_of(17'(plan_q.record.length), index_q);
      place1_q <= '{first: index_q == 0, second: index_q == 1, has_vlan: plan_q.patch.has_vlan, ipv6: plan_q.patch.ipv6,
                    covered: fill_of(17'(plan_q.icrc_at), index_q)};
      {last1_q, pattern1_q, pattern_word1_q} <= {last_q, plan_q.pattern, pattern_word_q};
      {patterned1_q, from_store1_q} <=
          {plan_q.source == FromPattern, plan_q.source inside {FromPayload, FromStore}};
      {flips1_q, flip_byte1_q} <=
          {plan_q.record.corrupted && index_q[7:0] == flip_at_q[13:6], flip_at_q[5:0]};

      index_q <= index_q + 1'b1;
      pattern_word_q <= pattern_word_q + 16;
      // The ring of raw frames is the store's first TimedQueueDepth words, and a frame may wrap.
      address_q <= address_q == address_t'(TimedQueueDepth - 1) ? '0 : address_q + 1'b1;
      last_q <= beats_left_o == 1;
      if (last_q) active_q <= 1'b0;
      else beats_left_o <= beats_left_o - 1'b1;
    end

    if (plan_taken_o) begin
      plan_q <= plan_i;
      index_q <= '0;
      // The payload starts two bytes into lane payload_at / 4, so its word 0 ends in the next lane.
      // The word that ends in lane 0 is therefore -(payload_at / 4) - 1, and ~x is -x - 1.
      pattern_word_q <= ~10'(plan_i.payload_at[6:2]);
      address_q <= plan_i.address;
      // To corrupt a frame, flip a bit in its third byte from the end. That is the ICRC's second
      // byte, or the ICRC's last in a 58-byte frame that was padded to 60.
      flip_at_q <= bytes_t'(plan_i.record.length) - 3;
      beats_left_o <= plan_i.withheld ? '0 : later_beats(bytes_t'(plan_i.record.length));
      last_q <= plan_i.record.length <= 64;
      forwarded_q <= plan_i.source == FromQueue;
      active_q <= !plan_i.withheld;
    end

    {valid_o, valid1_q} <= {valid1_q, builds_beat};
    if (rst_i) {valid_o, valid1_q, active_q, beats_left_o} <= '0;
  end
endmodule
