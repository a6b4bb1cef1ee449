// Numbers every frame, and merges the records of both directions into one stream of words.
// One word a cycle. A record that finds no room is lost whole, is counted, and still takes its
// number. A received frame's room is reserved as it leaves the parser, a cycle before reserved_o.
module recorder import layout_pkg::*, engine_pkg::*; (
  input  logic     clk_i,
  input  logic     rst_i,
  input  logic     keep_whole_frames_i,

  input  logic     sent_valid_i,
  input  record_t  sent_i,

  input  logic     parsed_valid_i,
  input  word_t    parsed_data_i,
  input  logic     parsed_last_i,
  input  arrival_t parsed_i,
  output logic     reserved_valid_o,
  output arrival_t reserved_o,

  // The same frames, once the later stages have completed their records.
  input  logic     received_valid_i,
  input  arrival_t received_i,

  input  logic     room_i,
  output logic     valid_o,
  output word_t    word_o,

  output logic [1:0] lost_o,
  output logic     busy_o
);
  // More than the frames between reserved_o and received_i.
  localparam int unsigned Reserve = 16;

  logic [31:0] sent_number_q, received_number_q;
  logic [1:0] room, waiting;
  logic [2:0] filling;
  record_t numbered, records[2];
  word_t kept;
  logic kept_room, kept_valid, overflowed_q, frame_ends, keep, fits;
  beat_index_t words_q, words_left_q;
  logic any, direction, take, follows_q;

  // Every beat is stored, and taken back at the frame's end unless the frame is to be kept.
  assign frame_ends = parsed_valid_i && parsed_last_i;
  assign keep = keep_whole_frames_i || !(parsed_i.record.roce && is_connected(parsed_i.record.opcode));
  assign fits = room[1] && (!keep || (kept_room && !overflowed_q));

  frame_fifo #(.T(word_t), .Depth(512)) u_kept (
    .clk_i, .rst_i,
    .room_o(kept_room), .push_i(parsed_valid_i && kept_room), .data_i(parsed_data_i),
    .commit_i(frame_ends && keep && fits), .cancel_i(frame_ends && !(keep && fits)),
    .valid_o(kept_valid), .data_o(kept), .pop_i(follows_q && room_i), .busy_o(filling[2])
  );

  always_ff @(posedge clk_i) begin
    reserved_valid_o <= frame_ends;
    if (parsed_valid_i) begin
      overflowed_q <= !parsed_last_i && (overflowed_q || !kept_room);
      words_q <= parsed_last_i ? 1 : words_q + 1'b1;
    end
    if (frame_ends) begin
      reserved_o <= parsed_i;
      reserved_o.lost <= !fits;
      reserved_o.record.kept_words <= keep ? words_q : '0;
      reserved_o.record.number <= received_number_q;
      received_number_q <= received_number_q + 1'b1;
    end
    if (sent_valid_i) sent_number_q <= sent_number_q + 1'b1;
    if (rst_i) begin
      {reserved_valid_o, overflowed_q, received_number_q, sent_number_q} <= '0;
      words_q <= 1;
    end
  end

  always_comb begin
    numbered = sent_i;
    numbered.number = sent_number_q;
  end

  assign lost_o = {received_valid_i && received_i.lost, sent_valid_i && !room[0]};

  fifo #(.T(record_t), .Depth(512)) u_sent (
    .clk_i, .rst_i,
    .room_o(room[0]), .push_i(sent_valid_i && room[0]), .data_i(numbered),
    .valid_o(waiting[0]), .data_o(records[0]), .pop_i(take && !direction), .busy_o(filling[0])
  );

  fifo #(.T(record_t), .Depth(512), .Slack(Reserve)) u_received (
    .clk_i, .rst_i,
    .room_o(room[1]), .push_i(received_valid_i && !received_i.lost), .data_i(received_i.record),
    .valid_o(waiting[1]), .data_o(records[1]), .pop_i(take && direction), .busy_o(filling[1])
  );

  arbiter #(.Requests(2)) u_turns (.clk_i, .rst_i, .request_i(waiting), .valid_o(any), .choice_o(direction), .take_i(take));

  assign take = any && room_i && !follows_q;

  always_ff @(posedge clk_i) begin
    valid_o <= room_i && (any || follows_q);
    if (take) begin
      word_o <= word_t'(records[direction]);
      words_left_q <= records[direction].kept_words;
      follows_q <= records[direction].kept_words != 0;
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

  assign busy_o = reserved_valid_o || filling != '0 || valid_o || (room_i && (any || follows_q));
endmodule
