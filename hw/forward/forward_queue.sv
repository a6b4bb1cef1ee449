// The queue of forwarded frames that leave by this port: QueueWords words of UltraRAM, drained no
// faster than its rate. It drops past its capacity, marks by its depth, and obeys pauses at its head.
// One word a cycle, and one frame in two. A frame may be offered before all of it has come.
module forward_queue import layout_pkg::*, wire_pkg::*, engine_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,
  input  stamp_t     now_i,
  input  queue_t     queue_i,
  input  logic [7:0] holds_i,

  input  logic       valid_i,
  input  passing_t   passing_i,
  output logic       congested_o,

  output logic       due_o,
  output request_t   request_o,
  input  logic       pop_i,
  output logic       word_valid_o,
  output word_t      word_o,
  input  logic       word_taken_i,

  // A frame was marked for the depth; was past the capacity; or found the memory full.
  output logic       marked_o,
  output logic       dropped_o,
  output logic       lost_o,
  output activity_t  activity_o
);
  localparam int unsigned Bits = $clog2(QueueWords);
  localparam int unsigned FcsBytes = 4;
  localparam int unsigned WireOverhead = 24;
  // The memory is a long chain, and needs registers after it.
  localparam int unsigned ReadStages = 2;

  typedef logic [Bits:0] pointer_t;
  typedef logic [25:0] total_t;

  // ------------------------------------------------ entering

  passing_t passing1_q, passing2_q;
  logic valid1_q, valid2_q, keeps_q, space_q, marks, enters, leaves_q, marked_entering_q, marked_leaving_q;
  total_t entered_q, left_q, limit_q, allowed1_q;
  bytes_t size1_q, leaving_q;
  depth_t depth_q;
  pointer_t write_q, read_q;

  assign enters = valid1_q && passing1_q.first;

  queue_marker u_marker (
    .clk_i, .rst_i, .queue_i, .depth_i(depth_q), .draw_i(queue_i.mark_at_enqueue ? enters : pop_i), .marks_o(marks), .congested_o
  );

  always_ff @(posedge clk_i) begin
    {dropped_o, lost_o, marked_entering_q} <= '0;
    if (valid2_q && keeps_q) write_q <= write_q + 1'b1;
    if (valid1_q) passing2_q <= passing1_q;
    if (enters) begin
      automatic logic fits = !1'(total_t'(allowed1_q - entered_q) >> 25);
      automatic logic mark = marks && queue_i.mark_at_enqueue && passing1_q.ecn_capable;
      {keeps_q, dropped_o, lost_o} <= {fits && space_q, !fits, fits && !space_q};
      {passing2_q.mark, marked_entering_q} <= {passing1_q.mark || mark, mark && fits && space_q};
      if (fits && space_q) entered_q <= entered_q + total_t'(size1_q);
    end
    if (valid_i) begin
      passing1_q <= passing_i;
      size1_q <= passing_i.length + bytes_t'(FcsBytes);
      allowed1_q <= limit_q - total_t'(passing_i.length);
    end
    {valid2_q, valid1_q} <= {valid1_q, valid_i};
    depth_q <= depth_t'(entered_q - left_q);
    limit_q <= left_q + total_t'(queue_i.capacity) - total_t'(FcsBytes);
    if (leaves_q) left_q <= left_q + total_t'(leaving_q);
    space_q <= pointer_t'(write_q - read_q) < pointer_t'(QueueWords - LongestFrame / 64 - 8);
    if (rst_i) {valid2_q, valid1_q, keeps_q, write_q, entered_q, left_q} <= '0;
  end

  // ------------------------------------------------ fetching ahead

  typedef struct packed {
    stamp_t      at;
    logic [47:0] cost;
    logic        mark;
    logic        corrupt;
    logic        ecn_capable;
    priority_t   pause_priority;
    patch_t      patch;
    bytes_t      length;
  } frame_t;

  passing_t stored, fetched;
  frame_t frame1_q, frame2_q, head;
  logic reads, read_valid_q, fetched_valid, word_room, frame_room, frame1_valid_q, frame2_valid_q;
  logic [16:0] sum1_q;
  bytes_t wire_bytes1_q;
  logic [1:0] busy;

  assign reads = write_q != read_q && word_room && frame_room;

  table_ram #(.T(passing_t), .Depth(QueueWords), .Ultra(1'b1)) u_memory (
    .clk_i, .write_i(valid2_q && keeps_q), .write_index_i(write_q[Bits-1:0]), .data_i(passing2_q),
    .read_i(reads), .read_index_i(read_q[Bits-1:0]), .data_o(stored)
  );

  delay_line #(.T(passing_t), .Cycles(ReadStages)) u_reading (
    .clk_i, .rst_i, .valid_i(read_valid_q), .data_i(stored), .valid_o(fetched_valid), .data_o(fetched), .busy_o(busy[0])
  );

  fifo #(.T(word_t), .Depth(64), .Slack(ReadStages + 2)) u_words (
    .clk_i, .rst_i, .room_o(word_room), .push_i(fetched_valid), .data_i(fetched.data),
    .valid_o(word_valid_o), .data_o(word_o), .pop_i(word_taken_i), .busy_o(busy[1])
  );

  always_ff @(posedge clk_i) begin
    if (frame1_valid_q) begin
      frame2_q <= frame1_q;
      frame2_q.at <= later(now_i, ArbiterLead + 4);
      frame2_q.cost <= 48'(wire_bytes1_q) * 48'(queue_i.per_byte);
      frame2_q.patch.checksum <= ~(sum1_q[15:0] + 16'(sum1_q[16]));
    end
    if (fetched_valid && fetched.first) begin
      // RFC 1624: the sum that the checksum stands for, plus what the mark adds.
      automatic logic [15:0] checksum = fetched.has_vlan ? field_at(fetched.data, 28) : field_at(fetched.data, 24);
      automatic logic [1:0] ecn = fetched.has_vlan ? fetched.data[8*19+:2] : fetched.data[8*15+:2];
      sum1_q <= {1'b0, ~checksum} + {15'd0, ~ecn};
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

  fine_t free_q, start_q;  // when the rate next allows a frame, and when the head may start
  stamp_t horizon_q, soonest_q;
  logic limited, overdue_q, mark_leaving;
  activity_t head_activity;

  assign limited = free_q.cycle > horizon_q;
  assign mark_leaving = marks && !queue_i.mark_at_enqueue && head.ecn_capable;

  timed_queue #(.T(frame_t), .Depth(32), .Slack(ReadStages + 4), .Lead(ArbiterLead)) u_frames (
    .clk_i, .rst_i, .now_i, .room_o(frame_room), .push_i(frame2_valid_q), .data_i(frame2_q),
    .hold_i(limited || holds_i[head.pause_priority]), .due_o, .data_o(head), .pop_i, .activity_o(head_activity)
  );

  always_ff @(posedge clk_i) begin
    {leaves_q, marked_leaving_q} <= {pop_i, pop_i && mark_leaving};
    if (pop_i) leaving_q <= head.length + bytes_t'(FcsBytes);
    // Time spent waiting for the wire or a pause earns no credit.
    if (pop_i) free_q <= (overdue_q ? middle_of(soonest_q) : start_q) + $bits(fine_t)'(head.cost);
    start_q <= free_q.cycle < head.at ? middle_of(head.at) : free_q;
    overdue_q <= free_q.cycle < now_i && head.at < now_i;
    {horizon_q, soonest_q} <= {later(now_i, ArbiterLead + 2), later(now_i, TxLatency + 1)};
    if (rst_i) {free_q, leaves_q} <= '0;
  end

  always_comb begin
    request_o = '0;
    if (due_o) begin
      request_o = '{source: FromQueue, eager: 1'b1, mark: head.mark || mark_leaving, corrupt: head.corrupt,
                    patch: head.patch, bytes: head.length, at: start_q.cycle, default: '0};
    end
  end

  assign marked_o = marked_entering_q || marked_leaving_q;
  assign activity_o = either(
    either(head_activity, waiting_for(limited, free_q.cycle, ArbiterLead)),
    busy_if(busy != '0 || valid_i || valid1_q || valid2_q || reads || read_valid_q || frame1_valid_q || frame2_valid_q || leaves_q)
  );
endmodule
