// Keeps up to HeldFrames frames that rules have put off, and lets each go at its time, whatever the
// order in which they came. One in a cycle comes in, and one in thirteen goes; fifteen cycles of latency.
module held_frames import layout_pkg::*, engine_pkg::*; (
  input  logic       clk_i,
  input  logic       rst_i,
  input  stamp_t     now_i,
  input  sweep_t     sweep_i,

  // From the two directions. They cannot wait; if there is no room for one, lost_o pulses.
  input  logic [1:0] valid_i,
  input  held_t      held_i[2],
  output logic       lost_o,

  // From two cycles after its time.
  output logic       valid_o,
  output taker_e     taker_o,
  output record_t    content_o,
  input  logic       taken_i,
  output activity_t  activity_o
);
  typedef logic [$clog2(HeldFrames)-1:0] spot_t;

  held_t waiting[2];
  logic [1:0] room, wanting;
  logic [3:0] busy;
  logic any, side, enters, stores, free_valid, free_room;
  spot_t free;
  logic emerges, was_set, empty, occupied_q, due_q, clearing_q, update_q, set_q;
  timer_t winner, first_q, timer_q;

  for (genvar i = 0; i < 2; i++) begin : gen_side
    fifo #(.T(held_t), .Depth(8)) u_waiting (
      .clk_i, .rst_i, .room_o(room[i]), .push_i(valid_i[i] && room[i]), .data_i(held_i[i]),
      .valid_o(wanting[i]), .data_o(waiting[i]), .pop_i(enters && side == i), .busy_o(busy[i])
    );
  end

  arbiter #(.Requests(2)) u_turns (.clk_i, .rst_i, .request_i(wanting), .valid_o(any), .choice_o(side), .take_i(enters));

  assign enters = any && !due_q;
  assign stores = enters && free_valid;
  assign lost_o = (valid_i & ~room) != '0 || (enters && !free_valid);

  fifo #(.T(spot_t), .Depth(2 * HeldFrames)) u_free (
    .clk_i, .rst_i, .room_o(free_room),
    .push_i(sweep_i.active ? sweep_i.index < connection_t'(HeldFrames) : due_q),
    .data_i(sweep_i.active ? spot_t'(sweep_i.index) : spot_t'(first_q.slot)),
    .valid_o(free_valid), .data_o(free), .pop_i(stores), .busy_o(busy[2])
  );

  logic [$bits(taker_e)+$bits(record_t)-1:0] entries_q[HeldFrames];

  always_ff @(posedge clk_i) begin
    if (due_q) {taker_o, content_o} <= entries_q[spot_t'(first_q.slot)];
    if (stores) entries_q[free] <= {waiting[side].taker, waiting[side].content};
  end

  timer_tree #(.Slots(HeldFrames)) u_tree (
    .clk_i, .rst_i, .sweep_i, .update_i(update_q), .set_i(set_q), .timer_i(timer_q),
    .valid_o(emerges), .was_set_o(was_set), .empty_o(empty), .winner_o(winner), .busy_o(busy[3])
  );

  always_ff @(posedge clk_i) begin
    {update_q, set_q} <= {stores || due_q, stores};
    if (due_q) timer_q <= first_q;
    else if (stores) timer_q <= '{brief: 1'b0, slot: slot_t'(free), at: waiting[side].at};

    // A new winner is never later than the last, unless that one is being cleared.
    valid_o <= due_q || (valid_o && !taken_i);
    clearing_q <= due_q || (clearing_q && !(emerges && !was_set));
    due_q <= occupied_q && !due_q && !clearing_q && !valid_o && first_q.at <= now_i;
    if (emerges) {occupied_q, first_q} <= {!empty, winner};
    if (rst_i) begin
      {update_q, valid_o, clearing_q, due_q, occupied_q} <= '0;
    end else begin
      assert (!due_q || free_room) else $error("a place was freed twice");
    end
  end

  assign activity_o = either(busy_if(busy != '0 || any || update_q || valid_o), waiting_for(occupied_q, first_q.at, 0));
endmodule
