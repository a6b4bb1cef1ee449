// Filters the records of both directions, and merges them into one stream of words.
// One word a cycle. A record that finds no room is lost whole, and is counted. A received frame's room
// is reserved, and its bytes are kept, as it leaves the parser.
module recorder import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic        clk_i,
  input  logic        rst_i,
  input  logic        keep_whole_frames_i,
  input  filter_t     sent_filter_i,
  input  filter_t     received_filter_i,

  input  logic        sent_valid_i,
  input  record_t     sent_i,

  input  logic        parsed_valid_i,
  input  word_t       parsed_data_i,
  input  logic        parsed_last_i,
  input  packet_e     parsed_packet_i,
  input  logic        parsed_giant_i,
  output logic        room_o,
  output logic        bytes_lost_o,
  output beat_index_t kept_words_o,

  // The same frames, once the later stages have completed their records.
  input  logic        received_valid_i,
  input  arrival_t    received_i,

  input  logic        room_i,
  output logic        valid_o,
  output word_t       word_o,

  output logic [1:0]  lost_o,
  output logic        busy_o
);
  // More than the frames between the parser and received_i.
  localparam int unsigned Reserve = 16;

  logic [1:0] waiting;
  logic [2:0] filling;
  word_t words[2], kept;
  logic sent_room, kept_room, kept_valid, overflowed_q, frame_ends, keep, commits;
  beat_index_t words_q, words_left_q;
  logic any, direction, take, follows_q;

  // Every beat is stored, and taken back at the frame's end unless the frame is to be kept.
  assign frame_ends = parsed_valid_i && parsed_last_i;
  assign keep = received_filter_i.packets[parsed_packet_i] && !parsed_giant_i &&
                (keep_whole_frames_i || parsed_packet_i == PacketOther);
  assign bytes_lost_o = keep && (overflowed_q || !kept_room);
  assign commits = keep && room_o && !bytes_lost_o;
  assign kept_words_o = keep ? words_q : '0;

  frame_fifo #(.T(word_t), .Depth(512)) u_kept (
    .clk_i, .rst_i,
    .room_o(kept_room), .push_i(parsed_valid_i && kept_room), .data_i(parsed_data_i),
    .commit_i(frame_ends && commits), .cancel_i(frame_ends && !commits),
    .valid_o(kept_valid), .data_o(kept), .pop_i(follows_q && room_i), .busy_o(filling[2])
  );

  always_ff @(posedge clk_i) begin
    if (parsed_valid_i) begin
      overflowed_q <= !parsed_last_i && (overflowed_q || !kept_room);
      words_q <= parsed_last_i ? 1 : words_q + 1'b1;
    end
    if (rst_i) {overflowed_q, words_q} <= 1;
  end

  function automatic logic is_wanted(filter_t filter, record_t record, logic sound);
    logic acted_on = record.dropped || record.marked || record.corrupted || record.copy || record.effect != EffectNone;
    logic damaged = !sound || record.bad_icrc || record.bad_payload;
    // Bytes that were kept need their record, even if the filter has changed since.
    return filter.packets[record.packet] || record.kept_words != 0 ||
           (filter.unusual && (acted_on || damaged || record.order inside {OrderDuplicate, OrderAhead}));
  endfunction

  logic [1:0] passes_q, lost_q;
  record_t records_q[2];

  always_ff @(posedge clk_i) begin
    passes_q <= '0;
    if (sent_valid_i) {passes_q[0], lost_q[0], records_q[0]} <= {is_wanted(sent_filter_i, sent_i, 1'b1), !sent_room, sent_i};
    if (received_valid_i) begin
      {passes_q[1], lost_q[1]} <= {is_wanted(received_filter_i, received_i.record, received_i.sound), received_i.lost};
      records_q[1] <= received_i.record;
    end
    if (rst_i) passes_q <= '0;
  end

  assign lost_o = passes_q & lost_q;

  record_packer #(.Slack(2)) u_sent (
    .clk_i, .rst_i, .room_o(sent_room), .valid_i(passes_q[0]), .lost_i(lost_q[0]), .record_i(records_q[0]),
    .valid_o(waiting[0]), .word_o(words[0]), .pop_i(take && !direction), .busy_o(filling[0])
  );

  record_packer #(.Slack(Reserve)) u_received (
    .clk_i, .rst_i, .room_o, .valid_i(passes_q[1]), .lost_i(lost_q[1]), .record_i(records_q[1]),
    .valid_o(waiting[1]), .word_o(words[1]), .pop_i(take && direction), .busy_o(filling[1])
  );

  arbiter #(.Requests(2)) u_turns (.clk_i, .rst_i, .request_i(waiting), .valid_o(any), .choice_o(direction), .take_i(take));

  assign take = any && room_i && !follows_q;

  always_ff @(posedge clk_i) begin
    valid_o <= room_i && (any || follows_q);
    if (take) begin
      automatic record_t record = record_t'(words[1]);
      word_o <= words[direction];
      words_left_q <= record.kept_words;
      follows_q <= direction && record.kept_words != 0;
    end else if (follows_q && room_i) begin
      word_o <= kept;
      words_left_q <= words_left_q - 1'b1;
      follows_q <= words_left_q != 1;
    end
    if (rst_i) begin
      {valid_o, follows_q} <= '0;
    end else begin
      assert (!follows_q || kept_valid) else $error("a record's bytes are missing");
    end
  end

  assign busy_o = passes_q != '0 || filling != '0 || valid_o || (room_i && (any || follows_q));
endmodule
