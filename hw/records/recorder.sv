// Filters the records of both directions, and merges them into one stream of words. One word a cycle. A
// record that finds no room is lost whole, and counted. When a received frame leaves the parser, room
// for its record is reserved and its bytes are stored.
module recorder import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic        keep_whole_frames_i,  // store RoCE frames' bytes too, not only others'
  input  filter_t     sent_filter_i,
  input  filter_t     received_filter_i,

  input  logic        sent_valid_i,
  input  record_t     sent_i,

  input  logic        parsed_valid_i,
  input  word_t       parsed_data_i,
  input  logic        parsed_last_i,
  input  packet_e     parsed_packet_i,
  input  logic        parsed_giant_i,  // longer than LongestFrame
  output logic        room_o,  // for the parsed frame's record
  output logic        bytes_lost_o,  // its bytes were wanted, but did not fit
  output beat_index_t kept_words_o,  // how many words of its bytes follow its record

  // The same frames, once the later stages have completed their records.
  input  logic        received_valid_i,
  input  arrival_t    received_i,

  input  logic        room_i,
  output logic        valid_o,
  output word_t       word_o,

  // Here and below, index 0 is for sent frames and 1 for received ones.
  output logic [1:0]  lost_o,
  output logic        busy_o
);
  // Room is kept for this many records. That is more than the frames that can be on their way from
  // the parser to received_i.
  localparam int unsigned RecordSlack = 16;

  logic [1:0] packer_valid;
  logic [2:0] fifo_busy;
  word_t packer_words[2], frame_word;
  // overflowed_q: an earlier word of this frame did not fit.
  logic sent_room, frame_room, frame_word_valid, overflowed_q, frame_ends, wants_bytes, commits;
  beat_index_t frame_words_q, words_left_q;
  // sending_bytes_q: a record has gone out, and words_left_q words of its frame are still to
  // follow.
  logic any_valid, from_received, take, sending_bytes_q;

  // Every beat is stored, and is cancelled at the frame's end unless the frame is to be kept.
  assign frame_ends = parsed_valid_i && parsed_last_i;
  assign wants_bytes = received_filter_i.packets[parsed_packet_i] && !parsed_giant_i &&
                (keep_whole_frames_i || parsed_packet_i == PacketOther);
  assign bytes_lost_o = wants_bytes && (overflowed_q || !frame_room);
  assign commits = wants_bytes && room_o && !bytes_lost_o;
  assign kept_words_o = wants_bytes ? frame_words_q : '0;

  frame_fifo #(.T(word_t), .Depth(512)) u_frame_bytes (
    .clk_i, .rst_i,
    .room_o(frame_room), .push_i(parsed_valid_i && frame_room), .data_i(parsed_data_i),
    .commit_i(frame_ends && commits), .cancel_i(frame_ends && !commits),
    .valid_o(frame_word_valid), .data_o(frame_word), .pop_i(sending_bytes_q && room_i),
    .busy_o(fifo_busy[2])
  );

  always_ff @(posedge clk_i) begin
    if (parsed_valid_i) begin
      overflowed_q <= !parsed_last_i && (overflowed_q || !frame_room);
      frame_words_q <= parsed_last_i ? 1 : frame_words_q + 1'b1;
    end
    if (rst_i) {overflowed_q, frame_words_q} <= 1;  // the count includes the current word
  end

  function automatic logic is_wanted(filter_t filter, record_t record, logic well_formed);
    logic acted_on = record.dropped || record.marked || record.corrupted || record.copy || record.effect != EffectNone;
    logic damaged = !well_formed || record.bad_icrc || record.bad_payload;
    // Bytes that were kept need their record, even if the filter has changed since.
    return filter.packets[record.packet] || record.kept_words != 0 ||
           (filter.unusual && (acted_on || damaged || record.order inside {OrderDuplicate, OrderAhead}));
  endfunction

  logic [1:0] wanted_q, lost_q;
  record_t records_q[2];

  always_ff @(posedge clk_i) begin
    wanted_q <= '0;
    if (sent_valid_i) {wanted_q[0], lost_q[0], records_q[0]} <= {is_wanted(sent_filter_i, sent_i, 1'b1), !sent_room, sent_i};
    if (received_valid_i) begin
      {wanted_q[1], lost_q[1]} <= {is_wanted(received_filter_i, received_i.record, received_i.well_formed), received_i.lost};
      records_q[1] <= received_i.record;
    end
    if (rst_i) wanted_q <= '0;
  end

  assign lost_o = wanted_q & lost_q;

  record_packer #(.Slack(2)) u_sent (
    .clk_i, .rst_i, .room_o(sent_room), .valid_i(wanted_q[0]), .lost_i(lost_q[0]), .record_i(records_q[0]),
    .valid_o(packer_valid[0]), .word_o(packer_words[0]), .pop_i(take && !from_received),
    .busy_o(fifo_busy[0])
  );

  record_packer #(.Slack(RecordSlack)) u_received (
    .clk_i, .rst_i, .room_o, .valid_i(wanted_q[1]), .lost_i(lost_q[1]), .record_i(records_q[1]),
    .valid_o(packer_valid[1]), .word_o(packer_words[1]), .pop_i(take && from_received),
    .busy_o(fifo_busy[1])
  );

  arbiter #(.Requests(2)) u_arbiter (
    .clk_i, .rst_i, .request_i(packer_valid), .valid_o(any_valid), .choice_o(from_received),
    .take_i(take)
  );

  assign take = any_valid && room_i && !sending_bytes_q;

  always_ff @(posedge clk_i) begin
    valid_o <= room_i && (any_valid || sending_bytes_q);
    if (take) begin
      automatic record_t record = record_t'(packer_words[1]);
      word_o <= packer_words[from_received];
      words_left_q <= record.kept_words;
      sending_bytes_q <= from_received && record.kept_words != 0;
    end else if (sending_bytes_q && room_i) begin
      word_o <= frame_word;
      words_left_q <= words_left_q - 1'b1;
      sending_bytes_q <= words_left_q != 1;
    end
    if (rst_i) begin
      {valid_o, sending_bytes_q} <= '0;
    end else begin
      assert (!sending_bytes_q || frame_word_valid) else $error("a record's bytes are missing");
    end
  end

  assign busy_o = wanted_q != '0 || fifo_busy != '0 || valid_o ||
      (room_i && (any_valid || sending_bytes_q));
endmodule
