// Benches of hw/tx and hw/port.

module command_decoder_bench import layout_pkg::*, wire_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic valid_q, taken, writes, pushes, room_q, released_q;
  word_t word_q, word, unsent[$], stored[$];
  address_t address, raw_address, next_address, starts[$];
  int unreleased;

  command_decoder u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .valid_i(valid_q), .word_i(word_q), .taken_o(taken), .word_o(word),
    .settings_o(), .intake_o(), .queue_o(), .pace_o(), .connect_valid_o(), .connect_taken_i(1'b0), .train_valid_o(),
    .train_taken_i(1'b0), .change_push_o(), .change_room_i(1'b1), .rule_write_o(), .no_rules_o(),
    .store_write_o(writes), .store_address_o(address), .released_i(released_q),
    .raw_push_o(pushes), .raw_o(), .raw_address_o(raw_address), .raw_room_i(room_q), .busy_o()
  );

  always @(posedge clk_i) begin
    automatic raw_command_t raw = '{length: bytes_t'(draw(60, 400)), kind: CommandRaw, default: '0};
    if (writes) `CHECK_NEXT(stored, word, "a raw frame's words are stored")
    if (writes) check(address == next_address && unreleased < TimedQueueDepth, "the ring's free places are filled in order");
    if (pushes) `CHECK_NEXT(starts, raw_address, "a frame is queued with its first word's address")
    if (writes) next_address = (next_address + 1) % address_t'(TimedQueueDepth);
    unreleased += int'(writes) - int'(released_q);
    if (b_i.go && stored.size() == 0 && unsent.size() == 0) begin
      if (one_in(4)) unsent.push_back('1);
      unsent.push_back(word_t'(raw));
      starts.push_back(next_address);
      for (int i = 0; i < int'(raw.length); i += 64) begin
        automatic word_t bytes = noise();
        unsent.push_back(bytes);
        stored.push_back(bytes);
      end
    end
    if (taken || !valid_q) begin
      valid_q <= unsent.size() > 0;
      if (unsent.size() > 0) word_q <= unsent[0];
      if (unsent.size() > 0) void'(unsent.pop_front());
    end
    {room_q, released_q} <= {!one_in(4), unreleased > 0 && one_in(9)};
  end
endmodule

module rule_table_bench import layout_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic write_q, valid_q, drop, mark;
  logic [5:0] index_q;
  rule_t rule_q, rules[Rules];
  logic [23:0] qp_q, psn_q, seen[Rules];
  logic [Rules-1:0] armed;
  logic [2:0][1:0] wanted_q;

  rule_table u_stage (
    .clk_i, .rst_i(b_i.rst), .clear_i(1'b0), .write_i(write_q), .index_i(index_q), .rule_i(rule_q), .follow_up_i('0),
    .valid_i(valid_q), .packet_i(PacketData), .forwarded_i(1'b0), .qp_i(qp_q), .psn_i(psn_q),
    .drop_o(drop), .mark_o(mark), .corrupt_o(), .follow_up_o()
  );

  always @(posedge clk_i) begin
    automatic logic [1:0] actions = '0;
    if (b_i.go) check({drop, mark} == wanted_q[2], "each rule fires on its own nth match");
    for (int i = 0; i < Rules && valid_q; i++) begin
      if (armed[i] && (rules[i].any_qp || rules[i].qp == qp_q) && (rules[i].any_psn || rules[i].psn == psn_q)) begin
        seen[i] = (seen[i] + 1) % rules[i].nth;
        if (seen[i] == 0) {actions, armed[i]} = {actions | {rules[i].drop, rules[i].mark}, rules[i].repeats};
      end
    end
    if (write_q) {rules[index_q], armed[index_q], seen[index_q]} = {rule_q, 1'b1, 24'd0};
    wanted_q <= {wanted_q[1:0], actions};
    // A rule is rewritten only while no packet is in the table.
    {write_q, valid_q} <= {b_i.go && b_i.now[4:0] == 0, b_i.go && b_i.now[4:0] inside {[1:26]}};
    {index_q, qp_q, psn_q} <= {6'(draw(0, 63)), 24'(draw(0, 5)), 24'(draw(0, 5))};
    rule_q <= '{packet: PacketData, any_qp: one_in(6), qp: 24'(draw(0, 5)), any_psn: one_in(6), psn: 24'(draw(0, 5)),
                nth: 24'(draw(1, 9)), repeats: one_in(2), drop: one_in(2), mark: one_in(2), default: '0};
  end
endmodule

module held_frames_bench import layout_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic [1:0] valid_q;
  held_t held_q[2];
  logic valid, lost;
  record_t content;
  int waiting;

  held_frames u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .sweep_i(b_i.sweep), .valid_i(valid_q), .held_i(held_q), .lost_o(lost),
    .valid_o(valid), .consumer_o(), .content_o(content), .taken_i(valid), .activity_o()
  );

  // Each 16 cycles have one frame's time, in an order that scrambles their coming.
  always @(posedge clk_i) begin
    automatic stamp_t at = later(b_i.now ^ 48'h1b0, 600);
    if (valid) check(b_i.now == later(content.at, 2) && !lost, "a frame is let go at its time");
    waiting += int'(valid_q != '0) - int'(valid);
    valid_q <= b_i.go && b_i.now[3:0] == 0 ? 2'(draw(0, 2)) : '0;
    for (int i = 0; i < 2; i++) {held_q[i].at, held_q[i].content.at} <= {at, at};
    if (b_i.over) check(waiting == 0, "every frame is let go");
  end
endmodule

module raw_sender_bench import layout_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic push_q, due;
  stamp_t start_q;
  gap_t gap_q;
  int unsigned repeats_q;
  tx_request_t request;
  logic [$bits(stamp_t):0] wanted[$];

  raw_sender u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .room_o(), .push_i(push_q), .start_i({start_q, 8'd0}), .gap_i(gap_q),
    .repeats_i(index_t'(repeats_q)), .address_i('0), .length_i(60), .due_o(due), .tx_request_o(request), .pop_i(due), .activity_o()
  );

  always @(posedge clk_i) begin
    if (due) `CHECK_NEXT(wanted, {request.frees_raw_words, request.at}, "copies keep the gap, and the last frees the frame")
    if (due) check(request.at == later(b_i.now, ArbiterLead), "a copy is offered ArbiterLead ahead");
    for (int unsigned copy = 0; copy <= repeats_q && push_q; copy++) begin
      wanted.push_back({copy == repeats_q, start_q + stamp_t'(gap_t'(copy * gap_q) >> GapFraction)});
    end
    push_q <= b_i.go && wanted.size() == 0 && !push_q;
    {start_q, gap_q, repeats_q} <= {ahead(b_i.now, 30, 40), gap_t'(draw(2 << GapFraction, 9 << GapFraction)), draw(0, 9)};
  end
endmodule

module read_server_bench import layout_pkg::*, wire_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic valid_q, due, takes_q;
  read_job_t response_q;
  tx_request_t request;
  logic [45:0] wanted[$];

  read_server u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .paused_priorities_i('0), .valid_i(valid_q), .read_job_i(response_q), .lost_o(),
    .due_o(due), .tx_request_o(request), .pop_i(due && takes_q), .activity_o()
  );

  always @(posedge clk_i) begin
    automatic int mtu = 256 << response_q.mtu;
    if (due && takes_q) `CHECK_NEXT(wanted, {request.opcode, request.psn, request.bytes}, "a READ is cut at its MTU")
    for (int at = 0; valid_q && (at == 0 || at < response_q.length); at += mtu) begin
      automatic logic last = at + mtu >= response_q.length;
      wanted.push_back({at == 0 ? (last ? OpcodeReadOnly : OpcodeReadFirst) : last ? OpcodeReadLast : OpcodeReadMiddle,
                        response_q.psn + psn_t'(at / mtu), bytes_t'(last ? response_q.length - at : mtu)});
    end
    {valid_q, takes_q} <= {b_i.go && one_in(20), !one_in(4)};
    response_q <= '{read: 1'b1, mtu: mtu_t'(draw(0, 4)), length: 64 * draw(0, 40) + draw(0, 1), psn: psn_t'(draw(0, '1)), default: '0};
    if (b_i.over) check(wanted.size() == 0, "every READ is served");
  end
endmodule

module tx_arbiter_bench import layout_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic [8:0] due_q, pop, popped_q;
  logic room_q, valid;
  tx_request_t request;

  // A source's time is its number.
  function automatic tx_request_t frame(stamp_t number);
    return stored_frame(number, '0, '0);
  endfunction

  function automatic answer_t answer(stamp_t number);
    return '{at: number, default: '0};
  endfunction

  tx_arbiter u_stage (
    .clk_i, .rst_i(b_i.rst), .due_i(due_q), .pop_o(pop), .pause_i(frame(0)), .ack_i(answer(1)), .nak_i(answer(2)), .cnp_i(answer(3)),
    .held_i(frame(4)), .raw_i(frame(5)), .forwarded_i(frame(6)), .read_response_i(frame(7)), .train_i(frame(8)),
    .room_i(room_q), .valid_o(valid), .tx_request_o(request)
  );

  always @(posedge clk_i) begin
    if (b_i.go) check(pop == (room_q ? due_q & -due_q : '0), "the most urgent source is taken");
    if (b_i.go) check(popped_q == 9'(valid) << request.at, "its frame follows");
    {due_q, room_q, popped_q} <= {9'(draw(0, 511) << draw(0, 8)), !one_in(4), pop};
  end
endmodule

module header_builder_bench import layout_pkg::*, wire_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  // 192.0.2.1 to 192.0.2.2, whose words sum with the header's constant ones to 0x4916.
  localparam route_t Route = '{source: 128'hc0000201, destination: 128'hc0000202, ipv4_sum: 16'h4916, traffic_class: 8'h6a,
                               peer_qp: 24'habcdef, default: '0};
  logic valid_q, valid;
  tx_request_t request_q, asked[$];
  plan_t plan;

  header_builder u_stage (
    .clk_i, .rst_i(b_i.rst), .mac_i('0), .cnp_class_i('0), .connect_i(b_i.rst), .connection_i('0), .route_i(Route),
    .valid_i(valid_q), .tx_request_i(request_q), .packet_i(PacketData), .drop_i(1'b0), .mark_i(b_i.now[3]), .corrupt_i(1'b0),
    .ruled_valid_o(), .ruled_o(), .valid_o(valid), .plan_o(plan), .busy_o()
  );

  always @(posedge clk_i) begin
    if (valid) begin
      automatic tx_request_t request = asked.pop_front();
      automatic word_t first = plan.header[511:0];
      automatic logic [15:0] ip_length = 16'd44 + (request.opcode == 8'h0a ? 16 : 0) + (16'(request.bytes) + 3) / 4 * 4;
      automatic int unsigned sum = 0;
      for (int at = 14; at < 34; at += 2) sum += 32'(field_at(first, at));
      check(sum % 'hffff == 0, "the IPv4 checksum holds, marked or not");
      check(field_at(first, 16) == ip_length && field_at(first, 38) == ip_length - 20, "the lengths count the padding");
      check(field_at(first, 48) == Route.peer_qp[15:0] && field_at(first, 52) == request.psn[15:0], "the BTH has the QP and PSN");
      check(16'(plan.icrc_at) == ip_length + 10, "the ICRC ends the packet");
    end
    if (valid_q) asked.push_back(request_q);
    valid_q <= b_i.go && !one_in(4);
    request_q <= '{source: FromPattern, opcode: one_in(2) ? 8'h0a : 8'h04, bytes: bytes_t'(draw(0, 4096)), psn: psn_t'(draw(0, '1)), default: '0};
  end
endmodule

module frame_builder_bench import layout_pkg::*, wire_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic valid_q, taken, room_q, valid;
  plan_t plan_q;
  beat_t beat, wanted[$];

  frame_builder u_stage (
    .clk_i, .rst_i(b_i.rst), .store_write_i(1'b0), .store_address_i('0), .store_word_i('0), .released_o(),
    .plan_valid_i(valid_q), .plan_i(plan_q), .plan_taken_o(taken), .beats_left_o(),
    .queued_valid_i(1'b0), .queued_i('0), .queued_taken_o(), .room_i(room_q), .valid_o(valid), .beat_o(beat), .place_o(), .busy_o()
  );

  always @(posedge clk_i) begin
    if (valid) `CHECK_NEXT(wanted, beat, "a frame is its headers, the pattern and zeros")
    if (taken || !valid_q) begin
      automatic int headers = 54 + 4 * draw(0, 13);
      automatic int payload = draw(0, 140);
      automatic int length = headers + (payload + 3) / 4 * 4 + 4;
      automatic frame_t frame = 2048'({noise(), noise()}) & ~({2048{1'b1}} << 8 * headers);
      automatic plan_t plan = '0;
      {plan.header, plan.pattern, plan.record.roce, plan.record.length} = {896'(frame), pattern_t'(draw(0, '1)), 1'b1, 16'(length)};
      {plan.payload_at, plan.payload_end} = {7'(headers), bytes_t'(headers + payload)};
      for (int at = 0; at < payload; at++) frame[headers+at] = 8'({plan.pattern, 10'(at / 4)} >> 8 * (3 - at % 4));
      for (int index = 0; b_i.go && 64 * index < length; index++) wanted.push_back(beat_of(frame, length, index));
      {valid_q, plan_q} <= {b_i.go, plan};
    end
    room_q <= !one_in(5);
  end
endmodule

module departure_gate_bench import layout_pkg::*, wire_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic push_q, room, ready_q, offered, recorded, was_offered_q;
  record_t frame_q, record;
  beat_t beat;
  delay_t lateness;
  logic [79:0] wanted[$];

  // Frames of one beat, which holds the frame's time.
  departure_gate u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .frame_room_o(), .frame_push_i(push_q), .frame_i(frame_q),
    .beat_room_o(room), .beat_push_i(push_q), .beat_i({65'h1ffffffffffffffff, word_t'(frame_q.at)}),
    .mac_valid_o(offered), .mac_beat_o(beat), .mac_ready_i(ready_q),
    .record_valid_o(recorded), .record_o(record), .lateness_o(lateness), .activity_o()
  );

  always @(posedge clk_i) begin
    automatic stamp_t at = stamp_t'(beat.data);
    if (offered) check(b_i.now >= at, "no frame leaves early");
    if (offered && !was_offered_q && b_i.now[10] && b_i.now[9:0] > 200) check(b_i.now == at, "or late, on a free wire");
    if (offered && ready_q) wanted.push_back({b_i.now, 32'(b_i.now - at)});
    if (recorded) `CHECK_NEXT(wanted, {record.at, lateness}, "the stamp is the truth")
    if (recorded) check(record.late == lateness > 2, "a late frame is flagged");
    {was_offered_q, ready_q, push_q} <= {offered && !ready_q, b_i.now[10] || one_in(3), 1'b0};
    if (b_i.go && room && frame_q.at < later(b_i.now, 30)) begin
      {push_q, frame_q.at} <= {1'b1, ahead(frame_q.at > b_i.now ? frame_q.at : later(b_i.now, 9), 2, 9)};
    end
  end
endmodule
