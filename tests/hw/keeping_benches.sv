// Benches of hw/forward, hw/records, hw/statistics and hw/host.

module forward_intake_bench import layout_pkg::*, wire_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  localparam intake_t Intake = '{enabled: 1'b1, delay: 20, default: '0};
  logic valid_q, last_q, wanted_q, accepts, room_q, valid;
  word_t word_q, words[$], wanted[$];
  arrival_t ruled_q;
  logic [6:0] ruling_q;
  record_t records[$];
  forward_word_t forward_word;

  forward_intake u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .sweep_i(b_i.sweep), .mac_i('0), .intake_i(Intake),
    .parsed_valid_i(valid_q), .parsed_data_i(word_q), .parsed_last_i(last_q), .wanted_i(wanted_q), .accepts_o(accepts),
    .ruled_valid_i(ruling_q[6]), .ruled_i(ruled_q), .descriptor_o(), .replay_valid_i(1'b0), .replay_i('0),
    .room_i(room_q), .valid_o(valid), .forward_word_o(forward_word), .lost_o(), .activity_o()
  );

  always @(posedge clk_i) begin
    automatic logic drop = one_in(4);
    if (valid) `CHECK_NEXT(wanted, forward_word.data, "the words of wanted frames pass, unless a rule drops them")
    if (valid_q) words.push_back(word_q);
    ruling_q <= {ruling_q[5:0], valid_q && last_q};
    if (ruling_q[5]) ruled_q.record <= records[0];
    if (ruling_q[5]) void'(records.pop_front());
    if (valid_q && last_q) begin
      automatic record_t record = '0;
      {record.forwarded, record.dropped, record.at, record.length} = {accepts, drop, b_i.now, 16'(64 * words.size() - draw(0, 63))};
      records.push_back(record);
      while (wanted_q && !drop && words.size() > 0) wanted.push_back(words.pop_front());
      words.delete();
    end
    {valid_q, last_q, wanted_q, room_q, word_q} <= {b_i.go && one_in(2), one_in(4), !one_in(4), !one_in(9), noise()};
    if (b_i.over) check(wanted.size() == 0, "every word passes");
  end
endmodule

// Frames of one word and 64 bytes with FCS, offered faster than one in ten cycles can drain them.
module forward_queue_bench import layout_pkg::*, wire_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  localparam int Capacity = 50;
  localparam queue_t Queue = '{per_byte: (10 << GapFraction) / 84 + 1, capacity: 64 * 50, kmin: '1, kmax: '1, xoff: 64 * 40,
                               xon: 64 * 20, default: '0};
  logic valid_q, due, word_valid, dropped, congested;
  forward_word_t forward_word_q;
  tx_request_t request;
  word_t word;
  stamp_t last_at;
  int entered, left, drops, last_word;

  forward_queue u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .queue_i(Queue), .paused_priorities_i('0), .valid_i(valid_q), .forward_word_i(forward_word_q),
    .congested_o(congested), .due_o(due), .tx_request_o(request), .pop_i(due),
    .word_valid_o(word_valid), .word_o(word), .word_taken_i(word_valid), .marked_o(), .dropped_o(dropped), .lost_o(), .activity_o()
  );

  always @(posedge clk_i) begin
    automatic int depth = entered - drops - left;
    if (word_valid) check(int'(word) > last_word, "frames keep their order");
    if (word_valid) last_word = int'(word);
    if (due) check(request.at >= later(last_at, 10) && (depth < 9 || request.at <= later(last_at, 11)), "it drains at its rate");
    if (due) last_at = request.at;
    if (dropped) check(depth >= Capacity, "only a full queue drops");
    if (b_i.go) check(depth <= Capacity + 2 && (congested ? depth >= 20 : depth <= 42), "the depth governs the pause");
    {entered, left, drops} = {entered + int'(valid_q), left + int'(due), drops + int'(dropped)};
    valid_q <= b_i.go && b_i.now[0] && one_in(b_i.now[10] ? 2 : 12);
    forward_word_q <= '{first: 1'b1, length: 60, data: word_t'(b_i.now), default: '0};
    if (b_i.over) check(depth == 0 && drops > 0, "every frame leaves or is counted");
  end
endmodule

module queue_marker_bench import layout_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  // A half at kmax, so a quarter half way up.
  localparam queue_t Queue = '{kmin: 16000, kmax: 48000, spread: 4000, xoff: '1, default: '0};
  depth_t depth_q, judged_q;
  logic marks;
  int draws, marked;

  queue_marker u_stage (.clk_i, .rst_i(b_i.rst), .queue_i(Queue), .depth_i(depth_q), .draw_i(1'b1), .marks_o(marks), .congested_o());

  always @(posedge clk_i) begin
    if (b_i.go && judged_q != 32000) check(marks == judged_q > 48000, "none is marked up to kmin, and all past kmax");
    if (b_i.go && judged_q == 32000) {draws, marked} = {draws + 1, marked + int'(marks)};
    {judged_q, depth_q} <= {depth_q, depth_t'(one_in(2) ? 32000 : one_in(2) ? draw(0, 16000) : draw(48001, 99999))};
    if (b_i.over) check(100 * marked / draws inside {[22:27]}, "the share rises evenly between");
  end
endmodule

module record_packer_bench import layout_pkg::*, wire_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic room, valid_q, valid, takes_q;
  record_t record_q, wanted[$];
  word_t word;
  int number;

  record_packer u_stage (
    .clk_i, .rst_i(b_i.rst), .room_o(room), .valid_i(valid_q), .lost_i(!room), .record_i(record_q),
    .valid_o(valid), .word_o(word), .pop_i(valid && takes_q), .busy_o()
  );

  always @(posedge clk_i) begin
    automatic record_t first = record_t'(word);
    automatic record_t second = record_t'(word[511:256]);
    automatic record_t numbered = record_q;
    if (valid && takes_q) begin
      if (!first.has_tail) first.tail = '0;
      `CHECK_NEXT(wanted, first, "records keep their order, and a lost one leaves a gap")
      if (!first.has_tail && second.present) `CHECK_NEXT(wanted, second, "a second shares the word")
    end
    {numbered.present, numbered.number} = {1'b1, number};
    if (valid_q && room) wanted.push_back(numbered);
    number += int'(valid_q);
    {valid_q, takes_q} <= {b_i.go && one_in(b_i.now[8] ? 1 : 9), !b_i.go || !b_i.now[12]};
    record_q <= one_in(4) ? '{has_tail: 1'b1, tail: tail_t'(noise()), effect: EffectNone, order: OrderNone, packet: PacketData, default: '0} :
                            record_t'(draw(0, '1));
    if (b_i.over) check(wanted.size() == 0, "no record is left behind");
  end
endmodule

module histogram_bench import layout_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic valid_q, taken, answers;
  delay_t value_q;
  logic [8:0] bucket_q, asked[$];
  count_t count, counts[512];

  histogram u_stage (
    .clk_i, .rst_i(b_i.rst), .sweep_i(b_i.sweep), .valid_i(valid_q), .value_i(value_q),
    .query_valid_i(b_i.go && b_i.now[7] && b_i.now[6:0] inside {[8:119]}), .bucket_i(bucket_q), .taken_o(taken), .count_valid_o(answers),
    .count_o(count), .busy_o()
  );

  always @(posedge clk_i) begin
    automatic int doublings = 0;
    while (value_q >> doublings >= 32) doublings++;
    if (answers) check(count == counts[asked.pop_front()], "a bucket holds its count");
    if (taken) asked.push_back(bucket_q);
    if (valid_q) counts[16*doublings+(value_q>>doublings)]++;
    {valid_q, bucket_q} <= {b_i.go && !b_i.now[7] && !one_in(4), 9'(draw(0, Buckets - 1))};
    if (one_in(2)) value_q <= draw(0, '1) >> draw(0, 31);
  end
endmodule

module round_trip_timer_bench import layout_pkg::*, wire_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic sent_valid_q, received_valid_q, timed, untimed;
  record_t sent_q, received_q, unanswered[$];
  delay_t cycles, wanted[$];

  round_trip_timer u_stage (
    .clk_i, .rst_i(b_i.rst), .sweep_i(b_i.sweep), .sent_valid_i(sent_valid_q), .sent_i(sent_q),
    .received_valid_i(received_valid_q), .received_i(received_q), .valid_o(timed), .cycles_o(cycles), .untimed_o(untimed), .busy_o()
  );

  always @(posedge clk_i) begin
    if (timed || untimed) `CHECK_NEXT(wanted, (timed ? cycles : '0), "a request is timed by its first answer alone")
    {sent_valid_q, received_valid_q} <= '0;
    if (b_i.go && b_i.now[0] && one_in(3)) {sent_valid_q, sent_q.ack_request, sent_q.psn, sent_q.at} <= {2'b11, sent_q.psn + 1'b1, b_i.now};
    if (b_i.now[2:0] == 0 && received_q.has_connection && one_in(9)) begin
      received_valid_q <= 1'b1;
      wanted.push_back('0);
    end else if (b_i.now[2:0] inside {0, 4} && unanswered.size() > 1) begin
      automatic record_t request = unanswered.pop_front();
      {received_valid_q, received_q.has_connection, received_q.packet} <= {2'b11, PacketAck};
      {received_q.opcode, received_q.psn, received_q.at} <= {OpcodeAcknowledge, request.psn, b_i.now};
      wanted.push_back(delay_t'(b_i.now - request.at));
    end
    if (sent_valid_q) unanswered.push_back(sent_q);
  end
endmodule

module ring_bursts_bench import bench_pkg::*; (input logic clk_i, input bench_t b_i);
  localparam logic [63:0] Bases[2] = '{64'h100000000, 64'h7000};
  localparam logic [31:0] Masks[2] = '{63, 255};
  logic [31:0] written_q[2], issued[2], available[2], moved[2];
  logic address_valid, ready_q, moving, port;
  logic [63:0] address;
  logic [7:0] length;

  assign available = '{written_q[0] - issued[0], written_q[1] - issued[1]};

  ring_bursts u_stage (
    .clk_i, .rst_i(b_i.rst), .base_i(Bases), .mask_i(Masks), .index_o(issued), .available_i(available),
    .address_valid_o(address_valid), .address_o(address), .length_o(length), .address_ready_i(ready_q),
    .moving_o(moving), .port_o(port), .last_word_i(moving && b_i.now[1:0] == 0), .busy_o()
  );

  always @(posedge clk_i) begin
    if (address_valid && ready_q) begin
      check(address == Bases[port] + {26'd0, moved[port] & Masks[port], 6'd0}, "a burst follows on from the last");
      check(moved[port] % 16 + 32'(length) < 16 && moved[port] + 32'(length) < written_q[port], "within its block, and what is there");
      moved[port] += 32'(length) + 1;
    end
    for (int i = 0; i < 2; i++) if (b_i.go && one_in(30)) written_q[i] <= written_q[i] + draw(1, 20);
    ready_q <= one_in(2);
    if (b_i.over) check(moved[0] == written_q[0] && moved[1] == written_q[1], "both rings are drained");
  end
endmodule
