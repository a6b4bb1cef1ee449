// Benches of hw/cells and hw/icrc.

module frame_fifo_bench import bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic room, offers_q, commit_q, cancel_q, valid, takes_q;
  logic [31:0] item_q, head, pending[$], committed[$];

  frame_fifo #(.T(logic [31:0]), .Depth(8)) u_stage (
    .clk_i, .rst_i(b_i.rst), .room_o(room), .push_i(offers_q && room), .data_i(item_q), .commit_i(commit_q), .cancel_i(cancel_q),
    .valid_o(valid), .data_o(head), .pop_i(valid && takes_q), .busy_o()
  );

  always @(posedge clk_i) begin
    automatic int unsigned ending = draw(0, 7);
    if (valid && takes_q) `CHECK_NEXT(committed, head, "only committed items come, in order")
    if (offers_q && room) pending.push_back(item_q);
    while (commit_q && pending.size() > 0) committed.push_back(pending.pop_front());
    if (cancel_q) pending.delete();
    {offers_q, takes_q, item_q} <= {b_i.go && !one_in(4), one_in(b_i.now[8] ? 5 : 1), draw(0, '1)};
    {commit_q, cancel_q} <= {ending < 2, ending == 2};
    if (b_i.over) check(committed.size() == 0, "every committed item comes");
  end
endmodule

module crossing_fifo_bench import bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic write_clk_q, read_clk_q, room, valid, offers_q, takes_q;
  logic [31:0] written_q, read_q, head;

  crossing_fifo #(.T(logic [31:0]), .Depth(8)) u_stage (
    .write_clk_i(write_clk_q), .write_rst_i(b_i.rst), .room_o(room), .push_i(offers_q && room), .data_i(written_q),
    .read_clk_i(read_clk_q), .read_rst_i(b_i.rst), .valid_o(valid), .data_o(head), .pop_i(valid && takes_q), .busy_o()
  );

  // Each clock is the faster by turns.
  always @(posedge clk_i) begin
    if (b_i.rst || one_in(b_i.now[9] ? 4 : 1)) write_clk_q <= !write_clk_q;
    if (b_i.rst || one_in(b_i.now[9] ? 1 : 4)) read_clk_q <= !read_clk_q;
    if (b_i.over) check(read_q == written_q, "every item crosses");
  end

  always @(posedge write_clk_q) {offers_q, written_q} <= {b_i.go && !one_in(8), written_q + 32'(offers_q && room)};

  always @(posedge read_clk_q) begin
    if (valid && takes_q) check(head == read_q, "items cross once, in order");
    {takes_q, read_q} <= {!one_in(8), read_q + 32'(valid && takes_q)};
  end
endmodule

module timed_queue_bench import engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  localparam int unsigned Lead = 5;
  logic room, push_q, due;
  answer_t item_q, head, wanted[$];

  timed_queue #(.Lead(Lead), .Slack(2)) u_stage (
    .clk_i, .rst_i(b_i.rst), .now_i(b_i.now), .room_o(room), .push_i(push_q), .data_i(item_q),
    .hold_i(1'b0), .due_o(due), .data_o(head), .pop_i(due), .activity_o()
  );

  always @(posedge clk_i) begin
    if (due) `CHECK_NEXT(wanted, head, "items keep their order")
    if (due) check(head.at == later(b_i.now, Lead), "an item comes Lead before its time");
    if (push_q) wanted.push_back(item_q);
    push_q <= 1'b0;
    if (b_i.go && room && one_in(3)) begin
      {push_q, item_q.psn} <= {1'b1, 24'(draw(0, 999))};
      item_q.at <= ahead(item_q.at > later(b_i.now, Lead + 2) ? item_q.at : later(b_i.now, Lead + 2), 2, 9);
    end
    if (b_i.over) check(wanted.size() == 0, "every item comes");
  end
endmodule

