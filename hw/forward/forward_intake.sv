// Stores received frames that are to be forwarded, and sends each on intake_i.delay after its
// timestamp, rewriting the MACs for a hairpin. A frame that a rule delays or duplicates is also copied
// to a cell, a fixed-size buffer from which it is sent later. A frame that a rule drops or delays
// does not hold up later ones. In hairpin mode, frames leave by the port they came in on.
//
// One word a cycle, and one frame in two cycles. It holds 64 KiB; a frame that does not fit is lost.
module forward_intake import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic          clk_i,
  input  logic          rst_i,
  input  stamp_t        now_i,
  input  sweep_t        sweep_i,  // fills the list of free cells after reset
  input  mac_t          mac_i,
  input  intake_t       intake_i,

  input  logic          parsed_valid_i,
  input  word_t         parsed_data_i,
  input  logic          parsed_last_i,
  input  logic          wanted_i,  // the parser has chosen this frame for forwarding
  output logic          accepts_o,  // with its last word: it is wanted, and all of it fits

  // The same frames, RuleCycles later, with the rules' results. descriptor_o follows a cycle later.
  input  logic          ruled_valid_i,
  input  arrival_t      ruled_i,
  output descriptor_t   descriptor_o,

  // A delayed or duplicated frame, coming back from held_frames.
  input  logic          replay_valid_i,
  input  descriptor_t   replay_i,

  // Three more words may come after room_i falls.
  input  logic          room_i,
  output logic          valid_o,
  output forward_word_t forward_word_o,

  output logic          lost_o,  // a frame did not fit, or found no cell for its copy
  output activity_t     activity_o  // for idle skipping in simulation
);
  localparam int unsigned CellWords = 128;  // a cell holds a frame of up to 8,191 bytes
  localparam int unsigned RuleCycles = 7;  // from the parser's output to the rules' result
  // Room is kept for this many descriptors. That is more than the frames that can be on their way
  // from the parser to u_descriptors.
  localparam int unsigned DescriptorSlack = 16;

  typedef logic [$clog2(HeldForwards)-1:0] cell_t;

  // ------------------------------------------------ storing

  // overflowed_q: an earlier word of this frame was not stored in the FIFO. cell_missed_q: an
  // earlier word of it came while no cell was free.
  logic byte_room, descriptor_room, replay_room, cell_room, overflowed_q, incoming_valid,
      frame_ruled, forwards, descriptor_valid_q;
  logic word_valid, takes_word, has_free_cell, cell_missed_q, wants_cell, takes_cell, frees_cell;
  word_t incoming_word, word;
  logic [$clog2(CellWords)-1:0] incoming_index_q;
  cell_t free_cell;
  // The heads of the queues of new and of delayed frames, and the frame that is being sent. A
  // descriptor has a frame's length and departure time, but not its bytes.
  descriptor_t descriptor, replay, current_q;
  logic descriptor_due, replay_due, starts_frame, from_cell_q;
  logic [2:0] busy;
  activity_t descriptor_activity, replay_activity;

  assign accepts_o = wanted_i && byte_room && descriptor_room && !overflowed_q;

  // Every word is written to the FIFO and to the next free cell. The delay aligns a frame's last word
  // with the rules' result, which decides what is kept.
  delay_line #(.T(word_t), .Cycles(RuleCycles)) u_rule_delay (
    .clk_i, .rst_i, .valid_i(parsed_valid_i && intake_i.enabled && byte_room), .data_i(parsed_data_i),
    .valid_o(incoming_valid), .data_o(incoming_word), .busy_o(busy[2])
  );

  // frame_ruled: the rules' result has come for a frame from the wire, and not for a replayed copy.
  // forwards: that frame is to be sent on at its normal time, so the FIFO keeps its words.
  assign frame_ruled = ruled_valid_i && !ruled_i.record.copy;
  assign forwards = frame_ruled && ruled_i.record.forwarded &&
      !is_withheld(ruled_i.record.dropped, ruled_i.record.effect);
  assign wants_cell = frame_ruled && ruled_i.record.forwarded &&
      ruled_i.record.effect inside {EffectDelay, EffectDuplicate};
  assign takes_cell = wants_cell && has_free_cell && !cell_missed_q &&
      ruled_i.record.length < 16'(64 * CellWords);

  frame_fifo #(.T(word_t), .Depth(1024), .Slack(RuleCycles + 1)) u_words (
    .clk_i, .rst_i, .room_o(byte_room), .push_i(incoming_valid), .data_i(incoming_word),
    .commit_i(forwards), .cancel_i(frame_ruled && !forwards),
    .valid_o(word_valid), .data_o(word), .pop_i(takes_word), .busy_o(busy[0])
  );

  fifo #(.T(cell_t), .Depth(2 * HeldForwards)) u_free_cells (
    .clk_i, .rst_i, .room_o(cell_room),
    .push_i(sweep_i.active ? sweep_i.index < connection_t'(HeldForwards) : frees_cell),
    .data_i(sweep_i.active ? cell_t'(sweep_i.index) : current_q.cell_index),
    .valid_o(has_free_cell), .data_o(free_cell), .pop_i(takes_cell), .busy_o(busy[1])
  );

  always_ff @(posedge clk_i) begin
    if (parsed_valid_i) overflowed_q <= !parsed_last_i && (overflowed_q || !byte_room || !intake_i.enabled);
    if (incoming_valid)
      {incoming_index_q, cell_missed_q} <=
          {incoming_index_q + 1'b1, cell_missed_q || !has_free_cell};
    if (frame_ruled) {incoming_index_q, cell_missed_q} <= '0;
    lost_o <= (parsed_valid_i && parsed_last_i && wanted_i && !accepts_o) || (wants_cell && !takes_cell);
    descriptor_valid_q <= forwards;
    if (ruled_valid_i && ruled_i.record.forwarded) begin
      descriptor_o <= '{
        saved: takes_cell, cell_index: free_cell,
        mark: ruled_i.record.marked, corrupt: ruled_i.record.corrupted, forward_info: ruled_i.forward_info,
        length: bytes_t'(ruled_i.record.length), at: ruled_i.record.at + stamp_t'(intake_i.delay)
      };
    end
    if (rst_i) begin
      {overflowed_q, descriptor_valid_q, incoming_index_q, cell_missed_q} <= '0;
    end else begin
      assert (!replay_valid_i || replay_room) else $error("more frames came back than there are cells");
      assert (!frees_cell || cell_room) else $error("a cell was freed twice");
      assert (!takes_word || word_valid) else $error("a forwarded frame's bytes are missing");
    end
  end

  timed_queue #(.T(descriptor_t), .Depth(512), .Slack(DescriptorSlack)) u_descriptors (
    .clk_i, .rst_i, .now_i, .room_o(descriptor_room), .push_i(descriptor_valid_q), .data_i(descriptor_o),
    .hold_i(1'b0), .due_o(descriptor_due), .data_o(descriptor),
    .pop_i(starts_frame && descriptor_due), .activity_o(descriptor_activity)
  );

  timed_queue #(.T(descriptor_t), .Depth(2 * HeldForwards)) u_replays (
    .clk_i, .rst_i, .now_i, .room_o(replay_room), .push_i(replay_valid_i), .data_i(replay_i),
    .hold_i(1'b0), .due_o(replay_due), .data_o(replay), .pop_i(starts_frame && !descriptor_due),
    .activity_o(replay_activity)
  );

  // ------------------------------------------------ sending on

  logic sending_q, last_word_q, sends_word, valid1_q, from_cell1_q;
  logic [7:0] words_left_q, word_index_q;  // words_left_q excludes the current word
  word_t cell_word;
  forward_word_t forward_word1_q;
  logic to_first_host1_q;

  assign sends_word = sending_q && room_i;
  assign starts_frame = (descriptor_due || replay_due) &&
      (!sending_q || (sends_word && last_word_q));
  assign takes_word = sends_word && !from_cell_q;
  assign frees_cell = sends_word && last_word_q && from_cell_q;

  table_ram #(.T(word_t), .Depth(HeldForwards * CellWords), .Ultra(1'b1)) u_cells (
    .clk_i, .write_i(incoming_valid && has_free_cell),
    .write_index_i({free_cell, incoming_index_q}), .data_i(incoming_word),
    .read_i(sends_word && from_cell_q), .read_index_i({current_q.cell_index, word_index_q[6:0]}),
    .data_o(cell_word)
  );

  always_ff @(posedge clk_i) begin
    if (valid1_q) begin
      forward_word_o <= forward_word1_q;
      if (from_cell1_q) forward_word_o.data <= cell_word;
      if (forward_word1_q.first && intake_i.hairpin) begin
        // The destination becomes the other host, and the source this port.
        forward_word_o.data[95:0] <= 96'(swap_bytes({to_first_host1_q ? intake_i.first_host : intake_i.second_host, mac_i, 32'd0}));
      end
    end
    {valid_o, valid1_q} <= {valid1_q, sends_word};
    if (sends_word) begin
      forward_word1_q <= '{
        first: word_index_q == 0, mark: current_q.mark, corrupt: current_q.corrupt,
        has_vlan: current_q.forward_info.has_vlan,
        ipv6: current_q.forward_info.ipv6, ecn_capable: current_q.forward_info.ecn_capable,
        pause_priority: current_q.forward_info.pause_priority, length: current_q.length, data: word
      };
      {from_cell1_q, to_first_host1_q} <= {from_cell_q, current_q.forward_info.to_first_host};
      {last_word_q, words_left_q, word_index_q} <=
          {words_left_q == 1, words_left_q - 1'b1, word_index_q + 1'b1};
      if (last_word_q) sending_q <= 1'b0;
    end
    if (starts_frame) begin
      automatic descriptor_t next = descriptor_due ? descriptor : replay;
      current_q <= next;
      {sending_q, from_cell_q, last_word_q} <= {1'b1, !descriptor_due, next.length <= 64};
      {words_left_q, word_index_q} <= {later_beats(next.length), 8'd0};
    end
    if (rst_i) {sending_q, valid1_q, valid_o} <= '0;
  end

  assign activity_o = merge_activity(merge_activity(descriptor_activity, replay_activity),
      busy_if(busy != '0 || descriptor_valid_q || sending_q || valid1_q || valid_o));
endmodule
