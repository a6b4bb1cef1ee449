// The queue of forwarded frames that leave by this port: QueueWords words of UltraRAM, drained at no
// more than its set rate. It tail-drops past its capacity, marks ECN by its depth, and stops while the
// head's priority is paused.
//
// One word a cycle, and one frame in two cycles. A frame may be offered before all of it has arrived.
module forward_queue import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic          clk_i,
  input  logic          rst_i,
  input  stamp_t        now_i,
  input  queue_t        queue_i,
  input  logic [7:0]    paused_priorities_i,

  input  logic          valid_i,
  input  forward_word_t forward_word_i,
  output logic          congested_o,  // the depth has reached XOFF, and not yet fallen to XON

  // The head frame is offered to the transmit arbiter, and its words are then read separately.
  output logic          due_o,
  output tx_request_t   tx_request_o,
  input  logic          pop_i,
  output logic          word_valid_o,
  output word_t         word_o,
  input  logic          word_taken_i,

  // Pulses when the queue marks a frame.
  output logic          marked_o,
  // Pulses when a frame is dropped for exceeding the queue's capacity.
  output logic          dropped_o,
  // Pulses when a frame is lost because the memory is full.
  output logic          lost_o,
  output activity_t     activity_o  // for idle skipping in simulation
);
  localparam int unsigned AddressBits = $clog2(QueueWords);
  localparam int unsigned FcsBytes = 4;
  localparam int unsigned WireOverhead = 24;  // bytes of FCS, preamble and inter-frame gap
  // The UltraRAMs are cascaded, so their output needs extra registers to meet timing.
  localparam int unsigned ReadStages = 2;

  typedef logic [AddressBits:0] pointer_t;
  typedef logic [25:0] byte_total_t;

  // ------------------------------------------------ entering

  forward_word_t forward_word1_q, forward_word2_q;
  logic valid1_q, valid2_q, frame_kept_q, ram_room_q, marks, enters, popped_q, marked_entering_q,
      marked_leaving_q;
  // bytes_in_q and bytes_out_q count the bytes that have ever entered and left, so their
  // difference is the depth. max_bytes_in1_q is the largest bytes_in_q at which the entering frame
  // fits the capacity. They wrap, so they are compared by the sign bit of their difference.
  byte_total_t bytes_in_q, bytes_out_q, bytes_in_limit_q, max_bytes_in1_q;
  bytes_t size1_q, leaving_bytes_q;
  depth_t depth_q;
  pointer_t write_q, read_q;

  // A frame's first word is in stage 1, where the whole frame is admitted or dropped.
  assign enters = valid1_q && forward_word1_q.first;

  queue_marker u_marker (
    .clk_i, .rst_i, .queue_i, .depth_i(depth_q), .draw_i(queue_i.mark_at_enqueue ? enters : pop_i), .marks_o(marks), .congested_o
  );

  always_ff @(posedge clk_i) begin
    {dropped_o, lost_o, marked_entering_q} <= '0;
    if (valid2_q && frame_kept_q) write_q <= write_q + 1'b1;
    if (valid1_q) forward_word2_q <= forward_word1_q;
    if (enters) begin
      automatic logic fits = !1'(byte_total_t'(max_bytes_in1_q - bytes_in_q) >> 25);
      automatic logic mark = marks && queue_i.mark_at_enqueue && forward_word1_q.ecn_capable;
      {frame_kept_q, dropped_o, lost_o} <= {fits && ram_room_q, !fits, fits && !ram_room_q};
      {forward_word2_q.mark, marked_entering_q} <=
          {forward_word1_q.mark || mark, mark && fits && ram_room_q};
      if (fits && ram_room_q) bytes_in_q <= bytes_in_q + byte_total_t'(size1_q);
    end
    if (valid_i) begin
      forward_word1_q <= forward_word_i;
      size1_q <= forward_word_i.length + bytes_t'(FcsBytes);
      max_bytes_in1_q <= bytes_in_limit_q - byte_total_t'(forward_word_i.length);
    end
    {valid2_q, valid1_q} <= {valid1_q, valid_i};
    depth_q <= depth_t'(bytes_in_q - bytes_out_q);
    bytes_in_limit_q <= bytes_out_q + byte_total_t'(queue_i.capacity) - byte_total_t'(FcsBytes);
    if (popped_q) bytes_out_q <= bytes_out_q + byte_total_t'(leaving_bytes_q);
    // Admit a frame only if the RAM has room for the longest one, with a margin of 8 words.
    ram_room_q <= pointer_t'(write_q - read_q) < pointer_t'(QueueWords - LongestFrame / 64 - 8);
    if (rst_i) {valid2_q, valid1_q, frame_kept_q, write_q, bytes_in_q, bytes_out_q} <= '0;
  end

  // ------------------------------------------------ fetching ahead

  typedef struct packed {
    stamp_t      at;  // its earliest departure
    logic [47:0] wire_time;  // at the queue's rate: cycles, with GapFraction fractional bits
    logic        mark;
    logic        corrupt;
    logic        ecn_capable;
    priority_t   pause_priority;
    patch_t      patch;  // what frame_builder needs in order to set ECN
    bytes_t      length;
  } frame_t;

  forward_word_t stored, fetched;
  frame_t frame1_q, frame2_q, head;
  logic reads, read_valid_q, fetched_valid, word_room, frame_room, frame1_valid_q, frame2_valid_q;
  logic [16:0] ipv4_sum1_q;
  bytes_t wire_bytes1_q;
  logic [1:0] busy;

  assign reads = write_q != read_q && word_room && frame_room;

  table_ram #(.T(forward_word_t), .Depth(QueueWords), .Ultra(1'b1)) u_memory (
    .clk_i, .write_i(valid2_q && frame_kept_q), .write_index_i(write_q[AddressBits-1:0]),
    .data_i(forward_word2_q),
    .read_i(reads), .read_index_i(read_q[AddressBits-1:0]), .data_o(stored)
  );

  delay_line #(.T(forward_word_t), .Cycles(ReadStages)) u_reading (
    .clk_i, .rst_i, .valid_i(read_valid_q), .data_i(stored), .valid_o(fetched_valid), .data_o(fetched), .busy_o(busy[0])
  );

  fifo #(.T(word_t), .Depth(64), .Slack(ReadStages + 2)) u_words (
    .clk_i, .rst_i, .room_o(word_room), .push_i(fetched_valid), .data_i(fetched.data),
    .valid_o(word_valid_o), .data_o(word_o), .pop_i(word_taken_i), .busy_o(busy[1])
  );

  always_ff @(posedge clk_i) begin
    if (frame1_valid_q) begin
      frame2_q <= frame1_q;
      // The 4 is one cycle for frame2_q, and three for the latency of u_frames.
      frame2_q.at <= later(now_i, ArbiterLead + 4);
      frame2_q.wire_time <= 48'(wire_bytes1_q) * 48'(queue_i.per_byte);
      frame2_q.patch.checksum <= ~(ipv4_sum1_q[15:0] + 16'(ipv4_sum1_q[16]));
    end
    if (fetched_valid && fetched.first) begin
      // Compute the IPv4 checksum that the frame will need if it is marked CE (RFC 1624). ~checksum
      // is the header's sum, and setting both ECN bits adds 3 - ecn, which is ~ecn.
      automatic logic [15:0] checksum = fetched.has_vlan ? field_at(fetched.data, 28) : field_at(fetched.data, 24);
      automatic logic [1:0] ecn = fetched.has_vlan ? fetched.data[8*19+:2] : fetched.data[8*15+:2];
      ipv4_sum1_q <= {1'b0, ~checksum} + {15'd0, ~ecn};
      wire_bytes1_q <= fetched.length + bytes_t'(WireOverhead);
      frame1_q <= '{mark: fetched.mark, corrupt: fetched.corrupt, ecn_capable: fetched.ecn_capable,
                    pause_priority: fetched.pause_priority, patch: {fetched.has_vlan, fetched.ipv6, 16'd0},
                    length: fetched.length, default: '0};
    end
    {frame2_valid_q, frame1_valid_q, read_valid_q} <= {frame1_valid_q, fetched_valid && fetched.first, reads};
    if (reads) read_q <= read_q + 1'b1;
    if (rst_i) {frame2_valid_q, frame1_valid_q, read_valid_q, read_q} <= '0;
  end

  // ------------------------------------------------ leaving

  // next_allowed_q is the earliest departure that the queue's rate allows. start_q is the head
  // frame's departure: the later of next_allowed_q and head.at.
  fine_t next_allowed_q, start_q;
  // Frames that are due by horizon_q may be offered now. One that is taken now can reach the wire
  // at earliest_q.
  stamp_t horizon_q, earliest_q;
  // overdue_q: both head.at and next_allowed_q are in the past.
  logic rate_limited, overdue_q, mark_leaving;
  activity_t head_activity;

  assign rate_limited = next_allowed_q.cycle > horizon_q;
  assign mark_leaving = marks && !queue_i.mark_at_enqueue && head.ecn_capable;

  timed_queue #(.T(frame_t), .Depth(32), .Slack(ReadStages + 4), .Lead(ArbiterLead)) u_frames (
    .clk_i, .rst_i, .now_i, .room_o(frame_room), .push_i(frame2_valid_q), .data_i(frame2_q),
    .hold_i(rate_limited || paused_priorities_i[head.pause_priority]), .due_o, .data_o(head),
    .pop_i, .activity_o(head_activity)
  );

  always_ff @(posedge clk_i) begin
    {popped_q, marked_leaving_q} <= {pop_i, pop_i && mark_leaving};
    if (pop_i) leaving_bytes_q <= head.length + bytes_t'(FcsBytes);
    // The next frame may leave one wire_time after this one. If this one is overdue, because it
    // waited for the wire or a pause, count from earliest_q, so that no burst makes up the lost
    // time.
    if (pop_i) next_allowed_q <=
        (overdue_q ? middle_of(earliest_q) : start_q) + $bits(fine_t)'(head.wire_time);
    start_q <= next_allowed_q.cycle < head.at ? middle_of(head.at) : next_allowed_q;
    overdue_q <= next_allowed_q.cycle < now_i && head.at < now_i;
    {horizon_q, earliest_q} <= {later(now_i, ArbiterLead + 2), later(now_i, TxLatency + 1)};
    if (rst_i) {next_allowed_q, popped_q} <= '0;
  end

  always_comb begin
    tx_request_o = '0;
    if (due_o) begin
      tx_request_o = '{source: FromQueue, unscheduled: 1'b1, mark: head.mark || mark_leaving, corrupt: head.corrupt,
                    patch: head.patch, bytes: head.length, at: start_q.cycle, default: '0};
    end
  end

  assign marked_o = marked_entering_q || marked_leaving_q;
  assign activity_o = merge_activity(
    merge_activity(head_activity, waiting_for(rate_limited, next_allowed_q.cycle, ArbiterLead)),
    busy_if(busy != '0 || valid_i || valid1_q || valid2_q || reads || read_valid_q ||
        frame1_valid_q || frame2_valid_q || popped_q)
  );
endmodule