module timer_tree_bench import layout_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  localparam int unsigned Slots = 16;
  logic update_q, set_q, valid, empty;
  logic [Slots-1:0] is_set;
  timer_t timer_q, winner, timers[Slots];
  logic [$bits(timer_t):0] wanted[$];

  timer_tree #(.Slots(Slots), .Banks(2)) u_stage (
    .clk_i, .rst_i(b_i.rst), .sweep_i(b_i.sweep), .update_i(update_q), .set_i(set_q), .timer_i(timer_q),
    .valid_o(valid), .was_set_o(), .empty_o(empty), .winner_o(winner), .busy_o()
  );

  always @(posedge clk_i) begin
    if (valid) `CHECK_NEXT(wanted, {!empty, empty ? '0 : winner}, "the bank's earliest timer wins")
    if (update_q) begin
      automatic logic found = 1'b0;
      automatic timer_t best = '0;
      {is_set[4'(timer_q.slot)], timers[4'(timer_q.slot)]} = {set_q, timer_q};
      for (int i = int'(timer_q.slot[0]); i < Slots; i += 2) begin
        if (is_set[i] && (!found || timers[i].at < best.at)) {found, best} = {1'b1, timers[i]};
      end
      wanted.push_back({found, best});
    end
    {update_q, set_q} <= {b_i.go && !one_in(5), one_in(3)};
    timer_q <= '{short_gap: 1'b0, slot: slot_t'(draw(0, Slots - 1)), at: ahead('0, 0, 20)};
  end
endmodule

module icrc_insert_bench import wire_pkg::*, engine_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic valid_q, valid;
  beat_t beat_q, beat, wanted[$];
  icrc_place_t place_q;
  frame_t bare, whole;
  int length, index;

  icrc_insert u_stage (.clk_i, .rst_i(b_i.rst), .valid_i(valid_q), .beat_i(beat_q), .place_i(place_q), .valid_o(valid), .beat_o(beat), .busy_o());

  always @(posedge clk_i) begin
    if (valid) `CHECK_NEXT(wanted, beat, "a frame gains its ICRC and nothing else")
    if (64 * index >= length && b_i.go) begin
      length = 58 + 4 * draw(0, 49);
      index = 0;
      bare = {noise(), noise(), noise(), noise()} & ~({2048{1'b1}} << 8 * (length - 4));
      whole = bare | 2048'(icrc_of(bare, length - 4)) << 8 * (length - 4);
    end
    valid_q <= 1'b0;
    if (64 * index < length && !one_in(5)) begin
      {valid_q, beat_q} <= {1'b1, beat_of(bare, length, index)};
      place_q <= '{first: index == 0, second: index == 1, covered: fill_of(17'(length - 4), beat_index_t'(index)), default: '0};
      wanted.push_back(beat_of(whole, length, index));
      index++;
    end
  end
endmodule

// A follower whose clock is by turns faster and slower than the leader's, by 1 in 400, and which
// leaves reset late.
module time_base_bench import layout_pkg::*, bench_pkg::*; (input logic clk_i, input bench_t b_i);
  logic leader_clk_q, follower_clk_q, odd, was_odd_q;
  logic [7:0] phase;
  logic [31:0] coarse;
  stamp_t leader, follower, last_q;

  time_base u_leader (
    .clk_i(leader_clk_q), .rst_i(b_i.rst), .skip_i('0), .follows_i(1'b0), .leader_i('0),
    .now_o(leader), .odd_o(), .phase_o(phase), .coarse_o(coarse)
  );

  time_base u_stage (
    .clk_i(follower_clk_q), .rst_i(b_i.now < 40), .skip_i('0), .follows_i(1'b1), .leader_i(phase),
    .now_o(follower), .odd_o(odd), .phase_o(), .coarse_o()
  );

  always @(posedge clk_i) begin
    if (b_i.now % 400 != 0 || b_i.now[12]) leader_clk_q <= !leader_clk_q;
    if (b_i.now % 400 != 0 || !b_i.now[12]) follower_clk_q <= !follower_clk_q;
    if (b_i.go) check(follower + 2 >= leader && follower <= leader + 2, "the follower keeps the leader's time");
    if (b_i.go && leader[3:0] > 0) check(coarse == 32'(leader >> 4 ^ leader >> 5), "the host's copy is in Gray code");
  end

  always @(posedge follower_clk_q) begin
    if (b_i.go) check(follower - last_q <= 2 && odd != was_odd_q, "time never runs back, and the stepper keeps its beat");
    {last_q, was_odd_q} <= {follower, odd};
  end
endmodule
