// Holds up to HeldFrames frames that rules have delayed, and releases each at its time, whatever
// the order in which they came. It accepts one frame a cycle, and releases at most one every
// thirteen cycles. The latency is fifteen cycles.
module held_frames import layout_pkg::*, engine_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,
  input  stamp_t     now_i,
  input  sweep_t     sweep_i,  // clears the tables after reset

  // Input 0 is for sent frames, and 1 for received ones. There is no back-pressure: lost_o pulses
  // if there is no room.
  input  logic [1:0] valid_i,
  input  held_t      held_i[2],
  output logic       lost_o,

  // A frame is offered two cycles after its time at the soonest, and until it is taken.
  output logic       valid_o,
  output consumer_e  consumer_o,
  output record_t    content_o,
  input  logic       taken_i,
  output activity_t  activity_o
);
  typedef logic [$clog2(HeldFrames)-1:0] entry_index_t;

  held_t waiting[2];
  logic [1:0] room, input_valid;
  logic [3:0] busy;
  logic any_input, direction, free_valid, free_room;
  logic enters, stores;  // a frame leaves its input FIFO; there is also a free entry for it
  entry_index_t free_entry;
  // timer_tree finds the entry with the earliest time (its winner), which earliest_q keeps.
  logic winner_valid, was_set, empty, occupied_q, due_q;
  logic clearing_q;  // earliest_q has been released, and the next winner is not yet known
  logic update_q, set_q;  // timer_q is to be set in the tree, or cleared if set_q is low
  timer_t winner, earliest_q, timer_q;

  for (genvar i = 0; i < 2; i++) begin : gen_side
    fifo #(.T(held_t), .Depth(8)) u_waiting (
      .clk_i, .rst_i, .room_o(room[i]), .push_i(valid_i[i] && room[i]), .data_i(held_i[i]),
      .valid_o(input_valid[i]), .data_o(waiting[i]), .pop_i(enters && direction == i),
      .busy_o(busy[i])
    );
  end

  arbiter #(.Requests(2)) u_turns (
    .clk_i, .rst_i, .request_i(input_valid), .valid_o(any_input),
    .choice_o(direction), .take_i(enters)
  );

  assign enters = any_input && !due_q;
  assign stores = enters && free_valid;
  assign lost_o = (valid_i & ~room) != '0 || (enters && !free_valid);

  // The list of free entries. The sweep after reset fills it.
  fifo #(.T(entry_index_t), .Depth(2 * HeldFrames)) u_free (
    .clk_i, .rst_i, .room_o(free_room),
    .push_i(sweep_i.active ? sweep_i.index < connection_t'(HeldFrames) : due_q),
    .data_i(sweep_i.active ? entry_index_t'(sweep_i.index) : entry_index_t'(earliest_q.slot)),
    .valid_o(free_valid), .data_o(free_entry), .pop_i(stores), .busy_o(busy[2])
  );

  logic [$bits(consumer_e)+$bits(record_t)-1:0] entries_q[HeldFrames];

  always_ff @(posedge clk_i) begin
    if (due_q) {consumer_o, content_o} <= entries_q[entry_index_t'(earliest_q.slot)];
    if (stores) entries_q[free_entry] <= {waiting[direction].consumer, waiting[direction].content};
  end

  timer_tree #(.Slots(HeldFrames)) u_tree (
    .clk_i, .rst_i, .sweep_i, .update_i(update_q), .set_i(set_q), .timer_i(timer_q),
    .valid_o(winner_valid), .was_set_o(was_set), .empty_o(empty), .winner_o(winner), .busy_o(busy[3])
  );

  always_ff @(posedge clk_i) begin
    {update_q, set_q} <= {stores || due_q, stores};
    if (due_q) timer_q <= earliest_q;
    else if (stores) timer_q <=
        '{short_gap: 1'b0, slot: slot_t'(free_entry), at: waiting[direction].at};

    // The frame that due_q releases is offered until it is taken.
    valid_o <= due_q || (valid_o && !taken_i);
    clearing_q <= due_q || (clearing_q && !(winner_valid && !was_set));
    // Release the earliest frame once its time has come. earliest_q may be replaced in this same
    // cycle, which is safe: unless a winner is being cleared, the next is never later.
    due_q <= occupied_q && !due_q && !clearing_q && !valid_o && earliest_q.at <= now_i;
    if (winner_valid) {occupied_q, earliest_q} <= {!empty, winner};
    if (rst_i) begin
      {update_q, valid_o, clearing_q, due_q, occupied_q} <= '0;
    end else begin
      assert (!due_q || free_room) else $error("an entry was freed twice");
    end
  end

  assign activity_o = merge_activity(busy_if(busy != '0 || any_input || update_q || valid_o),
      waiting_for(occupied_q, earliest_q.at, 0));
endmodule
