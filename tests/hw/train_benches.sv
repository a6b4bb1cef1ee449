// Benches of hw/trains and hw/pfc.

module train_timers_bench import layout_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic set_q, due;
  timer_t timer_q;
  slot_t slot;
  stamp_t times[Trains];
  logic [Trains-1:0] is_set;

  train_timers u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .odd_i(b_i.now[0]), .sweep_i(b_i.sweep), .set_i(set_q), .timer_i(timer_q),
    .due_o(due), .slot_o(slot), .short_gap_o(), .take_i(due), .activity_o()
  );

  // Times are whole multiples of 16 apart, and no two are equal, so that each can be kept.
  always @(posedge clk_i) begin
    automatic slot_t next = slot_t'(draw(0, 63));
    automatic stamp_t at = (ahead(b_i.now, 1100, 1500) & ~stamp_t'(1023)) + 16 * stamp_t'(next);
    if (due) begin
      check(is_set[slot] && later(b_i.now, TrainLead) - times[slot] <= 1, "a train is offered once, TrainLead ahead");
      is_set[slot] = 1'b0;
    end
    set_q <= 1'b0;
    if (b_i.go && !b_i.now[0] && !is_set[next]) begin
      {set_q, timer_q} <= {2'b10, next, at};
      {is_set[next], times[next]} = {1'b1, at};
    end
    if (b_i.over) check(is_set == '0, "every timer fires");
  end
endmodule

module nak_rewinder_bench import layout_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic valid_q, valid;
  psn_t psn_q;
  cursor_t cursor_q;
  int unsigned packets_q;
  rewind_t rewind, wanted[$];

  nak_rewinder u_stage (
    .clk_i, .rst_i(b_i.rst), .delay_i(70), .go_back_0_i(1'b0), .valid_i(valid_q), .at_i(b_i.now), .psn_i(psn_q), .slot_i(9),
    .cursor_i(cursor_q), .last_position_i(position_t'(packets_q - 1)), .reciprocal_i(25'((1 << 24) / packets_q)),
    .valid_o(valid), .rewind_o(rewind), .busy_o()
  );

  always @(posedge clk_i) begin
    automatic int unsigned packets = draw(1, 1 << draw(0, 23));
    automatic int unsigned index = draw(0, '1) >> draw(0, 20);
    automatic int unsigned back = draw(0, (1 << draw(0, 23)) - 1);
    if (valid) `CHECK_NEXT(wanted, rewind, "the rewind names the packet's place in its message")
    {valid_q, packets_q, psn_q} <= {b_i.go, packets, psn_t'(index - back + 5)};
    cursor_q <= '{active: 1'b1, tag: 3, index: index_t'(index), position: position_t'(index % packets), psn: psn_t'(index + 5)};
    if (b_i.go && back <= index) begin
      wanted.push_back(rewind_t'({ChangeRewind, later(b_i.now, 71), 10'd9, 4'd3, 4'd0, index - back,
                                  position_t'((index - back) % packets), psn_t'(index - back + 5)}));
    end
    if (b_i.over) check(wanted.size() == 0, "every NAK for a sent packet rewinds");
  end
endmodule

module parked_trains_bench import layout_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic park_q, valid;
  slot_t slot_q, slot, lists[8][$];
  priority_t priority_q, given;
  logic [7:0] paused_q;

  parked_trains u_stage (
    .clk_i, .rst_i(b_i.rst), .park_i(park_q), .slot_i(slot_q), .priority_i(priority_q), .paused_i(paused_q),
    .valid_o(valid), .slot_o(slot), .priority_o(given), .taken_i(valid), .busy_o()
  );

  always @(posedge clk_i) begin
    if (valid) `CHECK_NEXT(lists[given], slot, "trains come back in order")
    if (valid && b_i.now[7:0] > 4) check(!paused_q[given], "a paused priority's trains stay");
    if (park_q) lists[priority_q].push_back(slot_q);
    {park_q, slot_q, priority_q} <= {b_i.go && one_in(8), 13'(draw(0, '1))};
    if (b_i.now[7:0] == 0) paused_q <= b_i.go ? 8'(draw(0, 255)) : '0;
    if (b_i.over) for (int i = 0; i < 8; i++) check(lists[i].size() == 0, "every train comes back");
  end
endmodule

// Eight windowed trains, each acknowledged at random.
module train_scheduler_bench import layout_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  localparam int unsigned Count = 8;
  localparam psn_t Window = 3;
  localparam paused_t Running[8] = '{default: '0};
  int started_q;
  logic start_taken, feedback_valid_q, due;
  train_command_t start;
  feedback_t feedback_q;
  tx_request_t request;
  psn_t sent[Count], acknowledged[Count];

  always_comb begin
    start = '0;
    {start.slot, start.window, start.train.connection} = {slot_t'(started_q), Window, connection_t'(started_q)};
    {start.train.windowed, start.train.packets, start.train.last_position} = {1'b1, 36'd9999, 23'd2};
    {start.train.first_opcode, start.train.middle_opcode, start.train.last_opcode} = {5'd0, 5'd1, 5'd2};
  end

  train_scheduler u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .odd_i(b_i.now[0]), .sweep_i(b_i.sweep), .window_delay_i(60), .rewind_delay_i(60), .go_back_0_i(1'b0),
    .paused_i(Running), .start_valid_i(b_i.go && started_q < Count), .start_i(start), .start_pace_i('0), .start_taken_o(start_taken),
    .change_room_o(), .change_push_i(1'b0), .change_i('0), .feedback_valid_i(feedback_valid_q), .feedback_i(feedback_q), .lost_o(),
    .due_o(due), .tx_request_o(request), .pop_i(due), .activity_o()
  );

  always @(posedge clk_i) begin
    automatic logic [2:0] chosen = 3'(draw(0, Count - 1));
    automatic logic [2:0] sender = 3'(request.connection);
    if (due) begin
      check(request.psn == sent[sender] && request.opcode == 8'(32'(request.psn) % 3), "a train's packets are numbered and segmented");
      check(request.psn < acknowledged[sender] + Window, "a train keeps to its window");
      sent[sender]++;
    end
    feedback_valid_q <= 1'b0;
    if (b_i.go && one_in(9) && sent[chosen] > 0) begin
      acknowledged[chosen] = psn_t'(draw(32'(acknowledged[chosen]), 32'(sent[chosen])));
      {feedback_valid_q, feedback_q} <= {3'b100, connection_t'(chosen), acknowledged[chosen], b_i.now};
    end
    started_q <= started_q + int'(start_taken);
    if (b_i.over) for (int i = 0; i < Count; i++) check(sent[i] == acknowledged[i] + Window, "a train fills its window");
  end
endmodule

module pause_timers_bench import layout_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic valid_q;
  pause_t pause_q;
  logic [7:0] holds;

  pause_timers u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .quantum_i(2 << QuantumFraction), .valid_i(valid_q), .pause_i(pause_q), .lost_o(),
    .trains_o(), .paused_priorities_o(holds), .activity_o()
  );

  always @(posedge clk_i) begin
    // When a frame that a source decides on now would leave.
    automatic stamp_t leaves = later(b_i.now, ArbiterLead + 1);
    for (int i = 0; i < 8; i++) begin
      automatic stamp_t ends = later(pause_q.at, pause_q.priorities[i] ? 2 * 32'(pause_q.quanta[i]) : 0);
      if (b_i.go && leaves > pause_q.at && leaves < ends) check(holds[i], "a paused priority is held");
      if (b_i.go && (leaves < pause_q.at || leaves > later(ends, 3))) check(!holds[i], "no other is");
    end
    valid_q <= b_i.go && b_i.now[8:0] == 0;
    if (b_i.now[8:0] == 0) begin
      {pause_q.at, pause_q.priorities} <= {ahead(b_i.now, 60, 99), b_i.go ? 8'(draw(0, 255)) : 8'd0};
      for (int i = 0; i < 8; i++) pause_q.quanta[i] <= 16'(draw(0, 150));
    end
  end
endmodule

module pause_sender_bench import layout_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  localparam int unsigned Refresh = 30;
  logic congested_q, due, told;
  tx_request_t request;
  int steady, silent;

  pause_sender u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .refresh_i(Refresh), .congested_i(congested_q),
    .due_o(due), .tx_request_o(request), .pop_i(due), .activity_o()
  );

  always @(posedge clk_i) begin
    if (due) check(told || request.address == address_t'(StorePause), "only a paused peer is resumed");
    if (due) told = request.address == address_t'(StorePause);
    silent = due ? 0 : silent + 1;
    steady++;
    if (b_i.go && steady > 3) check(told == congested_q && (!told || silent <= Refresh), "the peer is kept told");
    if (b_i.go && one_in(50)) begin
      congested_q <= !congested_q;
      steady = 0;
    end
  end
endmodule
